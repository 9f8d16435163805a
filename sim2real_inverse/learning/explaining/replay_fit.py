"""Fitting a mounted robot's servos by replaying their targets.

The equations of motion need each servo's torque. That is unknown where the simulator's servo
saturates, and blurred where samples are tens of milliseconds apart. A replay needs neither.
"""

import itertools

import mujoco
import numpy as np
from mujoco import rollout

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.history import last_rows
from sim2real_inverse.inverse_model.terms import BUILT_IN_TERMS, JointTerm
from sim2real_inverse.inverse_model.timing import command_response
from sim2real_inverse.inverse_model.twin import Twin, find_term
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.fitting.twin_fit import Problem
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_SECONDS = 20.0  # s of data, since each step of the fit replays it a dozen times
_WARM_UP = 0.3  # s at a stretch's start, whose earlier targets are unknown
_STRIDE = 0.02  # s between the samples that are compared
_SLOW = 1 / 60  # s between samples, from which the equations blur a servo's torque
_MOSTLY_SATURATED = 0.2  # Of the samples.
# A model's gains may be its firmware's numbers, which are a hundred times the servo's stiffness.
_WEAKEST = 0.002
_FIRST_STRENGTHS = (1.0, 0.3, 0.1, 0.03, 0.01, 0.003)
_FIRST_DELAYS = (0.0, 0.015, 0.04, 0.07, 0.1)  # s
_NUDGE = 0.01  # Of a value's size: wide, since friction and saturation make the error rough.
_FINEST = 2e-4  # rad, of an encoder
_OUTLIER = 2.5  # Standard deviations, beyond which a sample counts for ever less.
_ROUNDS, _LEAST_GAIN = 12, 0.02


def needs_replays(robot: Robot, recordings: list[Recording], period: float) -> bool:
    """`period` is the time between the log's samples."""
    if robot.base.moves or not robot.drives.servos.all():
        return False
    sample = spread_out(recordings, _SECONDS, robot.dt)
    return max(period, robot.dt) > _SLOW or saturated_share(robot, sample) > _MOSTLY_SATURATED


def saturated_share(robot: Robot, recordings: list[Recording]) -> float:
    """Of the joints' samples, those in which the simulator's servo would be at its limit."""
    drives, q, dq = robot.drives, robot.qpos_index, robot.dof_index
    torques = [drives.torque_of(r.command, r.qpos[:, q], r.qvel[:, dq]) for r in recordings]
    return float((drives.servos & (np.abs(np.vstack(torques)) > drives.effort)).mean())


