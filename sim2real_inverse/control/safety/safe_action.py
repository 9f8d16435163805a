"""What is commanded whenever the policy is not followed. The controller and the guard share it."""

from enum import Enum

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.arm_hold import LOAD_TIME, ArmHold
from sim2real_inverse.control.safety.leg_posture import LYING, STANDING, LegPosture
from sim2real_inverse.control.tick_log import TickLog, Ticks
from sim2real_inverse.robot.model import Robot

_BLEND_TIME = 0.03
_BRAKE_TIME = 0.5


class Aim(Enum):
    """An arm brakes and holds under each of these. Legs tell them apart."""

    STAND = "stand"
    WAIT = "wait"
    STOP = "stop"
    FAULT = "fault"


class SafeAction:
    def __init__(self, robot: Robot, log: TickLog) -> None:
        self._robot, self._log = robot, log
        self._legs = LegPosture(robot) if robot.floating else None
        self._arm = ArmHold(robot)
        self._sends_gains = robot.config.sends_gains
        self._still = np.zeros(robot.size)
        self._last: Array | None = None
        self.seconds = 0.0
        """Since `begin`."""

    def begin(self, q: Array, dq: Array, last: Array | None) -> None:
        """`last` is the command that the robot has now, if it has one of ours."""
        self.seconds, self._last = 0.0, last
        if self._legs is not None:
            self._legs.begin(q, last)
        else:
            recent = Ticks.of(self._log.last(round(LOAD_TIME / self._robot.dt)))
            self._arm.begin(q, dq, last, recent)

    def only_damps(self, aim: Aim) -> bool:
        """Whether the servos' stiffness is to be taken away."""
        return aim is Aim.FAULT and self._sends_gains and self._legs is not None

    def has_reached(self, aim: Aim) -> bool:
        depth = self._depth(aim)
        there = self._legs is None or depth is None or self._legs.has_reached(depth)
        return there and (aim is Aim.STAND or self.seconds >= _BRAKE_TIME)

    def _depth(self, aim: Aim) -> float | None:
        """Where legs should go, if anywhere."""
        if aim is Aim.FAULT and (self._robot.effort_mode or self._sends_gains):
            return None
        return {Aim.STAND: STANDING, Aim.WAIT: None}.get(aim, LYING)

    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        """With no `dq` the state is stale. `weight` is then the twin's command against gravity."""
        self.seconds += elapsed
        if self.only_damps(aim):
            return q
        if self._legs is not None:
            dq = self._still if dq is None else dq
            return self._legs.command(q, dq, elapsed, self._depth(aim))
        if dq is not None:
            command = self._arm.command(q, dq)
        else:
            command = self._arm.blind(q) if weight is None else weight
        if self._last is None or self.seconds >= _BLEND_TIME:
            return command
        return self._last + self.seconds / _BLEND_TIME * (command - self._last)
