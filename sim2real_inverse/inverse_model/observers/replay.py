"""Observers for moving bases. Contacts hide the torque that a motion took, so these replay the
last policy period in the twin, and explain the velocity that it fails to reach."""

import mujoco
import numpy as np
from scipy.special import ndtr

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.contact_load import ContactLoad
from sim2real_inverse.inverse_model.history import History, last_rows
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.robot.model import Robot

_LEAST_GAIN = 0.08  # Of the error, taken in at each replay.
# Standing feet can squeeze the floor without moving, so nothing else would undo such an estimate.
_LEAK = 0.05
_NEWTON_STEPS = 3  # Each costs a replay for every joint.
_NUDGE = 1e-4  # Of a drive's limit, for derivatives by finite differences.
_SATURATED = 0.98  # Of a drive's limit, with room for rounding.
_NOISE_MEMORY = 0.02  # The newest period's weight in the estimate of the noise.

# Ask a noisy drive for `_BEYOND` standard deviations past its limit, and on average it gives
# `_SHORT` of them less than the limit.
_BEYOND = np.linspace(1.5, -4.0, 56)
_SHORT = np.exp(-(_BEYOND**2) / 2) / np.sqrt(2 * np.pi) - _BEYOND * ndtr(-_BEYOND)


class ReplayObserver:
    """Averages a first-order answer over many periods, as noisy sensors demand."""

    def __init__(self, robot: Robot, predictor: Predictor, period: int) -> None:
        self._robot, self._predictor, self._period = robot, predictor, period
        self._contacts = ContactLoad(robot)
        self._bound = robot.limits.correction * robot.drives.gain
        gain = min(1.0, period * robot.dt / robot.observer_time)
        # A slow observer loses little by looking less often, and replays are costly.
        self._every = max(1, int(_LEAST_GAIN / gain))
        self._gain = gain * self._every
        self.reset()

    def reset(self) -> None:
        """Takes the disturbance to be zero."""
        self.estimate = np.zeros(self._robot.size)
        self._calls = 0

    def update(self, history: History) -> None:
        """Call once for each plan."""
        self._calls += 1
        if self._calls % self._every == 0:
            if len(history.recent) > self._period + self._predictor.lead:
                estimate = np.nan_to_num(self._next_estimate(history))
                self.estimate = np.clip(estimate, -self._bound, self._bound)

    def compensate(self, effort: Array) -> Array:
        """What to ask of the drives, for them to give `effort`."""
        return effort - self.estimate

    def _next_estimate(self, history: History) -> Array:
        model, data = self._predictor.model, self._predictor.data
        support = np.zeros((model.nv, model.nv))
        error = self._replay(history, 0.0, support)
        impulse = np.empty(model.nv)
        mujoco.mj_mulM(model, data, impulse, error)
        force = impulse / (self._period * self._robot.dt) + 0.5 * model.dof_damping * error
        change = self._contacts.joint_torques(force, support) - _LEAK * self.estimate
        return self.estimate + self._gain * change

    def _replay(self, history: History, extra: Array | float, support: Array | None) -> Array:
        """The measured velocity less the twin's, under the estimate and an `extra` joint force."""
        predictor, recent, start = self._predictor, history.recent, -1 - self._period
        forces = last_rows(history.forces[: -1 - predictor.lead], self._period) + extra
        state = recent.placed(predictor.ground, start)
        for step, _ in enumerate(predictor.roll(state, recent.command[:-1], forces, self.estimate)):
            if support is not None and step in (self._period // 4, 3 * self._period // 4):
                support += self._contacts.support(predictor.model, predictor.data)
        return recent.qvel[-1] - predictor.data.qvel


class ExactObserver(ReplayObserver):
    """Solves for the torque that the drives gave in the last period. It needs clean sensors."""

    def __init__(self, robot: Robot, predictor: Predictor, period: int) -> None:
        super().__init__(robot, predictor, period)
        self._noise = np.zeros(robot.size)

    def compensate(self, effort: Array) -> Array:
        """Saturation clips noise on one side only, so near a limit a drive falls short."""
        limit, noise = self._robot.drives.effort, self._noise + 1e-9
        room = (limit - np.abs(effort)) / noise
        beyond = np.interp(room, _SHORT, _BEYOND + _SHORT, right=0.0)
        return super().compensate(effort + np.sign(effort) * beyond * noise)

    def _next_estimate(self, history: History) -> Array:
        limit, extra = self._robot.drives.effort, np.zeros(self._robot.size)
        weight = np.sqrt(self._robot.dof_inertia)
        error = weight * self._replay(history, extra, None)
        for _ in range(_NEWTON_STEPS):
            nudged = [
                weight * self._replay(history, extra + n, None) for n in np.diag(_NUDGE * limit)
            ]
            step = np.linalg.lstsq(np.transpose(error - nudged) / _NUDGE, error, rcond=1e-4)[0]
            extra = np.clip(extra + step * limit, -2 * limit, 2 * limit)
            if np.abs(step).max() < 0.03:
                break
            error = weight * self._replay(history, extra, None)
        end = -1 - self._predictor.lead
        sent = history.recent.command[end - self._period : end].mean(axis=0)
        given = np.clip(np.clip(sent + self.estimate, -limit, limit) + extra, -limit, limit)
        # A saturated drive shows only that the disturbance was at least this large.
        side = np.sign(given) * (np.abs(given) > _SATURATED * limit)
        change = given - sent - self.estimate
        change = np.where(side * change < 0, 0.0, change)
        if self._calls > 2:
            self._noise += _NOISE_MEMORY * (side == 0) * (1.25 * np.abs(change) - self._noise)
        return self.estimate + change


def replay_observer(robot: Robot, predictor: Predictor, period: int) -> ReplayObserver:
    """The exact one where torques are commanded and one period has to do."""
    exact = robot.drives.take_torques.all() and robot.observer_time <= 1.001 * period * robot.dt
    return (ExactObserver if exact else ReplayObserver)(robot, predictor, period)
