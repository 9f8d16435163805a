"""Recordings as equations of motion, in which the twin's parameters are the unknowns.

Both sides of each equation pass through the same Gaussian window, so accelerations can come from
noisy sensors. The forces of contacts, end stops, stiction and saturation are unknown, and are
projected out.
"""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import mujoco
import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.contact_load import contact_jacobian
from sim2real_inverse.inverse_model.residual_network import history_ticks, motion_features
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import memory_ticks
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.support import STANDING, Support
from sim2real_inverse.robot.drives import Drives, Gains
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

WINDOW = 0.01  # s, as a standard deviation: wider hides noise, and blurs delay
_CALM = 3.0  # Windows over which a floating base's noisy velocity is smoothed.
_STRIDE = 0.02  # s between samples: closer ones are nearly copies
_WARM_UP = 0.08  # s at a recording's start, whose acting commands are unknown
_NEAR_CONTACT = 0.015  # m from the floor, within which a foot may be carrying load
_NEAR_STOP = 0.02  # rad from an end stop, within which it may be pushing
_NEAR_SATURATION = 0.95  # Of a servo's limit, since its strength is not known yet.
_STUCK_SPEED = 0.02  # rad/s, below which friction may be anything up to its limit
_STUCK_SHARE = 0.1  # Of a window that a joint may be stuck for.
_REVERSAL_TIME = 0.2  # s. A shorter pause is a reversal, and not a rest.
_STRIDE_TIME = 0.5  # s of a gait, over which its feet carry the whole weight
_SOFTNESS = 1e-4  # How much of an unknown force is let through, for conditioning.
_INERTIA_ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_UNIT_INERTIAS = np.array(
    [[[{i, j} == {*entry} for j in range(3)] for i in range(3)] for entry in _INERTIA_ENTRIES],
    float,
)
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2)


@dataclass(frozen=True)
class Equations:
    """A row a sample, in order of time."""

    time: Array
    q: Array
    dq: Array
    ddq: Array
    slip: Array
    kp: Array
    kd: Array
    commands: Array
    """(samples, joints, ticks): the commands before each sample, oldest first."""
    features: Array
    """(samples, joints, features): the network's inputs."""
    rigid: Array
    """The source's inverse dynamics, without joint armature, damping and friction."""
    regressor: Array
    """(samples, dofs, terms): how `rigid` changes with `body_terms`."""
    calm_rigid: Array
    calm_regressor: Array
    """The two above, with a floating base's motion smoothed further. They steer the fit as
    instruments, or odometry noise would pass for motion and make every base seem lighter."""
    projector: Array
    """(samples, dofs, dofs): drops unknown constraint forces, and scales by inertia."""
    reversing: Array
    """(samples, dofs): whether a joint's force was dropped only because it paused for a moment."""
    carried: Array
    """The share of a legged robot's weight that was on its feet."""
    qpos: Array
    touching: Array
    """(samples, feet): whether each is near enough to the ground to carry load."""

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Array | slice) -> "Equations":
        return Equations(*(getattr(self, item.name)[rows] for item in fields(self)))

    @property
    def megabytes(self) -> float:
        """In memory."""
        return 1e-6 * sum(array.nbytes for array in vars(self).values())

    @cached_property
    def visibility(self) -> Array:
        """(samples, dofs): the squared residual that a unit of force on each leaves."""
        squares: Array = np.einsum("sij,sij->sj", self.projector, self.projector)
        return squares

    def with_reversals(self, robot: Robot) -> "Equations":
        """For a robot with no contacts, whose projector is diagonal."""
        restored = self.reversing[:, :, None] * np.diag(robot.dof_inertia**-0.5)
        return replace(self, projector=self.projector + restored.astype(np.float32))

    def drives(self, robot: Robot) -> Drives:
        """The robot's, with a row of gains for each sample."""
        return robot.drives.with_gains(Gains(self.kp, self.kd))

    def motion(self, robot: Robot, twin: Twin, acting: Array) -> Motion:
        """What the twin's joint terms read, under the `acting` commands."""
        dofs = robot.dof_index
        load = self.rigid[:, dofs] + (self.regressor @ body_terms(robot, twin))[:, dofs]
        load += twin.armature * self.ddq + twin.damping * self.dq
        asked = self.drives(robot).torque_of(acting, self.q, self.dq, twin.strength)
        return Motion(self.q, self.dq, self.ddq, self.slip, load, asked)

    @property
    def calm(self) -> "Equations":
        """With the smoother base motion in place of the measured."""
        return replace(self, rigid=self.calm_rigid, regressor=self.calm_regressor)

    @staticmethod
    def join(parts: Sequence["Equations"]) -> "Equations":
        """End to end."""
        names = [item.name for item in fields(Equations)]
        return Equations(*(np.concatenate([getattr(p, name) for p in parts]) for name in names))


