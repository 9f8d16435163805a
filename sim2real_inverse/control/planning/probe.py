"""How closely the robot moves as the simulator would, whatever model drives it.

Deviation from the plan itself would favour direct control, whose plans start from a measured
state and not a predicted one. So the simulator is run afresh, from a state measured later.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.plan import DIRECT, Plan
from sim2real_inverse.control.planning.simulator import SourceSimulator
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.limits import usual_exploration
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

HORIZON = 0.1  # s: several delays long, and too short for a gait to diverge
_SMOOTHING = 0.006  # s on each side of the start, to average out velocity noise
_UNNOTICED = 0.5  # Of the usual exploration a second: commands that change no faster are smooth.
_WHEEL_WEIGHT = 0.2  # Its radius, over a leg's length: what its angle moves the robot by.
_ROUGHNESS_SPAN = 0.01  # s over which acceleration is taken, to see past that noise


@dataclass(frozen=True)
class Reading:
    time: float
    version: int
    deviation: float
    """RMS distance from the simulator's joint positions at the end of the horizon, rad."""
    roughness: float
    """RMS joint acceleration, rad/s^2."""
    simulated_roughness: float
    tilt: float
    largest_deviation: float = 0.0
    """Of any one joint."""
    velocities: Array | None = None
    """At the end of the horizon: a row of the robot's joints, and a row of the simulator's."""
    poses: tuple[Array, Array] | None = None
    """Likewise, their `qpos`."""
    is_held: bool = False
    """Whether something in its way kept the robot from moving."""
    is_handling: bool = False
    """Whether it was at a tracked object, whose contacts the simulator lacks."""
    task_error: float | None = None
    """The mean distance from the goal, where the goal defines one."""
    chatter: float = 1.0
    """The mean change of the command in a tick."""
    own_chatter: float = 1.0
    """Likewise, of the policy's own commands."""


class _Stretch(NamedTuple):
    start: float
    before: Array | None
    plans: list[Plan]
    memories: list[Any]
    governed: list[Array | None]
    """Each plan's command, if it did not start from the robot's state."""


class Probe:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._simulator = SourceSimulator(robot, policy, self._as_governed)
        self._governed: Iterator[Array | None] = iter(())
        self._weights = np.where(robot.wheels, _WHEEL_WEIGHT, 1.0) * ~robot.grippers
        self._ticks = max(2, round(HORIZON / robot.dt))
        self._margin = int(_SMOOTHING / robot.dt + 1e-6)
        self._span = max(1, round(_ROUGHNESS_SPAN / robot.dt))
        self._unnoticed = (
            _UNNOTICED
            * float(
                np.mean(usual_exploration(robot.drives, robot.free_inertia) * robot.drives.shares)
            )
            * robot.dt
        )
        self.reset()

    def reset(self) -> None:
        """Forgets the stretches that are under way."""
        self._pending: list[_Stretch] = []
        self._next_start = -np.inf

    def carry(self, weight: Array) -> None:
        """The torque of the objects that the robot holds from now on."""
        self._simulator.weight = weight

    def note(self, plan: Plan, memory: Any, before: Array | None = None) -> None:
        """Offer a plan as a starting point, with the policy's memory from before it, and its own
        command from `before` it if that is not the one which the robot had."""
        start = plan.stamp + plan.lead
        if start >= self._next_start:
            self._pending.append(_Stretch(start, before, [], [], []))
            self._next_start = start + (self._ticks - 0.5) * self._robot.dt
        # The goal may change on the way, and the robot is right to follow that.
        if self._pending:
            self._pending[-1].plans.append(plan)
            self._pending[-1].memories.append(memory)
            is_governed = before is None and plan.version != DIRECT
            self._pending[-1].governed.append(plan.command[0] if is_governed else None)

    def read(self, history: History, as_direct: bool = False) -> Reading | None:
        """The oldest noted stretch, once the robot has been through it. With `as_direct`, the
        policy's own commands are those for the measured states, which no prediction has smoothed.
        """
        robot, recent, margin = self._robot, history.recent, self._margin
        if not self._pending:
            return None
        start, before, plans, (memory, *later), governed = self._pending[0]
        first = int(recent.time.searchsorted(start - robot.dt / 2))
        last = int(recent.time.searchsorted(start + (self._ticks - 0.5) * robot.dt))
        if last >= len(recent):
            return None
        del self._pending[0]
        # By time and not by rows, of which a robot may send more or fewer than `rate` says.
        real = recent[first : last + 1]
        if first < margin or len(real) < self._span + 2:
            return None
        ticks = max(self._span + 1, round((real.time[-1] - real.time[0]) / robot.dt))
        qvel = recent.qvel[first - margin : first + margin + 1].mean(axis=0)
        current, self._policy.memory = self._policy.memory, memory
        data, version = self._simulator.data, plans[0].version
        before = recent.command[max(0, first - 1)] if before is None else before
        state = real.placed(robot.base.ground, 0)._replace(qvel=qvel)
        self._governed = iter(governed)
        steps = self._simulator.run(start, state, ticks, later, before)
        simulated = np.array([data.qvel.copy() for _ in steps])
        self._policy.memory = (later or [memory])[-1]
        task_error = self._task_error(real)
        own = np.array([plan.command[0] for plan in plans])
        if as_direct:
            own = self._direct_commands(real, [memory, *later])
        self._policy.memory = current
        deviation = (real.qpos[-1] - data.qpos)[robot.qpos_index] * self._weights
        return Reading(
            time=start,
            version=version,
            deviation=rms(deviation),
            roughness=self._roughness(real.qvel[:-1]),
            simulated_roughness=self._roughness(simulated),
            tilt=robot.base.tilt(real.qpos[-1]),
            largest_deviation=float(np.abs(deviation).max()),
            velocities=np.array([real.qvel[-1], data.qvel])[:, robot.dof_index],
            poses=(real.qpos[-1].copy(), data.qpos.copy()),
            task_error=task_error,
            chatter=self._chatter(real.command[:-1], 1),
            own_chatter=self._chatter(own, self._simulator.period),
        )

    def _as_governed(self, command: Array, qpos: Array, qvel: Array) -> Array:
        governed = next(self._governed, None)
        return command if governed is None else governed

    def _direct_commands(self, real: Recording, memories: list[Any]) -> Array:
        commands = []
        for row, memory in zip(range(0, len(real), self._simulator.period), memories, strict=False):
            self._policy.memory = memory
            command = self._policy.act(real.time[row], real.qpos[row], real.qvel[row])
            commands.append(self._robot.limits.clip(command))
        return np.array(commands)

    def _task_error(self, real: Recording) -> float | None:
        rows = range(0, len(real), self._simulator.period)
        errors = [self._policy.task_error(real.time[r], real.qpos[r], real.qvel[r]) for r in rows]
        known = [error for error in errors if error is not None]
        return fmean(known) if known else None

    def _chatter(self, commands: Array, ticks_apart: int) -> float:
        changes = (np.abs(np.diff(commands, axis=0)) * self._robot.drives.shares).mean(axis=1)
        return float(changes.sum()) / max(1, len(changes)) / ticks_apart + self._unnoticed

    def _roughness(self, qvel: Array) -> float:
        dq = qvel[:, self._robot.dof_index]
        return rms(dq[self._span :] - dq[: -self._span]) / (self._span * self._robot.dt)
