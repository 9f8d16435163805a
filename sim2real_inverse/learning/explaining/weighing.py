"""Weighing a legged robot from a log that is too slow to show its strides' forces.

Over a few strides the feet carry the whole weight, however seldom their torques are sampled.
"""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.fitting.support import STANDING, Support
from sim2real_inverse.learning.fitting.twin_fit import Problem
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

_SLOWEST = 1 / 80  # s between samples, beyond which a stride's accelerations are lost
_SECONDS, _BLOCK, _STRIDE = 60.0, 1.0, 0.02  # s of data, of a few strides, and between samples
_FINEST = 0.02  # Of the weight, which the joints' friction may carry.


def is_too_slow(robot: Robot, period: float) -> bool:
    """For its equations of motion. `period` is the time between the log's samples."""
    return bool(robot.base.ground.feet) and max(period, robot.dt) > _SLOWEST


class WeighingProblem(Problem):
    """Only the drives' strength and the mass show, and only their ratio."""

    def __init__(self, robot: Robot, recordings: list[Recording], since: Twin | None) -> None:
        own = TwinParameters(robot).about(since).with_known(robot)
        self.parameters = own.held(~own.rows(("strength", "added_mass")), own.centre)
        self._mass = robot.model.body_subtreemass[robot.base.body]
        ticks, parts = round(_BLOCK / robot.dt), spread_out(recordings, _SECONDS, robot.dt)
        blocks = [p[at : at + ticks] for p in parts for at in range(0, len(p) - ticks + 1, ticks)]
        shares = np.array([_carried(robot, block) for block in blocks]).reshape(-1, 2)
        self._shares = shares[shares.sum(axis=1) > STANDING]
        if len(self._shares) < 3:
            raise InputError(
                f"a legged robot's log needs {1 / _SLOWEST:g} samples a second; a slower one can"
                " only be weighed, and needs 3 s on its feet"
            )

    def linearised(self, values: Array) -> tuple[Array, Array, Array]:
        own, (legs, drives) = self.parameters, self._shares.T
        twin = own.unpack(values)
        errors = legs + twin.strength.mean() * drives - 1 - twin.added_mass.sum() / self._mass
        slopes = np.zeros((len(errors), 1, len(values)))
        slopes[..., own.at["strength"]] = drives.mean() / len(twin.strength)
        slopes[..., own.at["added_mass"]] = -1 / self._mass
        weights = np.full((len(errors), 1), 1 / max(errors.std(), _FINEST))
        return errors[:, None] * weights, slopes * own.prior_spread * weights[..., None], weights

    def unexplained(self, values: Array) -> float:
        """How much the weight varies."""
        return float(self._shares.sum(axis=1).std())


def _carried(robot: Robot, block: Recording) -> Array:
    """The shares of the model's weight that the legs' own weight and the drives stand for."""
    dynamics, support, still = Dynamics(robot), Support(robot), np.zeros(robot.model.nv)
    drives, shares = robot.with_gains(block.gains).drives, []
    for row in range(0, len(block), max(1, round(_STRIDE / robot.dt))):
        qpos, dq = block.qpos[row], block.qvel[row, robot.dof_index]
        legs = dynamics.inverse(qpos, still, still)[robot.dof_index]
        given = drives.torque_of(block.command[row], qpos[robot.qpos_index], dq)
        levers = support.levers(dynamics.model, dynamics.data)
        shares.append([levers @ legs, -levers @ np.clip(given, *drives.torque_range)])
    return np.mean(shares, axis=0)
