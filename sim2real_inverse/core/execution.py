"""Watching a trajectory through to its end, for a caller that waits to hear how it went."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.policy.trajectory import Trajectory

_GOAL_TOLERANCE = 0.2  # rad, unless the caller gives one: more than an uncorrected arm sags
_GOAL_TIME = 1.0  # s after the last point, likewise


class Code(IntEnum):
    """As `FollowJointTrajectory` has them."""

    SUCCESSFUL = 0
    INVALID_GOAL = -1
    PATH_TOLERANCE_VIOLATED = -4
    GOAL_TOLERANCE_VIOLATED = -5


class Tolerance(NamedTuple):
    """Zero leaves the default, and a negative value means none."""

    joint: str
    position: float
    velocity: float


class Progress(NamedTuple):
    elapsed: float
    desired: Array
    """A row of positions and a row of velocities, for the goal's joints."""
    actual: Array
    code: Code | None = None
    """None while it goes on."""
    reason: str = ""


class Execution:
    def __init__(
        self,
        planner: Planner,
        goal: Trajectory,
        on_the_way: Sequence[Tolerance],
        at_the_end: Sequence[Tolerance],
        overtime: float,
    ) -> None:
        """Sets off at once, or raises `InputError` and leaves the last goal running."""
        if not len(goal.times):
            raise InputError("the trajectory has no points")
        self._planner, robot = planner, planner.robot
        self.joints = list(goal.joints or robot.joints)
        self._columns = [robot.joints.index(name) for name in self.joints]
        self._grippers = robot.grippers[self._columns]
        self._path = self._bounds(on_the_way, np.inf)
        # A gripper that holds something never gets to its target.
        self._end = self._bounds(at_the_end, np.where(self._grippers, np.inf, _GOAL_TOLERANCE))
        self._began = planner.follow(goal)
        self._spline, self._seconds = planner.policy.memory, float(goal.times[-1])
        self._overtime = overtime or _GOAL_TIME

    def progress(self) -> Progress:
        """Call after each plan. One that fails is stopped where the robot is."""
        planner, ticks = self._planner, self._planner.ticks
        assert ticks is not None
        time = float(ticks.time[-1])
        actual = np.array([ticks.q[-1], ticks.dq[-1]])[:, self._columns]
        desired = np.array(self._spline.sample(time)[:2])[:, self._columns]
        now, late = (
            Progress(time - self._began, desired, actual),
            time - self._began - self._seconds,
        )
        if planner.policy.memory is not self._spline:
            reason = "another goal replaced it, or the robot was stopped"
            return now._replace(code=Code.INVALID_GOAL, reason=reason)
        if not (reason := self._violation(now, self._path if late < 0 else self._end)):
            return now if late < 0 else now._replace(code=Code.SUCCESSFUL)
        if 0 <= late <= self._overtime:
            return now
        held = np.where(self._grippers, desired[0], actual[0])
        planner.policy.follow(Trajectory(np.zeros(1), held[None], joints=self.joints), time)
        code = Code.PATH_TOLERANCE_VIOLATED if late < 0 else Code.GOAL_TOLERANCE_VIOLATED
        return now._replace(code=code, reason=reason)

    def cancel(self) -> None:
        """Stops at the present setpoint."""
        if self._planner.policy.memory is self._spline:
            self._planner.follow(Trajectory(np.empty(0), np.empty(0)))

    def _bounds(self, given: Sequence[Tolerance], position: Array | float) -> Array:
        bounds = np.full((2, len(self.joints)), np.inf)
        bounds[0] = position
        for joint, *values in given:
            if joint not in self._planner.robot.joints:
                raise unknown("joint", joint, self._planner.robot.joints)
            for row, value in enumerate(values):
                if value and joint in self.joints:
                    bounds[row, self.joints.index(joint)] = value if value > 0 else np.inf
        return bounds

    def _violation(self, now: Progress, bounds: Array) -> str:
        errors = np.abs(now.desired - now.actual)
        for row, column in np.argwhere(errors > bounds):
            return (
                f"the {('position', 'velocity')[row]} of {self.joints[column]} is off by"
                f" {errors[row, column]:.3g}, and its tolerance is {bounds[row, column]:.3g}"
            )
        return ""
