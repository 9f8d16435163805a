"""A robot file, resolved against its model."""

import copy
from collections.abc import Sequence
from pathlib import Path

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.description.mjcf import Scenery, compile_model
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.robot_file import RobotConfig, load_config


class Robot:
    """The source simulator, with indices and limits in the order of `joints`.

    A floating base takes `qpos[:7]` (position, wxyz) and `qvel[:6]` (linear in the world frame,
    angular in its own). `passive_joints` are measured but not driven. `scenery` adds bodies after
    the robot's own.
    """

    def __init__(
        self,
        config: RobotConfig,
        passive_joints: Sequence[str] = (),
        scenery: Scenery | None = None,
    ) -> None:
        compiled = compile_model(config, passive_joints, scenery)
        self.config = config
        self.joints = config.joints
        self.size = len(config.joints)
        self.has_model = config.model is not None
        self.dt = 1 / config.rate
        self.model = model = compiled.model
        self.drives = compiled.drives
        self.home = compiled.home
        self.substeps = compiled.substeps
        self.effort_mode = config.actuation.mode == "effort"
        self.floating = bool(model.jnt_type[0] == int(mujoco.mjtJoint.mjJNT_FREE))
        self.base_moves = model.nv > self.size
        self.has_contacts = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self.base_body = int(model.jnt_bodyid[0])

        ids = np.array([model.joint(name).id for name in self.joints])
        self.qpos_index: Array = model.jnt_qposadr[ids].astype(int)
        self.dof_index: Array = model.jnt_dofadr[ids].astype(int)
        self.home_qpos: Array = model.qpos0.copy()
        self.home_qpos[self.qpos_index] = self.home
        self.dof_inertia, self.free_inertia = self._inertias_at_home()
        self.payload_bodies = self._payload_bodies()
        self.hinges: Array = model.jnt_type[ids] == int(mujoco.mjtJoint.mjJNT_HINGE)
        self._resolve_limits(*np.array(compiled.limits).T)

    @property
    def uses_observer(self) -> bool:
        wanted = self.config.inverse_model.observer
        return not self.floating if wanted is None else wanted

    @property
    def estimates_velocity(self) -> bool:
        return self.floating and self.config.ros.odometry is None

    def with_parts(self, **changes: object) -> "Robot":
        """The same robot, with other settings under `inverse_model`."""
        return self.with_config(inverse_model=self.config.inverse_model.model_copy(update=changes))

    def with_config(self, **keys: object) -> "Robot":
        """With other top-level keys, of those that leave the model as it is."""
        other = copy.copy(self)
        other.config = self.config.changed(**keys)
        return other

    def with_payload_bodies(self, bodies: Sequence[int]) -> "Robot":
        other = copy.copy(self)
        other.payload_bodies = list(bodies)
        return other

    def per_joint(self, values: list[float] | None, key: str, default: Array | float = 0) -> Array:
        if values is None:
            return np.zeros(self.size) + default
        return per_joint(values, self.joints, key)

    def body_name(self, body: int) -> str:
        return self.model.body(body).name or f"body {body}"

    def body_id(self, name: str) -> int:
        names = [self.body_name(index) for index in range(1, self.model.nbody)]
        if name not in names:
            raise unknown("body", name, names)
        return names.index(name) + 1

    def command_for(self, torque: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The command under which drives of this `strength` give `torque` at a state."""
        if self.effort_mode:
            return torque / strength
        return q + (torque + self.drives.kd * dq) / (self.drives.kp * strength)

    def torque_of(self, command: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The inverse of `command_for`, before the drives saturate."""
        if self.effort_mode:
            return command * strength
        return (command - q) * (self.drives.kp * strength) - self.drives.kd * dq

    def _inertias_at_home(self) -> tuple[Array, Array]:
        """Each degree of freedom's inertia with the others locked; each joint's with them free."""
        data = mujoco.MjData(self.model)
        data.qpos[:] = self.home_qpos
        mujoco.mj_forward(self.model, data)
        mass = np.zeros((self.model.nv, self.model.nv))
        for row, unit in zip(mass, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, data, row, unit)
        return np.diag(mass).copy(), 1 / np.diag(np.linalg.inv(mass))[self.dof_index]

    def _payload_bodies(self) -> list[int]:
        named = self.config.inverse_model.payload_bodies if self.has_model else []
        if named is not None:
            try:
                return [self.body_id(name) for name in dict.fromkeys(named)]
            except InputError as error:
                raise InputError(f"inverse_model.payload_bodies: {error}") from None
        if self.base_moves:
            return [self.base_body]
        last = sorted(set(self.dof_index) - set(self.model.dof_parentid))
        return [int(self.model.dof_bodyid[dof]) for dof in last]

    def _resolve_limits(self, low: Array, high: Array, speed: Array) -> None:
        """The robot file's, and where it has none the model's, which are the arguments."""
        limits, effort = self.config.limits, self.drives.effort
        self.lower = self.per_joint(limits.lower, "limits.lower", low)
        self.upper = self.per_joint(limits.upper, "limits.upper", high)
        speed = self.per_joint(self.config.actuation.max_velocity, "actuation.max_velocity", speed)
        least, most = self.drives.torque_range if self.effort_mode else (self.lower, self.upper)
        self.command_range = least, most
        self.max_velocity = self.per_joint(limits.velocity, "limits.velocity", speed)
        # A leg's target steps far faster than its joint moves, and a gait was trained with that.
        slews = np.inf if self.base_moves else speed
        self.max_target_speed = self.per_joint(limits.velocity, "limits.velocity", slews)
        self.max_change = self.per_joint(limits.rate_of_change, "limits.rate_of_change", np.inf)
        self.fault_damping = self.per_joint(
            self.config.safety.damping,
            "safety.damping",
            np.maximum(self.drives.kd, self.drives.kp / 10),
        )
        if limits.workspace is not None and self.base_moves:
            raise InputError("limits.workspace needs a fixed base: a moving one is not located")
        if self.effort_mode:
            correction = 0.5 * effort
            exploration = np.minimum(4.0 * self.free_inertia, 0.05 * effort)
        else:
            correction = np.minimum(effort / self.drives.kp, 0.8)
            exploration = np.minimum(0.1 * effort / self.drives.kp, 0.06)
        self.max_correction = self.per_joint(limits.correction, "limits.correction", correction)
        self.max_exploration = self.per_joint(limits.exploration, "limits.exploration", exploration)
        for joint, home, lower, upper in zip(
            self.joints, self.home, self.lower, self.upper, strict=True
        ):
            if not lower < upper:
                raise InputError(f"limits.lower is not below limits.upper for {joint}")
            if self.config.home is not None and not lower <= home <= upper:
                hint = "; is it in degrees?" if abs(home) > 2 * np.pi else ""
                raise InputError(
                    f"home: {home:g} is outside {lower:g} to {upper:g} for {joint}{hint}"
                )

    def clip_command(self, command: Array) -> Array:
        """Keep a command within the drives' fixed range."""
        least, most = self.command_range
        return np.minimum(np.maximum(command, least), most)


def load_robot(path: Path, needs_model: bool = True) -> Robot:
    config = load_config(path)
    try:
        if needs_model and config.model is None:
            raise InputError("the key 'model' is missing: name the robot's MJCF or URDF file")
        return Robot(config)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
