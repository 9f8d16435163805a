"""A trajectory, interpolated as ros2_control's trajectory controller does."""

import numpy as np
from scipy.interpolate import BPoly

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.trajectory import Trajectory

Setpoint = tuple[Array, Array, Array]


class Spline:
    """The setpoints that a trajectory asks for. `knots` has the shape (orders, points, joints)."""

    def __init__(self, times: Array, knots: Array) -> None:
        self._times = times
        self._knots = knots
        # Made as they are reached: all of a long goal's at once would hold the planner up.
        self._pieces: dict[int, BPoly] = {}

    @staticmethod
    def holding(position: Array) -> "Spline":
        """At rest there, for ever."""
        return Spline(np.zeros(1), position.reshape(1, 1, -1).copy())

    def sample(self, time: float) -> Setpoint:
        """Position, velocity and acceleration."""
        index = int(np.searchsorted(self._times, time, side="right")) - 1
        if not 0 <= index < len(self._times) - 1:
            held = self._knots[0, max(index, 0)]
            return held, np.zeros_like(held), np.zeros_like(held)
        if index not in self._pieces:
            ends = slice(index, index + 2)
            derivatives = self._knots[:, ends].swapaxes(0, 1)
            self._pieces[index] = BPoly.from_derivatives(self._times[ends], derivatives)
        piece = self._pieces[index]
        return piece(time), piece(time, 1), piece(time, 2)

    def replaced_by(
        self, goal: Trajectory, joints: list[str], now: float, continuous: Array | bool = False
    ) -> "Spline":
        """Leave this one at `now` for a `checked` goal. Joints that it does not name stop, and
        `continuous` ones take the short way round to its first point."""
        current, names = self.sample(now), goal.joints or joints
        if len(goal.times) == 0:
            return Spline.holding(current[0])
        parts = (goal.positions, goal.velocities, goal.accelerations)
        given = [part for part in parts if part is not None]
        times = (now if goal.stamp is None else goal.stamp) + goal.times
        if goal.stamp is not None and times[-1] < now:
            raise InputError(f"the goal ended {now - times[-1]:.3f} s ago")
        knots = np.zeros((len(given), len(times), len(joints)))
        knots[0] = current[0]
        knots[:, :, [joints.index(name) for name in names]] = given
        knots[0] -= 2 * np.pi * np.rint((knots[0, 0] - current[0]) / (2 * np.pi)) * continuous
        # Points already due stay only as the start of the stretch that is under way.
        if times[0] <= now:
            return Spline(times, knots)
        first = np.array(current[: len(given)])[:, None]
        first[1:, :, [name not in names for name in joints]] = 0.0
        return Spline(np.append(now, times), np.concatenate([first, knots], axis=1))
