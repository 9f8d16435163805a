"""Standing a legged robot up, keeping it still and laying it down."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.safe_action import Aim, SafeAction
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rest_pose import rest_pose

_STANDING, _LYING = 0.0, 1.0  # Depths, as shares of the way from home to the rest pose.
# Feet in mid-stride must come down before the robot tips onto them. Other moves can be slow.
_PLACING_TIME, _PLACING_SPEED = 0.2, 3.0  # s, rad/s
# Legs under torque control get a servo, about as stiff and damped as a quadruped's own.
_SERVO_REACH = 0.6  # rad from its target, where it saturates
# A weak or loaded robot sags under its policy's gains, and tips over. So standing up adds this
# much of each joint's error to its target, and so much a second of it, up to the servo's reach.
_STIFFENING, _STRAIGHTENING = 2.0, 2.0  # 1, 1/s
# Once it stands, that pace would keep it swaying. And feet that cannot slide leave errors that
# never close, so the lift then settles at a multiple of the error, and does not wind up.
_SETTLING, _STEADY_LIFT = 0.3, 4.0  # 1/s, 1
_USUAL_SAG = 0.08  # rad with no stiffening, since under a delay that shakes a leg in the air
_SERVO_DAMPING_TIME = 0.015  # s: kd over kp


class LegPosture(SafeAction):
    """Poses lie on the line from `home` to the rest pose, where all feet are on the floor. From
    any other pose the feet are placed first, at the nearest height on that line."""

    first_aim = Aim.STAND

    def __init__(self, robot: Robot, sends_gains: bool) -> None:
        """Where gains can be sent, a fault is damping alone."""
        super().__init__(robot)
        self.travel_time = robot.config.safety.stand_time
        self._fold = (rest_pose(robot) - robot.home) * ~robot.drives.speed_loops
        self._kp = robot.drives.choose(1.0, robot.drives.effort / _SERVO_REACH, 1.0)
        self._kd = np.minimum(_SERVO_DAMPING_TIME * self._kp, robot.free_inertia / (4 * robot.dt))
        self._goes_limp = sends_gains and robot.drives.hold_themselves
        # Under an aim that is not here, they keep their height.
        self._depths = {Aim.STAND: _STANDING, Aim.STOP: _LYING}
        if robot.drives.hold_themselves and not sends_gains:
            self._depths[Aim.FAULT] = _LYING

    def begin(self, q: Array, dq: Array, last: Array | None, gains: Gains | None = None) -> None:
        super().begin(q, dq, last, gains)
        drives = self._robot.drives
        target = q if last is None else drives.choose(last, q + last / self._kp)
        # Velocity drives only stop, wherever they are.
        away, fold = (target - self._robot.home) * ~drives.speed_loops, self._fold
        depth = float(away @ fold) / max(float(fold @ fold), 1e-9)
        self._depth = min(max(depth, _STANDING), _LYING)
        self._stride, self._unplaced = away - self._depth * fold, 1.0
        self._lift: Array = np.zeros_like(q)
        self._added: Array = np.zeros_like(q)
        self._stands_up = False
        speed = _PLACING_SPEED if last is not None else _PLACING_SPEED / 3
        self._placing_time = max(_PLACING_TIME, float(np.abs(self._stride).max()) / speed)

    def command(
        self, aim: Aim, elapsed: float, q: Array, dq: Array | None, weight: Array | None = None
    ) -> Array:
        self._advance(aim, elapsed)
        if self._goes_limp and aim is Aim.FAULT:
            return self._robot.drives.choose(q, 0.0)
        if self._unplaced:
            self._unplaced = max(0.0, self._unplaced - elapsed / self._placing_time)
        elif aim in self._depths:
            step = elapsed / self.travel_time
            self._depth = min(max(self._depths[aim], self._depth - step), self._depth + step)
        target = self._robot.home + self._depth * self._fold + self._unplaced * self._stride
        target = target + self._feedback(aim, elapsed, target - q, dq is not None)
        damping = 0.0 if dq is None else self._kd * dq
        return self._robot.drives.choose(target, self._kp * (target - q) - damping)

    def _feedback(self, aim: Aim, elapsed: float, error: Array, is_fresh: bool) -> Array:
        """Only while it stands up, and until the policy has taken over."""
        self._stands_up = aim is Aim.STAND or (self._stands_up and aim is Aim.WAIT)
        if self._stands_up and is_fresh:
            has_stood = aim is Aim.STAND and self.has_reached(aim)
            settling = _SETTLING * (error - self._lift / _STEADY_LIFT)
            rate = settling if has_stood else _STRAIGHTENING * error
            self._lift = np.clip(self._lift + elapsed * rate, -_SERVO_REACH, _SERVO_REACH)
            sag = error - np.clip(error, -_USUAL_SAG, _USUAL_SAG)
            self._added = np.clip(self._lift + _STIFFENING * sag, -_SERVO_REACH, _SERVO_REACH)
        elif not self._stands_up:
            self._added = self._added * max(0.0, 1 - elapsed / _PLACING_TIME)
        return self._added

    def gains(self, aim: Aim | None) -> Gains:
        is_limp = self._goes_limp and aim is Aim.FAULT
        return self._robot.fault_gains if is_limp else super().gains(aim)

    def has_reached(self, aim: Aim) -> bool:
        there = aim not in self._depths or (not self._unplaced and self._depth == self._depths[aim])
        return there and (aim is Aim.STAND or super().has_reached(aim))
