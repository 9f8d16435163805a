"""The stand-in robot: the simulator with a gap, behind noisy sensors."""

import itertools

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.timing import lag_step
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in.disturbances import (
    DelayLine,
    ExtraForces,
    Pushes,
    tether_wrench,
)
from sim2real_inverse.simulation.stand_in.floor import Terrain, robot_on
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.sensors import Measurement, NoisySensors


class Plant:
    """`data` is the true state. Only tasks may read it, to score."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        self._robot, self._gap = robot, gap
        try:
            self.model = gap.build(robot, robot_on(robot, gap.floor))
            self.terrain = Terrain(robot, self.model, gap.floor)
            self._extra = ExtraForces(robot, gap)
            noise = gap.motor_noise
            self._noise_std = robot.per_joint(noise.std if noise else None, "motor_noise.std")
            for key in ("push", "tether"):
                if getattr(gap, key) and not robot.base.floats:
                    raise InputError(f"{key} needs a floating base")
        except InputError as error:
            raise InputError(f"the gap does not fit {robot.config.name}: {error}") from None
        self.data = mujoco.MjData(self.model)
        self._sensors, self._source = NoisySensors(robot, gap.sensors), Dynamics(robot)
        self._applies_forces = self._extra.present or robot.config.actuation.gravity_compensated
        self._changes_each_tick = bool(
            self._applies_forces
            or gap.lag
            or gap.motor_noise
            or gap.payload.dropped_at
            or gap.tether
        )
        self._lag_step = lag_step(gap.lag, robot.dt)
        self._drop_tick = round((gap.payload.dropped_at or 0) / robot.dt)
        self._ticks = 0
        self.tether = None if gap.tether is None else gap.tether.share
        """The share of its weight that a tether carries."""
        self._standing = robot.base.ground_in(self.model).place(robot.home_qpos)
        self.reset(np.random.default_rng(0))

    def reset(self, random: np.random.Generator, state: Measurement | None = None) -> None:
        """By default at rest at home, standing if it has feet."""
        self._random = random
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:], self.data.qvel[:] = state or (self._standing, 0.0)
        self._sensors.reset(random)
        self._line = DelayLine(self._gap, self._robot.dt, random)
        self._pushes = self._gap.push and Pushes(self._gap.push, random)
        self._acting: Array | None = None
        self._noise = self._noise_std * random.standard_normal(self._robot.size)

    def measure(self) -> Measurement:
        """What its sensors report now."""
        measured = self._sensors(self.data)
        self.terrain.level(*measured)
        return measured

    def step(self, command: Array) -> None:
        """One tick, in which this command is sent."""
        robot, data, arrived = self._robot, self.data, self._line(command)
        acting = arrived if self._acting is None else self._acting
        self._acting = acting = acting + self._lag_step * (arrived - acting)
        data.ctrl[:] = acting if self._gap.motor_noise is None else self._noisy(acting)
        if self._applies_forces:
            q, dq = data.qpos[robot.qpos_index], data.qvel[robot.dof_index]
            data.qfrc_applied[robot.dof_index] = self._extra(q, dq) + self._source.compensation(q)
        self._update_surroundings()
        self._advance()
        self._ticks += 1
        if self._ticks == self._drop_tick:
            self._drop_payload()

    def hold(self, command: Array, ticks: int) -> None:
        """That many steps in MuJoCo, taken together where the gap allows."""
        if self._changes_each_tick or ticks == 1:
            for _ in range(ticks):
                self.step(command)
            return
        self._update_surroundings()
        for _, run in itertools.groupby([self._line(command) for _ in range(ticks)], id):
            self.data.ctrl[:], *repeats = run
            mujoco.mj_step(self.model, self.data, (1 + len(repeats)) * self._robot.substeps)
        self._ticks += ticks

    def _update_surroundings(self) -> None:
        self.terrain.follow(self.data)
        wrench = self.data.xfrc_applied[self._robot.base.body]
        if self.tether is not None:
            wrench[:] = tether_wrench(self.tether, self.model, self.data, 2 * self._standing[:3])
        elif self._pushes:
            wrench[:] = 0.0
        if self._pushes:
            wrench[:2] += self._pushes(self.data.time)

    def halt(self) -> None:
        """Stops it dead, as brakes would."""
        self.data.qvel[:] = 0.0

    def _advance(self) -> None:
        """One tick of physics, under `data.ctrl` and `data.qfrc_applied`."""
        mujoco.mj_step(self.model, self.data, self._robot.substeps)

    def _noisy(self, command: Array) -> Array:
        assert self._gap.motor_noise is not None
        kept, hold = self._gap.motor_noise.correlation, self._gap.motor_noise.hold
        if self._ticks % max(1, round(hold / self._robot.dt)) == 0:
            fresh = self._noise_std * self._random.standard_normal(self._robot.size)
            self._noise = kept * self._noise + np.sqrt(1 - kept**2) * fresh
        noisy: Array = command + self._noise
        return noisy

    def _drop_payload(self) -> None:
        robot = self._robot
        unloaded = self._gap.build(robot, robot_on(robot, self._gap.floor), loaded=False)
        self.model.body_mass[:], self.model.body_ipos[:] = unloaded.body_mass, unloaded.body_ipos
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