class ReplayProblem(Problem):
    def __init__(self, robot: Robot, recordings: list[Recording], since: Twin | None) -> None:
        self._robot, self._first = robot, round(_WARM_UP / robot.dt)
        parts = spread_out(recordings, _SECONDS, robot.dt)
        self._parts = [part for part in parts if len(part) > 2 * self._first]
        if not self._parts:
            raise InputError(f"there is no unbroken motion of {2 * _WARM_UP:g} s to fit")
        self._compared = slice(self._first, None, max(1, round(_STRIDE / robot.dt)))
        self._measured = np.vstack(
            [p.qpos[1:][self._compared, robot.qpos_index] for p in self._parts]
        )
        own = TwinParameters(robot, [*BUILT_IN_TERMS, "servo_damping"])
        own.lower[own.at["strength"]] = _WEAKEST
        own.lower[own.at["servo_damping"]] = -robot.drives.kd - 1e-9
        self.parameters = own.about(since).with_known(robot)
        self._data = mujoco.MjData(robot.model)

    def errors(self, values: Array) -> Array:
        """(samples, joints), rad."""
        robot, twin = self._robot, self.parameters.unpack(values)
        response, replayed = command_response(twin.delay, twin.lag, robot.dt), []
        for part in self._parts:
            model = twin.build(robot.with_gains(part.gains))
            sent = last_rows(part.command[:-1], len(part) + len(response) - 2)
            acting = (
                np.lib.stride_tricks.sliding_window_view(sent, len(response), axis=0) @ response
            )
            start = np.r_[0.0, part.qpos[0], part.qvel[0]]
            states = rollout.rollout(model, self._data, start, acting.repeat(robot.substeps, 0))[0][
                0
            ]
            ticks = states[robot.substeps - 1 :: robot.substeps]
            replayed.append(ticks[self._compared, 1 + robot.qpos_index])
        return np.nan_to_num(np.vstack(replayed) - self._measured, nan=np.pi)

    def unexplained(self, values: Array) -> float:
        """The error, as a share of how far the joints are from their targets."""
        targets = np.vstack([part.command[1:][self._compared] for part in self._parts])
        behind = np.abs(targets - self._measured).mean()
        return self._cost(values) / max(behind, 0.05 * self._measured.std(axis=0).mean(), _FINEST)

    def first_guess(self) -> Array:
        """The best of servos that are late, and of servos that are soft."""
        own, guesses = self.parameters, []
        guesses.append(own.centre)
        softer = [(1.0, delay, 0.0) for delay in _FIRST_DELAYS]
        softer += itertools.product(_FIRST_STRENGTHS[1:], [0.01], [0.0, 0.95])
        for strength, delay, undamped in softer:
            guess = own.centre.copy()
            guess[own.at["strength"]] *= strength
            guess[own.at["delay"]] = delay
            guess[own.at["servo_damping"]] = -undamped * self._robot.drives.kd
            guesses.append(np.where(own.is_free, np.clip(guess, own.lower, own.upper), own.centre))
        return min(np.unique(guesses, axis=0), key=self._cost)

    def solve(self, values: Array) -> tuple[Array, Array]:
        """A step is cut short until it gains, since the slopes hold only nearby."""
        own = self.parameters
        values = np.where(own.is_free, values, own.centre)
        cost = self._cost(values)
        for _ in range(_ROUNDS):
            step, spread = self.step(values)
            for share in (1.0, 0.4, 0.1):
                if (
                    new := self._cost(tried := np.clip(values + share * step, own.lower, own.upper))
                ) < cost:
                    break
            if new < cost:
                values = tried
            if new > (1 - _LEAST_GAIN) * cost:
                break
            cost = new
        return values, spread

    def linearised(self, values: Array) -> tuple[Array, Array, Array]:
        own, errors = self.parameters, self.errors(values)
        slopes = np.zeros((*errors.shape, len(values)), dtype=np.float32)
        nudges = _NUDGE * np.maximum(np.abs(values), 0.1 * own.prior_spread)
        nudges[own.at["strength"]] = _NUDGE * values[own.at["strength"]]
        nudges[own.rows(("delay", "lag"))] = 0.001
        nudges = np.where(values + nudges > own.upper, -nudges, nudges)
        for name, at in own.at.items():
            columns = np.arange(len(values))[at][own.is_free[at]]
            # A servo keeps its joint's errors from the others, so one replay does for them all.
            is_own = name == "strength" or isinstance(find_term(name), JointTerm)
            for together in [columns] if is_own and len(columns) else columns[:, None]:
                moved = self.errors(values + nudges * np.isin(np.arange(len(values)), together))
                if is_own:
                    slopes[:, together - at.start, together] = (moved - errors)[
                        :, together - at.start
                    ] / nudges[together]
                else:
                    slopes[..., together[0]] = (moved - errors) / nudges[together[0]]
        noise = 1.25 * np.abs(errors).mean(axis=0)
        weights = 1 / np.hypot(
            np.maximum(noise, max(0.1 * noise.max(), _FINEST)), errors / _OUTLIER
        )
        weights *= 0.3  # Neighbouring errors are alike.
        return errors * weights, slopes * (own.prior_spread * weights[..., None]), weights

    def _cost(self, values: Array) -> float:
        return float(np.abs(self.errors(values)).mean())
