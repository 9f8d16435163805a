"""The robot among its objects, with every finger and link that the model gives it.

Planning and learning use the robot's own model, which has only the commanded joints. A policy
observes this one, and a stand-in simulates it.
"""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.description.mechanism import ONE_AXIS
from sim2real_inverse.robot.description.mjcf import compile_model
from sim2real_inverse.robot.description.objects import followers, object_joints
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import checked_pose, composed, pose_in, seen_from, shifted
from sim2real_inverse.schema.policy import Place

ObjectStates = Mapping[str, Array]
"""By name: a body's pose in the world's frame, or a joint's position and velocity."""

_OPENINGS, _SETTLING_STEPS = 9, 200  # At which linkages are tabulated, and the steps for each.
_RIGID = 0.999  # A constraint's impedance.
_LOCKED = 1e5  # kg m^2: any more, and the solver would stop before the light links had settled
_FURTHEST = 20.0  # m from the frame's origin, beyond which a position is in another unit


class TrackedObject(NamedTuple):
    body: int
    rows: slice
    """Of the scene's `qpos`."""
    dofs: slice
    frame: Array
    """The pose of the frame that its tracker reports in."""

    @property
    def is_free(self) -> bool:
        """Whether it is a body, and not a joint."""
        return bool(self.rows.stop - self.rows.start > 1)


class Scene:
    def __init__(self, robot: Robot) -> None:
        self._robot, config = robot, robot.config
        self.model = model = compile_model(config, (), None, is_whole=True).model
        self.data = mujoco.MjData(model)
        self.robot = robot.in_model(model)
        """With this model and its indices."""
        own = {_key(robot.model, joint) for joint in range(robot.model.njnt)}
        shared = np.array([_key(model, joint) in own for joint in range(model.njnt)])
        self._dofs = np.flatnonzero(shared[model.dof_jntid])
        self._rows = np.flatnonzero(np.repeat(shared, np.diff([*model.jnt_qposadr, model.nq])))
        mujoco.mj_kinematics(model, self.data)
        self.objects = {
            name: self._tracked(name, joint)
            for name, joint in object_joints(model, config.objects, robot.joints).items()
        }
        self.resting = self.objects_in(model.qpos0, np.zeros(model.nv))
        """As the model has them."""
        self.robot.home_qpos = self.whole_qpos(robot.home_qpos, self.resting)

    def whole_qpos(self, qpos: Array, objects: ObjectStates) -> Array:
        """From the robot's own."""
        whole: Array = self.model.qpos0.copy()
        whole[self._rows] = qpos
        for row, leader, openings, positions in self._linkages:
            whole[row] = np.interp(whole[leader], openings, positions)
        for name, tracked in self.objects.items():
            whole[tracked.rows] = objects[name][: 7 if tracked.is_free else 1]
        return whole

    def object_at(self, place: Place | str | None, key: str) -> str | None:
        """The name of the object that a site or body is on, if any. `key` is what named it."""
        roots = self.model.body_rootid
        root = roots[find_place(self.model, place or "world", key)[0]]
        return next((name for name, own in self.objects.items() if roots[own.body] == root), None)

    def own_state(self, qpos: Array, qvel: Array) -> tuple[Array, Array]:
        """The robot's `qpos` and `qvel`, from the scene's."""
        return qpos[self._rows], qvel[self._dofs]

    def objects_in(self, qpos: Array, qvel: Array) -> dict[str, Array]:
        """From the scene's state."""
        return {
            name: np.append(qpos[own.rows], () if own.is_free else qvel[own.dofs])
            for name, own in self.objects.items()
        }

    def flat(self, objects: ObjectStates) -> Array:
        """Their values, end to end."""
        return np.concatenate([[], *(objects[name] for name in self.objects)])

    def named(self, values: Array) -> dict[str, Array]:
        """The inverse of `flat`."""
        ends = np.cumsum([len(own) for own in self.resting.values()], dtype=int)
        return dict(zip(self.objects, np.split(values, ends), strict=False))

    def place(self, qpos: Array, objects: ObjectStates) -> mujoco.MjData:
        """`data`, with every body where it is in this state. It lasts until the next call."""
        self.data.qpos[:] = self.whole_qpos(qpos, objects)
        mujoco.mj_kinematics(self.model, self.data)
        return self.data

    def joint_states(self, qpos: Array, qvel: Array, objects: ObjectStates) -> tuple[Array, Array]:
        """The scene's `qpos`, and its `qvel` but for that of free objects."""
        whole, speeds = self.whole_qpos(qpos, objects), np.zeros(self.model.nv)
        speeds[self._dofs] = qvel
        for (_, leader, openings, positions), dofs in zip(
            self._linkages, self._linked_dofs, strict=True
        ):
            ratio = np.interp(whole[leader], openings, np.gradient(positions, openings))
            speeds[dofs[0]] = ratio * speeds[dofs[1]]
        for name, own in self.objects.items():
            speeds[own.dofs] = 0.0 if own.is_free else objects[name][1]
        return whole, speeds

    def joints(self, names: list[str]) -> tuple[Array, Array]:
        """The places of these in the scene's `qpos` and `qvel`."""
        model = self.model
        ids = {model.joint(j).name: j for j in range(model.njnt) if model.jnt_type[j] in ONE_AXIS}
        for name in set(names) - ids.keys():
            raise unknown("joint", name, ids)
        chosen = [ids[name] for name in names]
        return model.jnt_qposadr[chosen], model.jnt_dofadr[chosen]

    def sighted(self, name: str, value: object) -> Array:
        """What a tracker says of an object, checked: a pose in its `frame`, or a position."""
        if not self.objects[name].is_free:
            return finite_numbers(np.ravel(value), 1, f"the joint {name}")  # type: ignore[call-overload]
        pose = checked_pose(value, f"the pose of {name}")
        if (distance := np.linalg.norm(pose[:3])) > _FURTHEST:
            raise InputError(f"{name} is {distance:.3g} m away; is its position in mm?")
        return pose

    def as_sighted(self, name: str, state: Array) -> Array:
        """What a perfect tracker would say of it."""
        own = self.objects[name]
        return seen_from(own.frame, state) if own.is_free else state[:1]

    def _tracked(self, name: str, joint: int) -> TrackedObject:
        model, key = self.model, f"objects.{name}.frame"
        frame = fixed_pose(model, self._robot.config.objects[name].frame, key)
        row, dof = int(model.jnt_qposadr[joint]), int(model.jnt_dofadr[joint])
        rows, dofs = (1, 1) if model.jnt_type[joint] in ONE_AXIS else (7, 6)
        body = int(model.jnt_bodyid[joint])
        return TrackedObject(body, slice(row, row + rows), slice(dof, dof + dofs), frame)

    @cached_property
    def followers(self) -> dict[int, int]:
        """For each joint that moves with a commanded one: that one."""
        return followers(self.model, self._robot.joints)

    @cached_property
    def _linked_dofs(self) -> list[Array]:
        return [self.model.jnt_dofadr[[*pair]] for pair in self.followers.items()]

    @cached_property
    def _linkages(self) -> list[tuple[int, int, Array, Array]]:
        """Each follower's row, its leader's, and a table of their positions. MuJoCo settles them,
        since a closed linkage has no formula."""
        if not self.followers:
            return []
        model, robot = copy.copy(self.model), self.robot
        for flag in ("CONTACT", "GRAVITY", "ACTUATION", "FRICTIONLOSS"):
            model.opt.disableflags |= int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"))
        model.eq_solref[:], model.eq_solimp[:, :2] = [10 * model.opt.timestep, 1.0], _RIGID
        loose = model.jnt_dofadr[[*self.followers]]
        model.dof_armature[np.setdiff1d(np.arange(model.nv), loose)] = _LOCKED
        ends = np.clip([robot.limits.lower, robot.limits.upper], -np.pi, np.pi)
        data, table = mujoco.MjData(model), []
        for data.qpos[robot.qpos_index] in np.linspace(ends[0], ends[1], _OPENINGS):
            mujoco.mj_step(model, data, _SETTLING_STEPS)
            table.append(data.qpos.copy())
        columns, pairs = np.transpose(table), model.jnt_qposadr[[*self.followers.items()]]
        return [(row, leader, columns[leader], columns[row]) for row, leader in pairs]


