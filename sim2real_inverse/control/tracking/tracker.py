"""From a plan to the command that follows it: the policy's own, corrected, with exploration."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.tracking.clearance import Clearance
from sim2real_inverse.control.tracking.correction import Correction
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

# A plan's last command is stretched this long before the robot is held instead.
_STRETCH_TIME = 0.06
_CLEARANCE_INTERVAL = 0.02  # s between checks of distances, which are too slow for each tick


class Tracker:
    def __init__(self, robot: Robot, correction: Correction) -> None:
        self._robot, self._correction, self._dt = robot, correction, robot.dt
        self._dynamics = Dynamics(robot) if robot.config.actuation.gravity_compensated else None
        self._clearance = Clearance(robot)
        self._bounds = np.zeros((2, robot.size))
        self.reset()

    def reset(self) -> None:
        """Forgets the plan."""
        self._plan: Plan | None = None
        self._checked = -np.inf
        self.exploration: Array | None = None
        """The offset in the last command."""
        self._correction.reset()

    def set_plan(self, plan: Plan) -> None:
        """A plan that is not finite is dropped, and counts as a missing one."""
        if plan.is_finite():
            self._plan = plan
            self._correction.set_plan(plan)

    def command(self, time: float, q: Array, dq: Array, schedule: Schedule | None) -> Array | None:
        """None where no plan covers this time."""
        plan, self.exploration = self._plan, None
        if plan is None:
            return None
        age, rows = time - plan.stamp, len(plan.command)
        if not -_STRETCH_TIME <= age <= rows * self._dt + _STRETCH_TIME:
            return None
        row = min(max(0, round(age / self._dt)), rows - 1)
        own, compensation = plan.command[row], None
        if self._dynamics is not None:
            compensation = self._dynamics.gravity(q)
            own = own - compensation
        command = self._correction.apply(row, time, q, dq, own, compensation)
        offset, contact = None if schedule is None else schedule.at(time), self._correction.contact
        if offset is None or (contact is not None and contact.share < 1):
            return command
        if time - self._checked >= _CLEARANCE_INTERVAL:
            bound = self._robot.limits.exploration * self._clearance.allowed(q, dq)
            self._checked, self._bounds = time, np.array([-bound, bound])
        self.exploration = np.minimum(np.maximum(offset, self._bounds[0]), self._bounds[1])
        return command + self.exploration

    def sent(self, command: Array) -> None:
        """The command that the robot got, after the limits."""
        self._correction.sent(command, self.exploration)
