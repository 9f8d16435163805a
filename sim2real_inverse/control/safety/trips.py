"""Motion that no policy or model should be allowed to go on with."""

import math
from collections import deque

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot

TRIP = "tripped: "
"""Begins the reason for a fault that the robot's own motion caused."""
_STRAY_READINGS = 3  # In a row, which is 0.3 s: one may be a stumble.
_SHAKING_TIME = 1.0  # s, over which reversals are counted
# Slower swings may be the goal's. They are ringing if the simulator would have stopped them.
_RINGING_READINGS, _RINGING_REVERSALS = 15, 4  # 1.5 s, at 1.3 Hz or more
_RINGING_SPEED = 2.0  # Times the simulator's RMS speed, from the same states.
_ROUGHER = 1.5  # Times the simulator's RMS acceleration.
_LONGEST_UNREAD = 2.0  # s, which is twenty readings
_AT_REST = 0.1  # rad/s, below which gravity is most of a joint's effort
_LOADED = 0.03  # Of a drive's limit: less gravity than this is lost in its friction.
_MEASURED = 0.3  # Of the expected efforts. Currents, and torques without gravity, are smaller.
_OPPOSED = -0.7  # The cosine between the measured efforts and the expected.


class Trips:
    """Each check returns what is wrong, or nothing."""

    def __init__(self, robot: Robot) -> None:
        self._robot, safety, usual = robot, robot.config.safety, robot.base.defaults
        self._dynamics = Dynamics(robot)
        self._max_stray = safety.max_stray or usual.max_stray
        self._max_speed = safety.max_oscillation or usual.max_oscillation
        self._most_reversals = round(2 * _SHAKING_TIME * usual.oscillation_frequency)
        self.unchecked = ""
        """A check that is on, and cannot be made."""
        self.reset()

    def reset(self) -> None:
        """Forgets the motion so far."""
        self._strays = self._unread = 0
        self._is_rougher = True
        self._velocities: deque[Array] = deque(maxlen=_RINGING_READINGS)
        self._direction = np.zeros(self._robot.size)
        self._reversals = np.full((self._robot.size, self._most_reversals), -np.inf)

    def tilted(self, qpos: Array) -> str:
        """Whether the base has toppled."""
        limit = self._robot.config.safety.max_tilt
        if (angle := self._robot.base.tilt(qpos)) <= limit:
            return ""
        return (
            f"the base is tilted by {math.degrees(angle):.0f} degrees, and safety.max_tilt"
            f" is {math.degrees(limit):.0f}"
        )

    def shaking(self, times: Array, dq: Array) -> str:
        """Counts each joint's swings from one side of the speed limit to the other."""
        for row, joint in zip(*np.nonzero(np.abs(dq) > self._max_speed), strict=True):
            if self._direction[joint] * dq[row, joint] < 0:
                self._reversals[joint] = np.append(self._reversals[joint, 1:], times[row])
            self._direction[joint] = dq[row, joint]
        return self._has_reversed(self._most_reversals, times[-1] - _SHAKING_TIME)

    def begins_to_shake(self, now: float, since: float = -math.inf) -> str:
        """As `shaking` will say, if it goes on as long again. There is time to drop a model.
        Where the simulator swings as much, that is the policy's doing, and no model's."""
        if not self._is_rougher:
            return ""
        return self._has_reversed(self._most_reversals // 2, max(since, now - _SHAKING_TIME / 2))

    def _has_reversed(self, count: int, since: float) -> str:
        if not (shaking := self._reversals[:, -count] > since).any():
            return ""
        joint = self._robot.joints[int(shaking.argmax())]
        return f"{joint} oscillates faster than safety.max_oscillation, {self._max_speed:g} rad/s"

    def strayed(self, reading: Reading) -> str:
        """Whether a joint has been far from the simulator's for several readings."""
        self._is_rougher = reading.roughness >= _ROUGHER * reading.simulated_roughness
        self._strays = 0 if reading.largest_deviation <= self._max_stray else self._strays + 1
        if self._strays < _STRAY_READINGS:
            return ""
        return (
            f"a joint strayed {reading.largest_deviation:.2f} rad from the plan, and"
            f" safety.max_stray is {self._max_stray:g}"
        )

    def ringing(self, reading: Reading) -> str:
        """Whether a joint goes on swinging where the simulator's would have come to rest."""
        if reading.velocities is None or self._robot.base.moves:
            return ""
        self._velocities.append(reading.velocities)
        real, simulated = np.swapaxes(self._velocities, 0, 1)
        is_fast = np.abs(real) > self._max_speed
        for joint in np.flatnonzero(is_fast.sum(axis=0) > _RINGING_READINGS / 3):
            reversals = np.count_nonzero(np.diff(np.sign(real[is_fast[:, joint], joint])))
            is_own = rms(real[:, joint]) > _RINGING_SPEED * rms(simulated[:, joint])
            if reversals >= _RINGING_REVERSALS and is_own:
                return (
                    f"{self._robot.joints[joint]} oscillates faster than safety.max_oscillation,"
                    f" {self._max_speed:g} rad/s, and the simulator's does not"
                )
        return ""

    def pressed(self, force: float) -> str:
        """Whether a contact is harder than the robot file allows."""
        if (most := self._robot.config.safety.max_force) is None or force <= most:
            return ""
        return f"a contact of {force:.0f} N, and safety.max_force is {most:g}"

    def unread(self, reading: Reading | None) -> str:
        """Whether the robot has long gone without being compared with its simulator. It counts
        plans, since the time that the guard has covered for is none of the states' fault."""
        self._unread = self._unread + 1 if reading is None else 0
        if self._unread < _LONGEST_UNREAD * self._robot.config.required_policy.rate:
            return ""
        return "the joint states are too irregular to check safety.max_stray by"

    def at_rest(self, ticks: Ticks, qpos: Array) -> str:
        """Before `start`: whether the robot feels gravity where its model does."""
        if tilted := self.tilted(qpos):
            return (
                f"gravity points the wrong way: {tilted}; is it upright, and the IMU's frame too?"
            )
        if not (self._robot.config.safety.check_gravity and self._efforts_oppose_gravity(ticks)):
            return ""
        return (
            "gravity points the wrong way: the joints' efforts oppose the torques that would hold"
            " the model up; check the mounting and the joints' signs (safety.check_gravity turns"
            " this check off)"
        )

    def _efforts_oppose_gravity(self, ticks: Ticks) -> bool:
        robot, effort = self._robot, ticks.effort[-1]
        is_blind = not robot.base.moves and np.isnan(effort).any() and not robot.config.ros.stand_in
        self.unchecked = (
            "the joint states hold no efforts, so gravity's direction is not checked"
            * bool(is_blind)
        )
        if robot.base.moves or np.isnan(effort).any() or np.abs(ticks.dq[-1]).max() > _AT_REST:
            return False
        expected = self._dynamics.gravity(ticks.q[-1])
        size, measured = np.linalg.norm(expected), np.linalg.norm(effort)
        loaded = (np.abs(expected) > _LOADED * np.nan_to_num(robot.drives.effort, posinf=0)).any()
        opposed = effort @ expected < _OPPOSED * size * measured
        return bool(loaded and measured > _MEASURED * size and opposed)
