"""Keeping a policy out of a limit cycle with the slew limit of its servos.

A target that cannot keep up is a lag in the policy's loop, and the loop then swings for ever. So
while it is behind, the simulator carries on from its own state, and the targets follow.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.safety.limiter import AT_LIMIT
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, model_state

_BEHIND = 0.08  # s at the limit: more than a step of a slow policy takes
_MOSTLY = 0.85  # Of those ticks, since a target that turns round rests for one.
_SETTLING = 0.4  # s after that, in which the servos catch up with their targets


def steadied(plan: Plan) -> Plan:
    """With every row the mean of all. A policy may swing from one step to the next, and targets
    that are at their limit would only turn that into shaking."""
    rows = {name: part for name, part in vars(plan).items() if isinstance(part, np.ndarray)}
    means: dict[str, Any] = {
        name: np.tile(part.mean(axis=0), (len(part), 1)) for name, part in rows.items()
    }
    return replace(plan, **means)


class Governor:
    """For a mounted robot whose servos hold it. Any other needs its feedback all the time."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._ticks = robot, max(2, round(_BEHIND / robot.dt))
        self._applies = robot.drives.servos.all() and not robot.base.moves
        self._behind_at = -math.inf

    def start(self, recent: Recording, time: float, plan: Plan | None) -> PlacedState | None:
        """The state that the last `plan` has for `time`, if the next is to go on from there."""
        robot = self._robot
        if not self._applies or plan is None:
            self._behind_at = -math.inf
            return None
        sent = recent.command[-2 - self._ticks : -1]
        slews = np.abs(np.diff(sent, axis=0)) >= AT_LIMIT * robot.limits.command_rate * robot.dt
        if slews.sum(axis=0).max() > _MOSTLY * self._ticks:
            self._behind_at = time
        row = plan.row_acting_at(time, robot.dt)
        if row is None or time - self._behind_at > _SETTLING:
            return None
        qpos, qvel = model_state(robot, plan.position[[row]], plan.velocity[[row]], None)
        return PlacedState(qpos[0], qvel[0], None)
