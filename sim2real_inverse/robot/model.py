"""A robot file, resolved against its model."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.base import base_for
from sim2real_inverse.robot.description.grippers import FINGER
from sim2real_inverse.robot.description.mjcf import Scenery, compile_model, has_contacts
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.limits import resolve_limits
from sim2real_inverse.schema.fields import per_joint
from sim2real_inverse.schema.robot_file import KnownValues, RobotConfig, load_config

if TYPE_CHECKING:
    from sim2real_inverse.robot.scene import Scene

_ENDLESS = 100.0  # rad: some URDF files give a wheel a huge range in place of none


class Robot:
    """The source simulator, with indices and limits in the order of `joints`.

    `scenery` adds bodies after the robot's own.
    """

    def __init__(
        self,
        config: RobotConfig,
        measured_joints: Sequence[str] = (),
        scenery: Scenery | None = None,
    ) -> None:
        compiled = compile_model(config, measured_joints, scenery)
        self.config = config
        self.joints = config.joints
        self.size = len(config.joints)
        self.has_model = config.model is not None
        self.dt = 1 / config.rate
        self.model = model = compiled.model
        self.drives = compiled.drives
        self.grippers = compiled.grippers
        """For each joint, whether it grasps, so that its commands are the policy's alone."""
        self.home = compiled.home
        self.substeps, self.shapes = compiled.substeps, compiled.shapes
        self.mid_tick = (self.dt - model.opt.timestep) / 2
        """When, on average, the physics of a tick takes place, s. It matters on a slow bus."""
        self.notes = compiled.notes
        """On what in the model was left out, held fixed or guessed."""
        self.scenes: list[Scene] = []
        """Its own, once `scene_of` has made it. Its copies share the list."""
        self.has_contacts = has_contacts(model)
        ids = np.array([model.joint(name).id for name in self.joints])
        self.qpos_index: Array = model.jnt_qposadr[ids].astype(int)
        self.dof_index: Array = model.jnt_dofadr[ids].astype(int)
        self.home_qpos: Array = model.qpos0.copy()
        self.home_qpos[self.qpos_index] = self.home
        self.base = base_for(config, model, self.home_qpos)
        self._check_surroundings()
        self.dof_inertia, self.free_inertia = self._inertias_at_home()
        last = sorted(set(self.dof_index) - set(model.dof_parentid))
        self.last_links = [int(model.dof_bodyid[dof]) for dof in last]
        self.payload_bodies = [*dict.fromkeys(map(self._with_mass, self._payload_bodies()))]
        self._check_known()
        self.hinges: Array = model.jnt_type[ids] == int(mujoco.mjtJoint.mjJNT_HINGE)
        self.limits = resolve_limits(config, compiled, self.base, self.free_inertia)
        is_endless = self.limits.upper - self.limits.lower > _ENDLESS
        self.wheels: Array = self.drives.speed_loops & self.hinges & is_endless & self.base.moves
        """For each joint, whether it rolls, so that its angle means nothing."""
        damping = np.maximum(self.drives.kd, self.drives.kp / 10)
        self.fault_gains = Gains(
            0 * damping, self.per_joint(config.safety.damping, "safety.damping", damping)
        )
        self.standing_gains = self._standing_gains()

    @property
    def moving_mass(self) -> float:
        """kg."""
        return float(self.model.body_mass[self.model.body_weldid > 0].sum())

    @property
    def needs_approval(self) -> bool:
        """Whether a model has to wait for the operator. A biped has no safe action."""
        wanted, is_physical = self.config.learning.approval, not self.config.ros.stand_in
        return is_physical and self.base.balances if wanted is None else wanted

    @property
    def uses_observer(self) -> bool:
        """Whether a disturbance observer runs."""
        wanted = self.config.inverse_model.observer
        return not self.base.floats if wanted is None else wanted

    @property
    def observer_time(self) -> float:
        """The disturbance observer's response time, s."""
        return self.config.inverse_model.observer_time or self.base.defaults.observer_time

    def with_parts(self, **changes: object) -> "Robot":
        """The same robot, with other settings under `inverse_model`."""
        return self.with_config(inverse_model=self.config.inverse_model.model_copy(update=changes))

    def with_known(self, **values: object) -> "Robot":
        """With these under `inverse_model.known`, where the robot file gives none."""
        own = self.config.inverse_model.known or KnownValues()
        added = {key: value for key, value in values.items() if getattr(own, key) is None}
        return self.with_parts(known=own.model_copy(update=added))

    def with_config(self, **keys: object) -> "Robot":
        """With other top-level keys, of those that leave the model as it is."""
        other = copy.copy(self)
        other.base = copy.copy(self.base)
        other.config = other.base.config = self.config.changed(**keys)
        return other

    def with_gains(self, gains: Gains | None) -> "Robot":
        """With other servo gains, for its twins: `model` keeps the policy's own."""
        other = copy.copy(self)
        other.drives = self.drives if gains is None else self.drives.with_gains(gains)
        return other

    def with_payload_bodies(self, bodies: Sequence[int]) -> "Robot":
        """The same robot, with other bodies whose mass is fitted."""
        other = copy.copy(self)
        other.payload_bodies = list(bodies)
        return other

    def in_model(self, model: mujoco.MjModel) -> "Robot":
        """The same robot, in a model that has its bodies and more joints."""
        other, ids = copy.copy(self), [model.joint(name).id for name in self.joints]
        other.model, other.home_qpos, other.has_contacts = model, model.qpos0.copy(), True
        other.qpos_index, other.dof_index = model.jnt_qposadr[ids], model.jnt_dofadr[ids]
        other.home_qpos[other.qpos_index] = self.home
        other.dof_inertia = other._inertias_at_home()[0]
        return other

    def per_joint(self, values: list[float] | None, key: str, default: Array | float = 0) -> Array:
        """The value of a key that takes one number, or one a joint."""
        return per_joint(values, self.joints, key, default)

    def body_name(self, body: int) -> str:
        """One with no name is called by its number."""
        return self.model.body(body).name or f"body {body}"

    def body_id(self, name: str) -> int:
        """The inverse of `body_name`."""
        names = [self.body_name(index) for index in range(1, self.model.nbody)]
        if name not in names:
            raise unknown("body", name, names)
        return names.index(name) + 1

    def _inertias_at_home(self) -> tuple[Array, Array]:
        """Each degree of freedom's inertia with the others locked; each joint's with them free."""
        data = mujoco.MjData(self.model)
        data.qpos[:] = self.home_qpos
        mujoco.mj_forward(self.model, data)
        mass = np.zeros((self.model.nv, self.model.nv))
        for row, unit in zip(mass, np.eye(self.model.nv), strict=True):
            mujoco.mj_mulM(self.model, data, row, unit)
        return np.diag(mass).copy(), 1 / np.diag(np.linalg.inv(mass))[self.dof_index]

    def _standing_gains(self) -> Gains:
        drives, safety = self.drives, self.config.safety
        if safety.stand_kp is None and safety.stand_kd is None:
            return drives.gains
        kp = self.per_joint(safety.stand_kp, "safety.stand_kp", drives.kp) * drives.servos
        kd = self.per_joint(safety.stand_kd, "safety.stand_kd", drives.kd) * ~drives.take_torques
        for joint in np.compress(drives.gain_under(Gains(kp, kd)) == 0, self.joints):
            raise InputError(f"safety.stand_kp and stand_kd would leave {joint} limp")
        return Gains(kp, kd)

    def _check_surroundings(self) -> None:
        config, kinds = self.config, [scan.kind for scan in self.config.scans]
        if (config.objects or "obstacles" in kinds) and self.base.moves:
            what = "objects" if config.objects else "scans of obstacles"
            raise InputError(f"{what} need a fixed base: a moving one is not located among them")
        if kinds.count("ground") > self.base.has_floor:
            raise InputError("scans: a floating base with contacts has one ground, and others none")
        names = [self.model.camera(index).name for index in range(self.model.ncam)]
        for name, own in config.cameras.items():
            if own.camera is not None and own.camera not in names:
                raise InputError(f"cameras.{name}: {unknown('camera', own.camera, names)}")

    def _check_known(self) -> None:
        for key, values in self.config.inverse_model.known or ():
            if isinstance(values, list):
                bodies = [*map(self.body_name, self.payload_bodies)]
                owners = bodies if key == "added_mass" else self.joints
                per_joint(values, owners, f"inverse_model.known.{key}")

    def _payload_bodies(self) -> list[int]:
        named = self.config.inverse_model.payload_bodies if self.has_model else []
        if named is not None:
            try:
                return [self.body_id(name) for name in dict.fromkeys(named)]
            except InputError as error:
                raise InputError(f"inverse_model.payload_bodies: {error}") from None
        return (
            [self.base.body]
            if self.base.moves
            else [*dict.fromkeys(map(self._hand, self.last_links))]
        )

    def _with_mass(self, body: int) -> int:
        """A bare frame has no centre of mass to shift, so the link that holds it is fitted."""
        model = self.model
        masses = model.body_mass * (model.body_weldid == model.body_weldid[body])
        return body if model.body_mass[body] or not masses.any() else int(masses.argmax())

    def _hand(self, link: int) -> int:
        """A gripper's load moves with its hand, and not with a finger."""
        model = self.model
        parent = int(model.body_weldid[model.body_parentid[link]])
        joint = model.joint(model.body_jntadr[link]).name
        is_finger = FINGER.search(joint) or joint in np.compress(self.grippers, self.joints)
        return self._hand(parent) if is_finger and parent else link


def load_robot(path: Path, needs_model: bool = True) -> Robot:
    """A robot file, with its path in any error."""
    config = load_config(path)
    try:
        if needs_model and config.model is None:
            raise InputError("the key 'model' is missing: name the robot's MJCF or URDF file")
        return Robot(config)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
