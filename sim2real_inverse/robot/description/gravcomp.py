"""Gravity compensation that stays as it is when a link gains a load.

MuJoCo's `gravcomp` is a share of a body's weight, at its centre of mass, so it would carry a load
that the robot's own compensation knows nothing of. Each link's moves to a speck of its own.
"""

import mujoco
import numpy as np

CARRIER = "sim2real_inverse/gravcomp/"
"""Before a link's name."""
_SPECK = 1e-9  # kg


def detach_gravcomp(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """`model` is the compiled `spec`. Bodies are renumbered, so each link needs a name."""
    links = [model.body(int(body)) for body in np.unique(model.jnt_bodyid)]
    for link in links if all(link.name for link in links) else ():
        if carried := model.body_gravcomp[link.id] * link.mass[0]:
            body = spec.body(link.name)
            body.gravcomp = 0.0
            speck = body.add_body(
                name=CARRIER + link.name, pos=link.ipos, gravcomp=carried / _SPECK
            )
            speck.explicitinertial, speck.mass, speck.inertia = True, _SPECK, [_SPECK / 1e4] * 3
            speck.ipos = [0.0, 0.0, 0.0]


def gravcomp_of(model: mujoco.MjModel, body: int) -> float:
    """The share of a link's weight that is compensated."""
    speck = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, CARRIER + model.body(body).name)
    own = body if speck < 0 else speck
    return float(model.body_gravcomp[own] * model.body_mass[own] / model.body_mass[body])
