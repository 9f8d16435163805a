"""From joint states as drivers send them to whole, finite states at the control rate."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.robot_clock import RobotClock
from sim2real_inverse.control.sensing.velocity_check import VelocityCheck
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.robot.model import Robot

# Ticks are paid for by elapsed time. Allowing a debt keeps jittery stamps from losing any.
_LEAST_CREDIT = 0.6
_MOST_CREDIT = 3.0  # ticks, so that a pause is not followed by a burst
_IMPOSSIBLE = 1e6  # In any unit: a driver's mark for no value.
_TURN = 2 * math.pi
# No joint moves this far, rad, between two messages without the speed to explain it.
_JUMP = 0.5
_FIERCEST = 1000.0  # rad/s^2, at which a joint may set off and stop again between two messages
_VELOCITY_SMOOTHING = 0.004  # s, of an estimated velocity: more would delay the hold's damping
_SLOWEST_PERIOD = 0.1  # s. A longer wait is a pause, and says nothing of the rate.
_LONGEST_PERIOD = 0.018  # s: refuses the usual throttled copies, at 50 Hz and below
_MOST_FILLERS = 20  # Messages without the first joint, after which it is missing.
STALE_TIME = 0.05
"""A state older than this, or than three of the robot's periods, is of no use for feedback."""


def slow_states(robot: Robot, period: float, source: str) -> str:
    """Says what is wrong, if states come too seldom for feedback."""
    if period < max(_LONGEST_PERIOD, 1.5 * robot.dt):
        return ""
    return (
        f"{source} comes at {1 / period:.0f} Hz, too slowly for control; if it is a throttled copy,"
        " set ros.joint_states to the driver's own topic, or else lower `rate` to match"
    )


