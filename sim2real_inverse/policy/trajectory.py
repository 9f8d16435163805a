"""Joint trajectories, interpolated as ros2_control's trajectory controller does."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BPoly

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown

Setpoint = tuple[Array, Array, Array]


@dataclass(frozen=True)
class Waypoints:
    """A goal as it arrives. A `stamp` of zero means now; `times` count from the stamp."""

    joints: list[str]
    stamp: float
    times: Array
    positions: Array
    velocities: Array | None = None
    accelerations: Array | None = None


class Trajectory:
    """Linear through positions, cubic with velocities, quintic with accelerations too.

    `knots` has the shape (orders, points, joints). The last position is held at rest.
    """

    def __init__(self, times: Array, knots: Array) -> None:
        self._times = times
        self._knots = knots
        # Made as they are reached: all of a long goal's at once would hold the planner up.
        self._splines: dict[int, BPoly] = {}

    @staticmethod
    def holding(position: Array) -> "Trajectory":
        return Trajectory(np.zeros(1), position.reshape(1, 1, -1).copy())

    def sample(self, time: float) -> Setpoint:
        """Position, velocity and acceleration."""
        index = int(np.searchsorted(self._times, time, side="right")) - 1
        if not 0 <= index < len(self._times) - 1:
            held = self._knots[0, max(index, 0)]
            return held, np.zeros_like(held), np.zeros_like(held)
        if index not in self._splines:
            ends = slice(index, index + 2)
            derivatives = self._knots[:, ends].swapaxes(0, 1)
            self._splines[index] = BPoly.from_derivatives(self._times[ends], derivatives)
        spline = self._splines[index]
        return spline(time), spline(time, 1), spline(time, 2)

    def replaced_by(
        self, goal: Waypoints, joints: list[str], now: float, continuous: Array | bool = False
    ) -> "Trajectory":
        """Leave this trajectory at `now` for the goal. Joints that it does not name stop, and
        `continuous` ones take the short way round to its first point."""
        current = self.sample(now)
        if len(goal.times) == 0:
            return Trajectory.holding(current[0])
        given = _checked_knots(goal, joints)
        times = (goal.stamp or now) + goal.times
        if goal.stamp and times[-1] < now:
            raise InputError(f"the goal ended {now - times[-1]:.3f} s ago")
        knots = np.zeros((len(given), len(times), len(joints)))
        knots[0] = current[0]
        knots[:, :, [joints.index(name) for name in goal.joints]] = given
        knots[0] -= 2 * np.pi * np.rint((knots[0, 0] - current[0]) / (2 * np.pi)) * continuous
        # Points already due stay only as the start of the stretch that is under way.
        if times[0] <= now:
            return Trajectory(times, knots)
        first = np.array(current[: len(given)])[:, None]
        first[1:, :, [name not in goal.joints for name in joints]] = 0.0
        return Trajectory(np.append(now, times), np.concatenate([first, knots], axis=1))


def _checked_knots(goal: Waypoints, joints: list[str]) -> Array:
    for name in goal.joints:
        if name not in joints:
            raise unknown("joint", name, joints)
    if not goal.joints or len(set(goal.joints)) < len(goal.joints):
        raise InputError("the goal must name each of its joints once")
    if (np.diff(goal.times) <= 0).any():
        raise InputError("time_from_start must increase from point to point")
    given = [goal.positions]
    if goal.velocities is not None:
        given.append(goal.velocities)
        if goal.accelerations is not None:
            given.append(goal.accelerations)
    if any(values.shape != (len(goal.times), len(goal.joints)) for values in given):
        raise InputError(f"each point needs {len(goal.joints)} values, one a joint")
    if not np.isfinite(given).all():
        raise InputError("the goal holds values that are not finite")
    return np.array(given)