def sample_interval(robot: Robot) -> float:
    """Seconds from one equation to the next."""
    return max(1, round(_STRIDE / robot.dt)) * robot.dt


def body_terms(robot: Robot, twin: Twin) -> Array:
    """Gravity's change, then each body's added mass, first moment and inertia."""
    twin = twin.for_bodies(robot.payload_bodies)
    terms = [twin.gravity - robot.model.opt.gravity]
    for index, body in enumerate(twin.bodies):
        mass, moment = twin.added_mass[index], twin.added_moment[index]
        shift = (moment @ moment * np.eye(3) - np.outer(moment, moment)) / (
            robot.model.body_mass[body] + mass
        )
        inertia = shift + twin.added_inertia[index] * np.eye(3)
        terms.append(np.array([mass, *moment, *(inertia[entry] for entry in _INERTIA_ENTRIES)]))
    return np.concatenate(terms)


class EquationBuilder:
    def __init__(self, robot: Robot, window: float = WINDOW) -> None:
        self._robot = robot
        model = copy.copy(robot.model)
        model.dof_armature[robot.dof_index] = model.dof_damping[robot.dof_index] = 0.0
        self._ground = robot.base.ground_in(model)
        if robot.base.moves:
            model.geom_margin[:] = model.pair_margin[:] = _NEAR_CONTACT
        self._dynamics = Dynamics(robot, model)
        self._source = Dynamics(robot)
        self._metric, self._support = robot.dof_inertia**-0.5, Support(robot)
        self._width = max(window / robot.dt, 0.5)
        self._reach = round(3 * self._width)
        self._first = max(round(_WARM_UP / robot.dt), *history_ticks(robot.dt)) + self._reach

    def ticks_for(self, seconds: float) -> int:
        """The length of a recording that gives this many seconds of equations."""
        return self._first + max(1, round(seconds / self._robot.dt)) + self._reach + 1

    def __call__(self, recording: Recording) -> Equations | None:
        """None for a recording too short to hold a whole window."""
        robot, dt = self._robot, self._robot.dt
        width, reach, ages = self._width, self._reach, history_ticks(dt)
        stride = round(sample_interval(robot) / dt)
        rows = np.arange(self._first, len(recording) - reach - 1, stride)
        if len(rows) == 0:
            return None

        def smooth(values: Array, share: float = 1.0) -> Array:
            return gaussian_filter1d(values, width * share, axis=0, mode="nearest", truncate=3)

        qpos = recording.qpos.copy()
        qpos[:, robot.qpos_index] = smooth(qpos[:, robot.qpos_index])
        # At the frequencies that pass the window, encoders beat the velocities that robots report.
        rates = recording.qvel.copy()
        rates[1:, robot.dof_index] = np.diff(recording.qpos[:, robot.qpos_index], axis=0) / dt
        qvel = smooth(rates)
        qacc = (qvel[rows + 1] - qvel[rows]) / dt
        dq, ddq = qvel[:, robot.dof_index], qacc[:, robot.dof_index]
        q = qpos[rows][:, robot.qpos_index]
        speed = smooth(rates[:, robot.dof_index], 0.3)
        slip = smooth(np.sign(speed))[rows + 1]
        still = (np.abs(speed) < _STUCK_SPEED).astype(float)
        stuck = smooth(still)[rows + 1] > _STUCK_SHARE
        rests = smooth(still, _REVERSAL_TIME / dt / width)[rows + 1] > 0.5
        past = np.maximum(0, rows[:, None] + np.arange(1 - memory_ticks(dt), 1))
        commands = smooth(recording.command)[past].swapaxes(1, 2).astype(np.float32, order="C")

        smoothed = replace(recording, qpos=qpos, qvel=qvel)
        samples = [
            self._geometry(smoothed.placed(self._ground, row), acceleration)
            for row, acceleration in zip(rows.tolist(), qacc, strict=True)
        ]
        poses, gravity, bodies, constrained, touching, levers = (
            np.array(part) for part in zip(*samples, strict=True)
        )

        def dynamics(velocities: Array) -> tuple[Array, Array]:
            v, a = velocities[rows], np.diff(velocities, axis=0)[rows] / dt
            rigid = np.array([self._rigid(*state) for state in zip(poses, v, a, strict=True)])
            return rigid, np.concatenate([gravity, *self._body_columns(bodies, v, a)], axis=2)

        rigid, regressor = calm_rigid, calm_regressor = dynamics(qvel)
        if robot.base.floats:
            calm_rigid, calm_regressor = dynamics(np.c_[smooth(rates[:, :6], _CALM), qvel[:, 6:]])
        # MuJoCo damps the speed at the end of each step. Any earlier one would pass for inertia.
        damped = dq[rows] + ddq * (dt + robot.model.opt.timestep) / 2
        unknown, reversing = np.zeros((2, *qacc.shape), dtype=bool)
        drives = robot.with_gains(recording.gains).drives
        blocked = self._blocked(recording, drives, rows, reach)
        unknown[:, robot.dof_index] = stuck | blocked
        reversing[:, robot.dof_index] = stuck & ~rests & ~blocked
        given = np.clip(drives.torque_of(commands[..., -1], q, dq[rows]), *drives.torque_range)
        carried = self._support.share(levers, rigid[:, robot.dof_index] - given)
        if robot.base.floats:
            # A tether, a hand or the floor then holds the base, with a force that is not known.
            steady = uniform_filter1d(carried, round(_STRIDE_TIME / sample_interval(robot)))
            unknown[:, :6] = (steady < STANDING)[:, None]
        return Equations(
            time=recording.time[rows],
            q=q,
            dq=damped,
            ddq=ddq,
            slip=slip,
            kp=np.tile(drives.kp, (len(rows), 1)),
            kd=np.tile(drives.kd, (len(rows), 1)),
            commands=commands,
            features=motion_features(
                q * ~robot.wheels, dq[rows], ddq, [dq[rows - a] for a in ages]
            ).swapaxes(0, 1),
            rigid=rigid,
            regressor=regressor,
            calm_rigid=calm_rigid,
            calm_regressor=calm_regressor,
            projector=self._projector(constrained, unknown),
            reversing=reversing,
            carried=carried,
            qpos=poses,
            touching=touching,
        )

    def _rigid(self, qpos: Array, qvel: Array, qacc: Array) -> Array:
        force = self._dynamics.inverse(qpos, qvel, qacc)
        force[self._robot.dof_index] -= self._source.compensation(qpos[self._robot.qpos_index])
        return force

    def _geometry(self, state: PlacedState, qacc: Array) -> tuple[Array, ...]:
        qpos, qvel, relief = state
        robot, model, data = self._robot, self._dynamics.model, self._dynamics.data
        self._dynamics.inverse(qpos, qvel, qacc)
        centre = np.zeros((3, model.nv))
        mujoco.mj_jacSubtreeCom(model, data, centre, 0)
        # For each body: its two Jacobians, their rates and gravity, all in its own frame.
        bodies = np.zeros((len(robot.payload_bodies), 5, 3, model.nv))
        for parts, body in zip(bodies, robot.payload_bodies, strict=True):
            mujoco.mj_jac(model, data, parts[0], parts[1], data.xipos[body], body)
            mujoco.mj_jacDot(model, data, parts[2], parts[3], data.xipos[body], body)
            parts[4, :, 0] = model.opt.gravity
            parts[:] = data.xmat[body].reshape(3, 3).T @ parts
        constrained = np.zeros((model.nv, model.nv))
        if robot.has_contacts:
            with self._ground.laid(relief):
                mujoco.mj_kinematics(model, data)
                mujoco.mj_collision(model, data)
            for index in range(data.ncon):
                jacobian = contact_jacobian(model, data, index)
                constrained += jacobian.T @ jacobian
        levers = self._support.levers(model, data)
        touching = (data.contact.geom.reshape(-1, 1) == self._ground.feet).any(axis=0)
        return qpos, -model.body_subtreemass[0] * centre.T, bodies, constrained, touching, levers

    @staticmethod
    def _body_columns(bodies: Array, qvel: Array, qacc: Array) -> list[Array]:
        """Newton and Euler's laws about each body's nominal centre, linear in `body_terms`."""
        columns = []
        for linear, angular, linear_rate, angular_rate, gravity in bodies.transpose(1, 2, 0, 3, 4):
            spin = _apply(angular, qvel)
            spin_rate = _apply(angular, qacc) + _apply(angular_rate, qvel)
            felt = _apply(linear, qacc) + _apply(linear_rate, qvel) - gravity[..., 0]
            force, torque = np.zeros((2, len(qvel), 3, 10))
            force[..., 0] = felt
            turning = _cross(spin)
            force[..., 1:4], torque[..., 1:4] = _cross(spin_rate) + turning @ turning, -_cross(felt)
            momenta = [np.einsum("tij,sj->sit", _UNIT_INERTIAS, rate) for rate in (spin_rate, spin)]
            torque[..., 4:] = momenta[0] + turning @ momenta[1]
            columns.append(linear.swapaxes(1, 2) @ force + angular.swapaxes(1, 2) @ torque)
        return columns

    def _blocked(self, recording: Recording, drives: Drives, rows: Array, reach: int) -> Array:
        """Which joints touch an end stop or saturate near each sample."""
        robot = self._robot
        q, dq = recording.qpos[:, robot.qpos_index], recording.qvel[:, robot.dof_index]
        joints = robot.model.dof_jntid[robot.dof_index]
        low, high = robot.model.jnt_range[joints].T
        blocked = (robot.model.jnt_limited[joints] > 0) & (
            (q < low + _NEAR_STOP) | (q > high - _NEAR_STOP)
        )
        torque = drives.torque_of(recording.command, q, dq)
        blocked |= ~drives.take_torques & (np.abs(torque) > _NEAR_SATURATION * drives.effort)
        near: Array = blocked[rows[:, None] + np.arange(-reach, reach + 1)].any(axis=1)
        return near

    def _projector(self, constrained: Array, unknown: Array) -> Array:
        metric, identity = self._metric, np.eye(len(self._metric))
        stiffness = constrained * np.outer(metric, metric) + unknown[:, :, None] * identity
        return (np.linalg.inv(identity + stiffness / _SOFTNESS) * metric).astype(np.float32)


def _cross(vectors: Array) -> Array:
    """For each, the matrix that crosses it with another."""
    matrices: Array = (vectors @ _CROSS.reshape(3, 9)).reshape(-1, 3, 3)
    return matrices


def _apply(matrices: Array, vectors: Array) -> Array:
    return np.einsum("sij,sj->si", matrices, vectors)


def force_error(robot: Robot, equations: Equations, twin: Twin, acting: Array) -> Array:
    """The generalised force that the motion took beyond what the `acting` commands gave."""
    error: Array = equations.rigid + equations.regressor @ body_terms(robot, twin)
    motion = equations.motion(robot, twin, acting)
    error[:, robot.dof_index] += twin.torque(motion, twin.joint_terms) - motion.asked
    return error
