"""Where an arm's base stands in its model, and how it was mounted in training."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.rotations import rotated
from sim2real_inverse.tools.importers.request import Request

_INVERSE = np.array([1, -1, -1, -1])
_ROUNDING = 1e-3


class Mounting:
    def __init__(self, request: Request, joint: str) -> None:
        self._model = model = request.compiled
        data = mujoco.MjData(model)
        mujoco.mj_kinematics(model, data)
        chain = [int(model.joint(joint).bodyid[0])]
        while chain[-1]:
            chain.append(int(model.body_parentid[chain[-1]]))
        fixed = [body for body in chain if not model.body_weldid[body]]
        named = [body for body in fixed if model.body(body).name == "base_link"]
        base = data.body((named or fixed)[0])
        # Models turn an upright base at the origin so that their world is the robot's own frame.
        is_placed = np.abs([*base.xpos, base.xmat[8] - 1]).max() > _ROUNDING
        is_placed |= bool(named) and abs(base.xquat[0]) < 1 - _ROUNDING**2
        self.frame: str | None = (base.name or f"body {base.id}") if is_placed else None
        """The base, unless its frame is the world's."""
        self._turn = base.xquat.copy() if is_placed else np.array([1.0, 0, 0, 0])

    def gravity(self, trained: Array, wxyz: Array) -> list[float] | None:
        """In the model's world, for a base that was turned so. Nothing if the model has it."""
        felt = rotated(wxyz[None] * _INVERSE / np.linalg.norm(wxyz), trained[None])
        gravity = rotated(self._turn[None], felt)[0]
        is_own = np.allclose(gravity, self._model.opt.gravity, atol=10 * _ROUNDING)
        return None if is_own else (gravity.round(4) + 0.0).tolist()
