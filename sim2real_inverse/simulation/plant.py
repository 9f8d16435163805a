"""The stand-in robot: the simulator with a gap, behind noisy sensors."""

from collections import deque
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import lag_step
from sim2real_inverse.robot.seating import Seat
from sim2real_inverse.simulation.gap import Gap


class Measurement(NamedTuple):
    """In the model's layout. What a floating base does not measure is zero: its position, and
    with no odometry its linear velocity."""

    qpos: Array
    qvel: Array


class _ExtraForces:
    """The joint torques that no MuJoCo parameter of the twin can express."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        self._home = robot.home
        self._drag = robot.per_joint(gap.drag, "drag")
        ripple, cord = gap.ripple, gap.cord
        self._ripple = robot.per_joint(ripple.amplitude if ripple else None, "ripple.amplitude")
        self._frequency = ripple.frequency if ripple else 0.0
        self._stiffness = _by_name(robot, cord.stiffness if cord else {})
        self._arms = _by_name(robot, cord.arms if cord else {})
        self._preload = cord.preload if cord else 0.0
        self.present = bool(ripple or cord or self._drag.any())

    def __call__(self, q: Array, dq: Array) -> Array:
        stretch = max(0.0, float(self._arms @ (q - self._home)) + self._preload)
        ripple: Array = self._ripple * np.sin(self._frequency * q)
        return ripple - self._drag * dq * np.abs(dq) - self._stiffness * stretch


def _by_name(robot: Robot, values: dict[str, float]) -> Array:
    for name in values:
        if name not in robot.joints:
            raise unknown("joint", name, robot.joints)
    return np.array([values.get(name, 0.0) for name in robot.joints])


class Plant:
    """`data` is the true state. Only tasks may read it, to score."""

    def __init__(self, robot: Robot, gap: Gap) -> None:
        self._robot, self._gap = robot, gap
        try:
            self.model = gap.physics(robot).build(robot)
            self._extra = _ExtraForces(robot, gap)
            noise = gap.motor_noise
            self._noise_std = robot.per_joint(noise.std if noise else None, "motor_noise.std")
        except InputError as error:
            raise InputError(f"the gap does not fit {robot.config.name}: {error}") from None
        self.data = mujoco.MjData(self.model)
        self._source = Dynamics(robot)
        self._applies_forces = self._extra.present or robot.config.actuation.gravity_compensated
        self._lag_step = lag_step(gap.lag, robot.dt)
        self._delay = round(gap.delay / robot.dt)
        self._drop_tick = round((gap.payload.dropped_at or 0) / robot.dt)
        self._ticks = 0
        sensors = gap.sensors
        step, noise_level = (0.0015, 0.1) if robot.floating else (0.0001, 0.01)
        self._step = step if sensors.position_step is None else sensors.position_step
        self._velocity_noise = np.full(
            self.model.nv, noise_level if sensors.velocity_noise is None else sensors.velocity_noise
        )
        if robot.floating:
            self._velocity_noise[:6] = [sensors.odometry_noise] * 3 + [sensors.gyro_noise] * 3
        self.reset(np.random.default_rng(0))

    def reset(self, random: np.random.Generator, state: Measurement | None = None) -> None:
        """By default at rest at home, standing if it has feet."""
        self._random = random
        mujoco.mj_resetData(self.model, self.data)
        if state is None:
            self.data.qpos[:] = Seat(self._robot, self.model)(self._robot.home_qpos)
        else:
            self.data.qpos[:], self.data.qvel[:] = state
        self._in_flight: deque[Array] = deque()
        self._noise = self._noise_std * random.standard_normal(self._robot.size)

    def measure(self) -> Measurement:
        robot, qpos = self._robot, self.data.qpos.copy()
        if self._step:
            qpos[robot.qpos_index] = np.rint(qpos[robot.qpos_index] / self._step) * self._step
        if robot.floating:
            qpos[:3] = 0.0
        noise = self._velocity_noise * self._random.standard_normal(len(self._velocity_noise))
        qvel = self.data.qvel + noise
        if robot.estimates_velocity:
            qvel[:3] = 0.0
        return Measurement(qpos, qvel)

    def step(self, command: Array) -> None:
        robot, data = self._robot, self.data
        if not self._in_flight:
            self._in_flight.extend([command] * (self._delay + 1))
            self._acting = command
        self._in_flight.append(command)
        self._in_flight.popleft()
        self._acting = self._acting + self._lag_step * (self._in_flight[0] - self._acting)
        data.ctrl[:] = self._acting if self._gap.motor_noise is None else self._noisy(self._acting)
        if self._applies_forces:
            q, dq = data.qpos[robot.qpos_index], data.qvel[robot.dof_index]
            data.qfrc_applied[robot.dof_index] = self._extra(q, dq) + self._source.compensation(q)
        self._advance()
        self._ticks += 1
        if self._ticks == self._drop_tick:
            self._drop_payload()

    def halt(self) -> None:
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
        unloaded = self._gap.physics(self._robot, loaded=False).build(self._robot)
        self.model.body_mass[:], self.model.body_ipos[:] = unloaded.body_mass, unloaded.body_ipos
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
