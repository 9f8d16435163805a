"""How closely the robot moves as the simulator would, whatever model drives it.

Deviation from the plan itself would favour direct control, whose plans start from a measured
state and not a predicted one. So the simulator is run afresh, from a state measured later.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.plan import Plan
from sim2real_inverse.control.planning.simulator import SourceSimulator
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.model import Robot

HORIZON = 0.1  # s: several delays long, and too short for a gait to diverge
_SMOOTHING = 0.006  # s on each side of the start, to average out velocity noise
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
    is_held: bool = False
    """Whether something in its way kept the robot from moving."""


class Probe:
    def __init__(self, robot: Robot, policy: Policy) -> None:
        self._robot, self._policy = robot, policy
        self._simulator = SourceSimulator(robot, policy)
        self._ticks = max(2, round(HORIZON / robot.dt))
        self._margin = int(_SMOOTHING / robot.dt + 1e-6)
        self._span = max(1, round(_ROUGHNESS_SPAN / robot.dt))
        self.reset()

    def reset(self) -> None:
        """Forgets the stretches that are under way."""
        self._pending: list[tuple[float, int, list[Any]]] = []
        self._next_start = -np.inf

    def note(self, plan: Plan, memory: Any) -> None:
        """Offer a plan as a starting point, with the policy's memory from before it."""
        start = plan.stamp + plan.lead
        if start >= self._next_start:
            self._pending.append((start, plan.version, []))
            self._next_start = start + (self._ticks - 0.5) * self._robot.dt
        # The goal may change on the way, and the robot is right to follow that.
        if self._pending:
            self._pending[-1][2].append(memory)

    def read(self, history: History) -> Reading | None:
        """The oldest noted stretch, once the robot has been through it."""
        robot, recent, margin = self._robot, history.recent, self._margin
        if not self._pending:
            return None
        start, version, (memory, *later) = self._pending[0]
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
        data = self._simulator.data
        state = real.placed(robot.base.ground, 0)._replace(qvel=qvel)
        steps = self._simulator.run(start, state, ticks, later)
        simulated = np.array([data.qvel.copy() for _ in steps])
        self._policy.memory = current
        deviation = (real.qpos[-1] - data.qpos)[robot.qpos_index]
        return Reading(
            time=start,
            version=version,
            deviation=rms(deviation),
            roughness=self._roughness(real.qvel[:-1]),
            simulated_roughness=self._roughness(simulated),
            tilt=robot.base.tilt(real.qpos[-1]),
            largest_deviation=float(np.abs(deviation).max()),
            velocities=np.array([real.qvel[-1], data.qvel])[:, robot.dof_index],
        )

    def _roughness(self, qvel: Array) -> float:
        dq = qvel[:, self._robot.dof_index]
        return rms(dq[self._span :] - dq[: -self._span]) / (self._span * self._robot.dt)