def scene_of(robot: Robot) -> Scene:
    """Kept, since it takes as long to make as the robot."""
    if not robot.scenes:
        robot.scenes.append(Scene(robot))
    return robot.scenes[0]


def find_place(model: mujoco.MjModel, place: Place | str, key: str) -> tuple[int, Array]:
    """The body of a site or body, and its pose on that. `key` is what named it."""
    name, point = (place, [0.0] * 3) if isinstance(place, str) else (place.name, place.point)
    if (site := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_SITE, name)) >= 0:
        local = np.concatenate([model.site_pos[site], model.site_quat[site]])
        return int(model.site_bodyid[site]), shifted(local, point)
    if (body := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, name)) >= 0:
        return body, np.r_[point, 1.0, 0.0, 0.0, 0.0]
    names = [model.body(i).name for i in range(model.nbody)]
    names += [model.site(i).name for i in range(model.nsite)]
    raise InputError(f"{key}: {unknown('site or body', name, filter(None, names))}")


def fixed_pose(model: mujoco.MjModel, name: str | None, key: str) -> Array:
    """Of a site or body that nothing moves, or with no name of the world."""
    place, data = find_place(model, name or "world", key), mujoco.MjData(model)
    if model.body_weldid[place[0]]:
        raise InputError(f"{key}: {name} moves; name a body that is fixed, such as the arm's base")
    mujoco.mj_kinematics(model, data)
    return pose_in(data, place)


def in_world(tracked: TrackedObject, sighting: Array) -> Array:
    """From a tracker's frame."""
    if not tracked.is_free:
        return sighting
    pose = composed(tracked.frame, sighting)
    pose[3:] /= np.linalg.norm(pose[3:])
    return pose


def _key(model: mujoco.MjModel, joint: int) -> tuple[int, str]:
    return int(model.jnt_bodyid[joint]), model.joint(joint).name
