"""The paper's two baselines: MPC on the simulator, adapted to the robot's recent data.

Both track the simulator's own motion, a policy period a step, on a model linearised about it.
Output error control adds the filtered one-step error. Gaussian dynamics adaptation conditions a
local Gaussian over states and commands, whose prior is the simulator, on recent steps.
"""

from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

_HORIZON = 5  # Policy periods: 0.1 s at 50 Hz, as the gate's own horizon is.
# Rough sizes of what is weighed: a position, a velocity and an acceleration.
_POSITION, _VELOCITY, _ACCELERATION = 0.2, 0.5, 5.0
_POSITION_WEIGHT = 20.0  # 1/s: a position's error against a velocity's


class AdaptiveMpc(Planner):
    """`forgetting` is the newest step's weight, `smoothing` the cost of changing the correction,
    and `prior` the simulator's weight; with none, only the output error is learned."""

    def __init__(
        self,
        robot: Robot,
        *others: Any,
        forgetting: float,
        smoothing: float,
        prior: float | None = None,
    ) -> None:
        if robot.base.moves:
            raise InputError("the MPC baselines need a fixed base")
        super().__init__(robot, *others)
        self._forgetting, self._smoothing, self._prior = forgetting, smoothing, prior
        self._data = mujoco.MjData(robot.model)
        self._order = np.r_[robot.dof_index, robot.dof_index + robot.size]
        command = _ACCELERATION * robot.free_inertia / robot.drives.gain
        self._scale = np.r_[np.repeat([_POSITION, _VELOCITY], robot.size), command, command]

    def begin(self, qpos: Array) -> None:
        super().begin(qpos)
        size = self.robot.size
        self._last: tuple[Array, Array] | None = None
        self._correction, self._command = np.zeros(size), np.zeros(size)
        self._mean, self._covariance = np.zeros(6 * size), np.zeros((6 * size, 6 * size))

    def make_plan(self) -> Plan:
        plan, size = super().make_plan(), self.robot.size
        period, state = len(plan.command) // 2, np.r_[plan.position[0], plan.velocity[0]]
        planned = plan.command[0]
        # Inputs are the state, the command, and the last command, through which a delay shows.
        previous = self._command if self._last else planned
        nominal = np.r_[state, planned + self._correction, previous]
        if self._last is None:
            self._mean[: 4 * size] = nominal / self._scale
        else:
            self._observe(np.r_[self._last[0] / self._scale, state - self._last[1]])
        slope, offset = self._error_model(nominal)
        transition, control = self._linearise(plan, period)
        change = self._solve(
            transition + slope[:, : 2 * size],
            control + slope[:, 2 * size : 3 * size],
            slope[:, 3 * size :],
            offset + control @ self._correction,
        )
        bound = self.robot.limits.correction
        self._correction = np.clip(self._correction + change, -bound, bound)
        self._command = self.robot.limits.clip(planned + self._correction)
        simulated = np.r_[plan.position[period], plan.velocity[period]]
        expected = simulated + control @ (self._command - planned)
        self._last = np.r_[state, self._command, previous], expected
        return replace(plan, command=plan.command + self._correction)

    def _observe(self, sample: Array) -> None:
        step, rate = sample - self._mean, self._forgetting
        self._mean = self._mean + rate * step
        self._covariance = (1 - rate) * (self._covariance + rate * np.outer(step, step))

    def _error_model(self, nominal: Array) -> tuple[Array, Array]:
        """The simulator's one-step error: its slope by the inputs, and its value at `nominal`."""
        inputs = len(nominal)
        slope: Array = np.zeros((inputs // 2, inputs))
        if self._prior is not None:
            spread = self._covariance[:inputs, :inputs] + self._prior * np.eye(inputs)
            slope = np.linalg.solve(spread, self._covariance[:inputs, inputs:]).T
        offset = self._mean[inputs:] + slope @ (nominal / self._scale - self._mean[:inputs])
        return slope / self._scale, offset

    def _linearise(self, plan: Plan, period: int) -> tuple[Array, Array]:
        robot, data, size = self.robot, self._data, self.robot.size
        data.qpos[robot.qpos_index], data.qvel[robot.dof_index] = plan.position[0], plan.velocity[0]
        data.ctrl[:] = plan.command[0]
        start, moved = np.r_[data.qpos, data.qvel, data.ctrl], []
        # By hand, since MuJoCo's own finite differences refuse the RK4 integrator.
        for nudge in np.vstack([np.zeros(3 * size), 1e-6 * np.eye(3 * size)]):
            data.qpos[:], data.qvel[:], data.ctrl[:] = (start + nudge).reshape(3, size)
            mujoco.mj_step(robot.model, data, robot.substeps)
            moved.append(np.r_[data.qpos, data.qvel])
        tick = np.eye(3 * size)
        tick[: 2 * size] = np.transpose(np.array(moved[1:]) - moved[0]) / 1e-6
        whole = np.linalg.matrix_power(tick, period)[self._order]
        return whole[:, self._order], whole[:, 2 * size :]

    def _solve(self, transition: Array, control: Array, delayed: Array, drift: Array) -> Array:
        """The first change of command that best keeps the robot on the simulator's path."""
        size = self.robot.size
        weights = np.repeat([_POSITION_WEIGHT, 1.0], size)[:, None]
        # Columns: each step's change from today's correction, then the constant.
        deviation, rows = np.zeros((2 * size, _HORIZON * size + 1)), []
        for step in range(_HORIZON):
            deviation = transition @ deviation
            deviation[:, step * size : (step + 1) * size] += control
            if step:
                deviation[:, (step - 1) * size : step * size] += delayed
            deviation[:, -1] += drift
            rows.append(weights * deviation)
        differences = np.kron(np.eye(_HORIZON) - np.eye(_HORIZON, k=-1), control[size:])
        rows.append(np.c_[self._smoothing * differences, np.zeros(len(differences))])
        system = np.vstack(rows)
        normal = system[:, :-1].T @ system
        ridge = 1e-12 * np.eye(_HORIZON * size)
        return -np.linalg.solve(normal[:, :-1] + ridge, normal[:, -1])[:size]
