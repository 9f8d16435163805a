"""The joint torques that a model of a mounted robot leaves unexplained: a momentum residual."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.history import last_rows
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.residual_network import history_ticks, motion_features
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import command_response
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

WINDOW = 0.06  # s: long enough to see past velocity noise, and about as long as an impact
_SLIPPING = 0.04  # rad/s: four times an arm's usual velocity noise


class Sample(NamedTuple):
    """Means over the window."""

    q: Array
    dq: Array
    ddq: Array
    torque: Array
    """What acted on the joints beside the drives and the model's own forces, Nm."""
    stiction: Array
    """What the friction of joints at rest was taken to explain beside that."""

    def without(self, known: Array) -> "Sample":
        """Less a torque whose cause is known."""
        return self._replace(torque=self.torque - known)


class UnexplainedTorque:
    def __init__(self, robot: Robot, model: InverseModel) -> None:
        self._robot, self._twin = robot, model.twin
        self._network = model.network if robot.config.inverse_model.network else None
        self._dynamics, self._source = Dynamics(robot, model.twin.build(robot)), Dynamics(robot)
        self._response = command_response(model.twin.delay, model.twin.lag, robot.dt)
        # A flexing arm's ringing is no contact, and a longer window averages it out.
        self._ticks = max(1, round((WINDOW + model.detuning.smoothing) / robot.dt))
        self._ages = history_ticks(robot.dt)

    def __call__(self, recent: Recording) -> Sample | None:
        """Up to the newest state. None until half a window has been seen."""
        robot, twin, drives = self._robot, self._twin, self._robot.drives
        ticks = min(self._ticks, len(recent) - 1)
        if 2 * ticks < self._ticks:
            return None
        weights, speeds = _weights(ticks), recent.qvel[:, robot.dof_index]
        q, dq = recent.qpos[-1 - ticks : -1, robot.qpos_index], speeds[-ticks:]
        ddq = weights @ (dq - speeds[-1 - ticks : -1]) / robot.dt
        sent = last_rows(recent.command[:-1], len(self._response) + ticks - 1)
        acting = sliding_window_view(sent, len(self._response), axis=0) @ self._response
        given = np.clip(drives.torque_of(acting, q, dq, twin.strength), *drives.torque_range)
        slips = np.abs(dq) > _SLIPPING
        motion = Motion(weights @ q, weights @ dq, ddq, weights @ (slips * np.sign(dq)))
        load = self._dynamics.joint_inverse(*motion[:3])
        motion = motion._replace(load=load, asked=weights @ given)
        torque = load - self._source.compensation(motion.q) - motion.asked
        torque += twin.torque(motion, twin.outer_terms)
        if self._network is not None:
            past = [
                weights @ last_rows(speeds[:-age], ticks) for age in self._ages if age < len(speeds)
            ]
            past += [motion.dq] * (len(self._ages) - len(past))
            features = motion_features(
                motion.q[None], motion.dq[None], ddq[None], [row[None] for row in past]
            )
            (force,), (share,) = self._network.unfaded(features)
            # What it withholds in a new pose is no contact either, if that is what acts.
            torque -= np.clip(torque, *np.sort([share * force, force], axis=0))
        # What a gripper holds is neither an obstacle nor a fault of its model.
        torque[robot.grippers] = 0.0
        # Friction at rest is anything up to its limit, so it explains as much as it can.
        held = twin.friction_limit(motion) * (weights @ ~slips)
        stiction = np.clip(torque, -held, held)
        return Sample(*motion[:3], torque - stiction, stiction)


@lru_cache(maxsize=64)
def _weights(ticks: int) -> Array:
    """A parabola, under which the mean acceleration is the velocities' least-squares slope."""
    parabola = np.arange(1, ticks + 1) * np.arange(ticks, 0, -1)
    weights: Array = parabola / parabola.sum()
    return weights
