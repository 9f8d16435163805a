"""The paper's method: a deep inverse dynamics network, with no twin and no observer.

Asked literally for the next state, such a network is worse than no correction. So this one learns
the correction to the policy's command, given how far the robot ended from the plan, and at run
time is asked for the correction that makes that distance zero.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.inverse_model.history import last_rows
from sim2real_inverse.robot.model import Robot

_PAST_PERIODS = 3  # Of history: 60 ms at 50 Hz, which spans the gaps' delays.
_WIDTH = 256  # Units in each of two hidden layers.
_ROUND_SECONDS = 15.0  # s of new data before it is trained afresh
_STEPS_A_ROUND = 600  # Gradient steps.
_BATCH = 256  # Samples a step.


class _Network(torch.nn.Module):
    def __init__(self, inputs: Array, labels: Array) -> None:
        super().__init__()
        width, size = inputs.shape[1], labels.shape[1]
        self.mean, self.scale = _tensor(inputs.mean(axis=0)), _tensor(inputs.std(axis=0) + 1e-6)
        self.label_scale = _tensor(labels.std(axis=0) + 1e-6)
        self.linear, last = torch.nn.Linear(width, size), torch.nn.Linear(_WIDTH, size)
        hidden = (torch.nn.Linear(width, _WIDTH), torch.nn.Linear(_WIDTH, _WIDTH))
        self.deep = torch.nn.Sequential(
            hidden[0], torch.nn.ReLU(), hidden[1], torch.nn.ReLU(), last
        )
        for weight in (*self.linear.parameters(), *last.parameters()):
            torch.nn.init.zeros_(weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        normal = (inputs - self.mean) / self.scale
        return (self.linear(normal) + self.deep(normal)) * self.label_scale


class CorrectionNetwork(Planner):
    def __init__(self, seed: int, history: bool, robot: Robot, *others: Any) -> None:
        super().__init__(robot, *others)
        torch.manual_seed(seed)
        self._past_periods = _PAST_PERIODS * history
        self._frame = robot.base.frame()
        self._open: list[tuple[Plan, Array]] = []
        self._inputs: list[Array] = []
        self._labels: list[Array] = []
        self._network: _Network | None = None
        self._untrained = 0.0

    def begin(self, qpos: Array) -> None:
        super().begin(qpos)
        self._open = []

    def make_plan(self) -> Plan:
        plan = super().make_plan()
        situation = self._situation(plan)
        if self.models.tries_models:
            self._open.append((plan, situation))
            if len(self._open) > 2:
                self._close(*self._open.pop(0))
            self._learn(len(plan.command) // 2 * self.robot.dt)
        if self._network is None:
            return plan
        with torch.no_grad():
            correction = self._network(_tensor(np.r_[situation, np.zeros(2 * self.robot.size)]))
        bound = self.robot.limits.correction
        return replace(plan, command=plan.command + np.clip(correction.numpy(), -bound, bound))

    def _situation(self, plan: Plan) -> Array:
        robot, recent, period = self.robot, self.history.recent, len(plan.command) // 2
        q, dq = recent.qpos[:, robot.qpos_index], recent.qvel[:, robot.dof_index]
        parts = [q[-1], dq[-1], plan.command[0], *(plan.position[[period, -1]] - q[-1])]
        parts += self._frame.measure(recent.qpos[-1], recent.qvel[-1])
        if self._past_periods:
            ticks = self._past_periods * period
            sent = recent.command[:-1] if len(recent) > 1 else plan.command[:1]
            parts += [*last_rows(sent, ticks).reshape(-1, period, robot.size).mean(axis=1)]
            parts += [*(last_rows(q, ticks + 1)[:-1:period] - q[-1])]
            parts += [*last_rows(dq, ticks + 1)[:-1:period]]
        return np.concatenate(parts)

    def _close(self, plan: Plan, situation: Array) -> None:
        """Label a plan that the robot has now been through."""
        recent, period = self.history.recent, len(plan.command) // 2
        start = int(recent.time.searchsorted(plan.stamp))
        rows = np.array([period, min(2 * period - 1, len(recent) - 1 - start)])
        missed = recent.qpos[start + rows][:, self.robot.qpos_index] - plan.position[rows]
        self._inputs.append(np.r_[situation, missed.ravel()])
        self._labels.append(recent.command[start : start + period].mean(axis=0) - plan.command[0])

    def _learn(self, elapsed: float) -> None:
        self._untrained += elapsed
        if self._untrained < _ROUND_SECONDS - 0.1:
            return
        self._untrained = 0.0
        network = self._network = _Network(np.array(self._inputs), np.array(self._labels))
        inputs, labels = _tensor(np.array(self._inputs)), _tensor(np.array(self._labels))
        optimiser = torch.optim.AdamW(network.parameters(), 2e-3, weight_decay=0.1, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS_A_ROUND)
        for _ in range(_STEPS_A_ROUND):
            rows = torch.randint(len(inputs), (_BATCH,))
            optimiser.zero_grad()
            (
                (network(inputs[rows]) - labels[rows]) / network.label_scale
            ).square().mean().backward()
            optimiser.step()
            schedule.step()


def _tensor(values: Array) -> torch.Tensor:
    return torch.from_numpy(values.astype(np.float32))
