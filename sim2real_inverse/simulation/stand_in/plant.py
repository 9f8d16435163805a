"""The stand-in robot: the simulator with a gap, behind noisy sensors."""

import itertools
from collections.abc import Callable, Iterator

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.timing import lag_step
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import ObjectStates
from sim2real_inverse.simulation.stand_in.camera import StandInCamera
from sim2real_inverse.simulation.stand_in.disturbances import (
    DelayLine,
    ExtraForces,
    Pushes,
    tether_wrench,
    wall_force,
)
from sim2real_inverse.simulation.stand_in.drive_gap import DriveGap
from sim2real_inverse.simulation.stand_in.floor import Terrain, robot_on
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.gearbox import Gearboxes
from sim2real_inverse.simulation.stand_in.motors import Motors
from sim2real_inverse.simulation.stand_in.sensors import Measurement, NoisySensors, StateBus

JointForces = Callable[[Array, Array], Array]
"""From the joints' positions and velocities to torques on them."""


class Plant:
    """`data` is the true state. Only tasks may read it, to score."""

    def __init__(self, robot: Robot, gap: Gap, learned: JointForces | None = None) -> None:
        """`learned` gives further joint torques, for a twin that has a network."""
        self._robot, self._gap, self._learned = robot, gap, learned
        self.cameras: list[StandInCamera] = []
        try:
            self.model = gap.build(robot, robot_on(robot, gap.floor))
            self.terrain = Terrain(robot, self.model, gap.floor)
            self._standing = robot.base.ground_in(self.model).place(robot.home_qpos)
            self._standing[2:3] += self.terrain.rise
            self._motors = (
                Motors(robot, gap.drives, self.model) if gap.drives != DriveGap() else None
            )
            self._gears = Gearboxes(robot, gap.drives, self.model) if gap.drives.flexes else None
            self._sensors = NoisySensors(robot, gap.sensors, self.model.opt.gravity)
            self._extra = ExtraForces(robot, gap)
            noise = gap.motor_noise
            self._noise_std = robot.per_joint(noise.std if noise else None, "motor_noise.std")
            for key in ("push", "tether"):
                if getattr(gap, key) and not robot.base.floats:
                    raise InputError(f"{key} needs a floating base")
        except InputError as error:
            raise InputError(f"the gap does not fit {robot.config.name}: {error}") from None
        self.data = mujoco.MjData(self.model)
        self._gains: Gains | None = None
        self._strength, kd = self.model.actuator_gainprm[:, 0] / robot.drives.gain, robot.drives.kd
        self._damping = np.divide(-self.model.actuator_biasprm[:, 2], kd, 1 + 0 * kd, where=kd > 0)
        self._source, self._zeros = Dynamics(robot), self._sensors.zeros * robot.drives.servos
        self._applies_forces = bool(
            learned or self._extra.present or robot.config.actuation.gravity_compensated
        )
        self._changes_each_tick = bool(
            self._applies_forces
            or gap.lag
            or gap.motor_noise
            or gap.payload.dropped_at
            or gap.tether
            or gap.obstacles
            or self._motors
            or self._zeros.any()
            or StateBus.is_needed(gap)
        )
        self._lag_step = lag_step(gap.lag, robot.dt)
        self._drop_tick = round((gap.payload.dropped_at or 0) / robot.dt)
        self._ticks = 0
        self.tether = None if gap.tether is None else gap.tether.share
        """The share of its weight that a tether carries."""
        self.reset(np.random.default_rng(0))

    def reset(self, random: np.random.Generator, state: Measurement | None = None) -> None:
        """By default at rest at home, standing if it has feet."""
        self._random = random
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:], self.data.qvel[:] = state[:2] if state else (self._standing, 0.0)
        self._sensors.reset(random)
        self._line: DelayLine[tuple[Array, Gains | None]] = DelayLine(
            self._gap, self._robot.dt, random
        )
        self._pushes = self._gap.push and Pushes(self._gap.push, random)
        self._acting: Array | None = None
        self._noise = self._noise_std * random.standard_normal(self._robot.size)
        if self._motors:
            self._motors.reset()
        if self._gears:
            self._gears.reset(self.data)
        self._bus = (
            StateBus(self._robot, self._gap, random) if StateBus.is_needed(self._gap) else None
        )
        if self._bus:
            self._bus.add(self._read())
        for camera in self.cameras:
            camera.reset(random)

    def as_sent(self, command: Array) -> Array:
        """A policy's command, as a controller with no model would send it."""
        own = self._source.compensation(self.data.qpos[self._robot.qpos_index])
        return self._robot.limits.clip(command - own)

    def measure(self) -> Measurement:
        """What its sensors report now."""
        return self._bus.arrived if self._bus else self._read()

    def arrange(self, objects: ObjectStates) -> None:
        """Puts the tracked objects here, at rest."""

    def sightings(self, now: float) -> Iterator[tuple[str, Array, float]]:
        """What its tracker and cameras have given since the last call: names, values and stamps."""
        for camera in self.cameras:
            yield from camera.pictures(now, self.truth[0])

    @property
    def truth(self) -> tuple[Array, Array]:
        """The robot's `qpos` and then the objects' values; and its `qvel`."""
        return self.data.qpos, self.data.qvel

    @property
    def contact_force(self) -> float:
        """That of its objects and their surroundings on an arm, N. A squeeze cancels itself."""
        return 0.0

    def _read(self) -> Measurement:
        measured = self._sensors(self.data.time, *self._at_encoders())
        self.terrain.level(measured.qpos, measured.qvel)
        return measured

    def _at_encoders(self) -> tuple[Array, Array]:
        qpos, qvel = self.data.qpos.copy(), self.data.qvel.copy()
        if self._gears:
            qpos[self._robot.qpos_index], qvel[self._robot.dof_index] = (
                self._gears.q,
                self._gears.dq,
            )
        return qpos, qvel

    def step(self, command: Array, gains: Gains | None = None) -> None:
        """One tick, in which this command is sent. `gains` are the robot file's by default."""
        robot, data, (arrived, gains) = self._robot, self.data, self._line((command, gains))
        if gains is not self._gains:
            self._set_gains(gains)
        acting = arrived if self._acting is None else self._acting
        self._acting = acting = acting + self._lag_step * (arrived - acting)
        data.ctrl[:] = (self._noisy(acting) if self._gap.motor_noise else acting) - self._zeros
        if self._motors:
            (qpos, qvel), dofs = self._at_encoders(), robot.dof_index
            state = qpos[robot.qpos_index], qvel[dofs], data.qfrc_bias[dofs]
            data.ctrl[:] = self._motors(data.ctrl.copy(), *state)
        if self._applies_forces:
            q, dq = data.qpos[robot.qpos_index], data.qvel[robot.dof_index]
            data.qfrc_applied[robot.dof_index] = self._extra(q, dq) + self._source.compensation(q)
            if self._learned:
                data.qfrc_applied[robot.dof_index] += self._learned(q, dq)
        self._update_surroundings()
        self._advance()
        if self._bus:
            self._bus.add(self._read())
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
        order = command, None
        for _, run in itertools.groupby([self._line(order) for _ in range(ticks)], id):
            (self.data.ctrl[:], _), *repeats = run
            mujoco.mj_step(self.model, self.data, (1 + len(repeats)) * self._robot.substeps)
        self._ticks += ticks

    def _set_gains(self, gains: Gains | None) -> None:
        """Its drives are as much too weak or too strong under any."""
        drives, self._gains = self._robot.drives, gains
        if self._gap.drives.network is None:
            drives.with_gains(gains or drives.gains).write(self.model)
            self.model.actuator_gainprm[:, 0] *= self._strength
            self.model.actuator_biasprm[:, 1:3] *= np.transpose([self._strength, self._damping])

    def _update_surroundings(self) -> None:
        self.terrain.follow(self.data)
        wrench = self.data.xfrc_applied[self._robot.base.body]
        if self.tether is not None:
            wrench[:] = tether_wrench(self.tether, self.model, self.data, 2 * self._standing[:3])
        elif self._pushes:
            wrench[:] = 0.0
        if self._pushes:
            wrench[:2] += self._pushes(self.data.time)
        if (walls := self._gap.obstacles) and self.data.time:
            for body in self._robot.last_links:
                self.data.xfrc_applied[body, :3] = wall_force(walls, self.model, self.data, body)

    def halt(self) -> None:
        """Stops it dead, as brakes would."""
        self.data.qvel[:] = 0.0
        if self._gears:
            self._gears.dq[:] = 0.0

    def _advance(self) -> None:
        """One tick of physics, under `data.ctrl` and `data.qfrc_applied`."""
        if self._gears:
            self._gears.advance(self.data)
        else:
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
