"""Telling from its data whether an arm flexes.

Behind an elastic gear or backlash, a link is left behind by quick motion. So the arm seems lighter
through a narrow window than through a wide one, and a rigid twin holds only for slow motion.
"""

from collections.abc import Sequence

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import WINDOW, EquationBuilder, Equations
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

WIDE_WINDOW = 4 * WINDOW  # s, which hides resonances above 8 Hz
_LIGHTER = 0.8  # Of a joint's inertia. Rigid arms keep within a twentieth, once they have moved.
# Uncertainties by which it must be lighter. Friction hides a light joint's inertia, and a rigid arm
# that is taken to flex is corrected less for good. Flexing ones show five and more.
_SIGNIFICANT = 3.0
FLEXIBLE_SECONDS = 6.0  # s of data that a fit through the wide window needs

_SECONDS = 15.0  # s of data, which is plenty


def flexes(robot: Robot, recordings: Sequence[Recording]) -> bool:
    """Contacts come and go within the wide window, so a robot with feet is taken to be rigid."""
    if robot.base.moves:
        return False
    sample = spread_out(recordings, _SECONDS, robot.dt)
    sample = [
        part for part in sample if len(part) >= EquationBuilder(robot, WIDE_WINDOW).ticks_for(0)
    ]
    if not sample:
        return False
    sharp, slow = (
        Equations.join(list(filter(None, map(EquationBuilder(robot, window), sample))))
        for window in (WINDOW, WIDE_WINDOW)
    )
    narrow, wide = (fit_twin(robot, equations) for equations in (sharp, slow))
    light, heavy = (_inertia(robot, fit.twin, slow.q.mean(axis=0)) for fit in (narrow, wide))
    is_significant = heavy - light > _SIGNIFICANT * wide.uncertainty.armature
    return bool((~robot.grippers & is_significant & (light < _LIGHTER * heavy)).any())


def _inertia(robot: Robot, twin: Twin, q: Array) -> Array:
    """Each joint's, as its commands see it."""
    dynamics, still = Dynamics(robot, twin.build(robot)), np.zeros(robot.size)
    pushed = [dynamics.joint_inverse(q, still, unit) for unit in np.eye(robot.size)]
    return (np.diag(pushed) - dynamics.joint_inverse(q, still, still)) / twin.strength
