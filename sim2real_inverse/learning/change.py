"""Noticing that the robot itself has changed, as when it drops a payload."""

import numpy as np

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations, sample_interval
from sim2real_inverse.learning.fitting.residuals import misfit, network_forces, residuals
from sim2real_inverse.learning.fitting.screening import spans_poses
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.robot.model import Robot

_LEAST_SECONDS = 1.0  # s of new data: any less could not be fitted by itself
_SURPRISING = 2.0  # Times the usual misfit, which motion in a new place also reaches.
_UNMISTAKABLE = 20.0  # Times better that a new fit must be, to need no second look.


class ChangeDetector:
    """Data that surprises the model may only show the robot somewhere new. It is a change when
    other physics explain it, and either do so overwhelmingly or explain what comes next too."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._suspected: Twin | None = None

    def parts_since_change(self, model: InverseModel | None, new: Equations) -> int:
        """How many of the latest parts, `new` included, show a changed robot."""
        robot, suspected, self._suspected = self._robot, self._suspected, None
        if model is None or len(new) * sample_interval(robot) < _LEAST_SECONDS:
            return 0
        usual = model.training["misfit"]
        surprise = misfit(robot, new, model.twin, model.network)
        if surprise < _SURPRISING * usual:
            return 0
        errors = np.abs(residuals(robot, new, model.twin, network_forces(new, model.network)))
        rows = errors.mean(axis=1) > _SURPRISING * usual
        if not spans_poses(robot, new.q[rows], new.dq[rows]):
            return 0
        if suspected is not None:
            foretold = misfit(robot, new, suspected, model.network)
            if foretold < min(surprise / _SURPRISING, _SURPRISING * usual):
                return 2
        refit = fit_twin(robot, new, network_forces(new, model.network), model.twin).twin
        if _UNMISTAKABLE * misfit(robot, new, refit, model.network) < surprise:
            return 1
        self._suspected = refit
        return 0