class JointInput:
    """Messages that hold the first joint set the time and the ticks. Others only fill in."""

    def __init__(self, robot: Robot, false_velocities: Array | None = None) -> None:
        """`false_velocities` is a flag a joint, which another process may raise too."""
        self._false = np.zeros(robot.size) if false_velocities is None else false_velocities
        self._robot, self._dt = robot, robot.dt
        self._period = robot.dt
        self.estimates_velocity = False
        self.restart()

    def restart(self, last: Ticks | None = None) -> None:
        """Forget all messages. Angles and time then count as they did in the `last` tick."""
        size = self._robot.size
        self.clock = RobotClock()
        self._check = VelocityCheck(self._robot, self._false)
        self.state = np.full((3, size), np.nan)
        """Position, velocity and effort. Angles are unwrapped, and an unknown effort is NaN."""
        self.state[1] = 0.0
        if last:
            self.state[:2] = last.q[-1], last.dq[-1]
            self.clock.resume(float(last.time[-1]), float(last.clock_offset[-1]))
        self.q, self.dq = self.state[0], self.state[1]
        self.jump = ""
        """Describes the last jump of a joint, until someone clears it."""
        self._turns: Array | None = None
        self._heard, self._stamps = np.full((2, size), -np.inf)
        self._whole_stamp: float | None = None
        self._credit = 0.0
        self._fillers = 0
        self.last_steps = (0.0, 0.0)
        """Seconds between the last three messages."""

    @property
    def ticks_apart(self) -> int:
        """Control periods from one command to the next: more than one for a slow robot."""
        return max(1, int(self._period / self._dt + 0.1))

    @property
    def stale_time(self) -> float:
        """Seconds after which a state is of no use for feedback."""
        return max(STALE_TIME, 3 * self._period)

    @property
    def missing(self) -> list[str]:
        """The joints with no recent position."""
        if self._whole_stamp is not None:
            return []
        recent = self._heard > self.clock.now - self.stale_time
        # Without the first joint the clock stands still, so its absence is counted in messages.
        recent[0] &= self._fillers < _MOST_FILLERS
        return [self._robot.joints[joint] for joint in np.flatnonzero(~recent)]

    @property
    def false_velocities(self) -> list[str]:
        """The joints whose velocity is estimated although the driver gives one."""
        return [self._robot.joints[joint] for joint in np.flatnonzero(self._false)]

    def check_velocities(self) -> None:
        """Call between ticks."""
        self._check.review(self.clock.follows_stamps)

    def update(self, stamp: float, arrival: float, values: Array) -> bool:
        """Take in a message's `values`, with NaN for what it lacks. True if a tick is due."""
        position, velocity, before = values[0], values[1], self.clock.now
        if self._turns is not None:
            position += self._turns
        if self._check.has_found:
            velocity[self._false > 0] = np.nan
        # After a wait the caches are cold, and lists cost less than one more part of numpy.
        moved = math.dist(position.tolist(), self.q.tolist())
        if moved < _JUMP and math.hypot(*velocity.tolist()) < _IMPOSSIBLE:
            if not self.clock.advance(stamp, arrival):
                return False
            self.state, self.q, self.dq = values, position, velocity
            self._whole_stamp = stamp or arrival
        elif not self._merge(stamp, arrival, values):
            return False
        elapsed = self.clock.now - before
        self.last_steps = (self.last_steps[1], elapsed)
        if elapsed < _SLOWEST_PERIOD:
            # One late message says little about the rate, so it counts for little.
            self._period += 0.05 * (min(elapsed, 1.5 * self._period) - self._period)
        self._credit = min(_MOST_CREDIT, self._credit + elapsed / self._dt)
        if self._credit < _LEAST_CREDIT:
            return False
        self._credit -= 1.0
        self._check.add(self.clock.now, self.state)
        return True

    def _merge(self, stamp: float, arrival: float, values: Array) -> bool:
        if self._whole_stamp is not None:
            self._heard[:], self._stamps[:] = self.clock.now, self._whole_stamp
            self._whole_stamp, self._fillers = None, 0
        given, has_velocity = np.abs(values[:2]) < _IMPOSSIBLE
        if not given.any() or (given[0] and not self.clock.advance(stamp, arrival)):
            return False
        self._fillers = 0 if given[0] else self._fillers + 1
        state = np.where(given, values, self.state)
        elapsed = (stamp or arrival) - self._stamps
        seen = given & np.isfinite(self._stamps)
        # Messages stamped on arrival come in bursts, but were measured at an even pace.
        elapsed = np.where(seen & (elapsed > self._period / 2), elapsed, self._period)
        moved = self._unwrap(state[0])

        estimable = seen & ~has_velocity
        estimate = self.dq
        if estimable.any():
            self.estimates_velocity = True
            change = (moved - self.dq * elapsed) / (elapsed + _VELOCITY_SMOOTHING)
            estimate = np.where(estimable, self.dq + change, self.dq)
        state[1] = np.where(given & has_velocity, state[1], estimate)
        speed = np.maximum(np.abs(self.dq), np.where(has_velocity, np.abs(state[1]), 0.0))
        possible = _JUMP + speed * elapsed + _FIERCEST * self._period**2 / 4
        jumped = seen & (elapsed < self.stale_time) & (np.abs(moved) > possible)
        if jumped.any():
            joint = int(jumped.argmax())
            self.jump = f"{self._robot.joints[joint]} jumped by {moved[joint]:.2f} rad"
            state[1, jumped & estimable] = 0.0

        self.state, self.q, self.dq = state, state[0], state[1]
        self._heard[given], self._stamps[given] = self.clock.now, stamp or arrival
        return bool(given[0]) and not self.missing

    def _unwrap(self, position: Array) -> Array:
        """Shifts `position` by whole turns, in place. Returns how far each joint has moved."""
        moved = position - self.q
        moved[np.isnan(moved)] = 0.0
        if np.abs(moved).max() > math.pi:
            turns = -_TURN * np.rint(moved / _TURN) * self._robot.hinges
            self._turns = turns if self._turns is None else self._turns + turns
            position += turns
            moved += turns
        return moved
