"""The network of a prior: from short windows of motion to the twin's values.

Each window is encoded by itself, the codes are averaged, and a head reads the average. So the
estimate sharpens as windows come in, and there is no recurrent state to drift.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.residual_network import Weights
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

STRIDE = 0.04
"""Seconds from one window to the next."""
MOST_WINDOWS = 24
"""The head was trained on averages of up to this many."""
_BIN = 0.004  # s of ticks in one input, so that any control rate gives the same inputs
# Commands reach further back than motion does, by the longest delay.
_COMMAND_BINS, _MOTION_BINS = 22, 12
_SUMMARY = 5  # A joint's first inputs, which the whole robot's branch reads too.
_LARGEST_INPUT = 8.0  # Standard deviations, so that an impact does not swamp the rest.


class Prior(NamedTuple):
    """A network that infers a twin as the robot runs."""

    weights: Weights
    terms: tuple[str, ...]
    """The twin's terms that its outputs are, in order."""


class WindowReader:
    """The network's inputs: a row for each joint, and one for the whole robot."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._source = robot, Dynamics(robot)
        self._frames = [robot.base.frame()] * robot.base.floats
        width = max(1, round(_BIN / robot.dt))
        ages = np.rint(np.arange(_COMMAND_BINS)[::-1] * _BIN / robot.dt).astype(int)
        self.ticks = int(ages[0]) + width + 1
        """The rows that a window takes. The last one's command is not read."""
        rows = np.arange(self.ticks - 1)[::-1]
        self._bins = ((rows >= ages[:, None]) & (rows < ages[:, None] + width)) / width

    def __call__(self, window: Recording) -> tuple[Array, Array]:
        robot, half = self._robot, _MOTION_BINS // 2
        qvel = self._bins[-_MOTION_BINS:] @ window.qvel[1:]
        qpos = window.qpos[int(self._bins[-half].argmax())]
        before, after = qvel[:half].mean(axis=0), qvel[half:].mean(axis=0)
        speed, acceleration = (before + after) / 2, (after - before) / (half * _BIN)
        needed = self._source.inverse(qpos, speed, acceleration)[robot.dof_index]
        q, dofs = qpos[robot.qpos_index], robot.dof_index
        drive = robot.drives.torque_of(self._bins @ window.command[:-1], q, 0 * q)
        given = drive[-_MOTION_BINS:].mean(axis=0) + self._source.compensation(q)
        summary = [q - robot.home, speed[dofs], acceleration[dofs], needed, given - needed]
        own = np.vstack([*summary, np.diff(drive, axis=0), np.diff(qvel[:, dofs], axis=0)]).T
        shared = [own[:, :_SUMMARY].ravel()]
        for frame in self._frames:
            shared += [*frame.measure(qpos, speed), *frame.measure(qpos, acceleration)[:2]]
        return own, np.concatenate(shared)


def normalised(weights: Weights, name: str, values: Any) -> Any:
    """The inputs called `name`, in standard deviations."""
    scaled = (values - weights[f"{name}.mean"]) / weights[f"{name}.scale"]
    return scaled.clip(-_LARGEST_INPUT, _LARGEST_INPUT)


def encode(weights: Weights, own: Any, shared: Any, relu: Callable[[Any], Any]) -> Any:
    """Windows' codes, from normalised numpy arrays and torch tensors alike."""

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.w"] + weights[f"{name}.b"]

    whole = relu(layer("whole2", relu(layer("whole1", shared))))
    joints = relu(layer("joint1", own) + layer("context", whole)[..., None, :])
    joints = relu(layer("joint2", joints))
    each = layer("each", joints)
    code = layer("together", joints.mean(-2)) + layer("whole3", whole)
    return relu(code) + layer("apart", each.reshape(*each.shape[:-2], -1))


def head(weights: Weights, code: Any, windows: Any, relu: Callable[[Any], Any]) -> Any:
    """The last hidden layer, from the mean code of so many windows."""
    hidden = relu(code @ weights["head1.w"] + weights["head1.b"] + weights["few"] / windows**0.5)
    return hidden + relu(hidden @ weights["head2.w"] + weights["head2.b"])


def _relu(values: Array) -> Array:
    return np.maximum(values, 0)


def code_of(weights: Weights, own: Array, shared: Array) -> Array:
    """One window's code, from its raw inputs."""
    own, shared = normalised(weights, "own", own), normalised(weights, "shared", shared)
    return encode(weights, own, shared, _relu)


def estimate(weights: Weights, code: Array, windows: int) -> Array:
    """The twin's values, within those that training saw."""
    hidden = head(weights, code, min(windows, MOST_WINDOWS), _relu)
    mean = hidden @ weights["mean.w"] + weights["mean.b"]
    values = weights["value.mean"] + weights["value.scale"] * mean
    return np.clip(values, weights["value.low"], weights["value.high"])


def check_prior(weights: Weights, robot: Robot, values: int) -> None:
    """Raises unless it runs on this robot, and gives that many values."""
    read = WindowReader(robot)
    still = Recording.of(
        [(0.0, robot.home_qpos, np.zeros(robot.model.nv), robot.home)] * read.ticks
    )
    answer = estimate(weights, code_of(weights, *read(still)), 1)
    if answer.shape != (values,) or not np.isfinite(answer).all():
        raise ValueError("the prior does not fit the robot")
