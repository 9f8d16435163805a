"""A MuJoCo model as an SDF world, with the robot standing where `data` has it."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco
import numpy as np
from scipy.spatial import ConvexHull

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

_FREE, _HINGE = int(mujoco.mjtJoint.mjJNT_FREE), int(mujoco.mjtJoint.mjJNT_HINGE)
_LEAST_MASS, _LEAST_INERTIA = 1e-4, 1e-8  # kg and kg m^2: Gazebo cannot simulate a link with none


def check_convertible(model: mujoco.MjModel) -> None:
    """Raises for a model that SDF cannot hold."""
    if model.body_jntnum.max() > 1:
        body = model.body(int(model.body_jntnum.argmax())).name
        raise InputError(f"Gazebo takes one joint a link, and the body {body!r} has more")
    if model.neq or model.ntendon:
        raise InputError("Gazebo cannot take the model's tendons or equality constraints")


def link_name(body: int) -> str:
    """A body's own name may be absent, or not valid in SDF."""
    return f"link_{body}"


def write_world(
    folder: Path, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData, step: float
) -> Path:
    """Names are numbers, since SDF forbids some that MuJoCo allows. Each joint's zero is here."""
    mujoco.mj_kinematics(model, data)
    root = Element("sdf", version="1.9")
    world = SubElement(root, "world", name="stand_in")
    _add(
        SubElement(world, "physics", name="lockstep", type="dart"),
        max_step_size=step,
        real_time_factor=0,
    )
    _add(world, gravity=model.opt.gravity)
    SubElement(world, "plugin", filename="gz-sim-physics-system", name="gz::sim::systems::Physics")
    moving = SubElement(world, "model", name="robot")
    scenery = SubElement(world, "model", name="scenery")
    _add(scenery, static="true")
    links = {0: SubElement(scenery, "link", name=link_name(0))}
    for body in range(1, model.nbody):
        links[body] = _add_link(moving, model, data, body)
        _add_joint(moving, robot, model, data, body)
    for geom in _touching(model) if robot.has_contacts else ():
        _add_collision(links[model.geom_bodyid[geom]], model, geom, folder)
    file = folder / "world.sdf"
    file.write_bytes(tostring(root))
    return file


def _add(parent: Element, /, **values: Any) -> Element:
    for tag, value in values.items():
        text = value if isinstance(value, str) else " ".join(map(repr, np.ravel(value).tolist()))
        SubElement(parent, tag).text = text
    return parent


def _add_pose(parent: Element, position: Array, wxyz: Array) -> None:
    _add(parent, pose=np.r_[position, wxyz[1:], wxyz[0]])
    parent[-1].set("rotation_format", "quat_xyzw")


def _add_link(parent: Element, model: mujoco.MjModel, data: mujoco.MjData, body: int) -> Element:
    link = SubElement(parent, "link", name=link_name(body))
    _add_pose(link, data.xpos[body], data.xquat[body])
    turn = np.empty(9)
    mujoco.mju_quat2Mat(turn, model.body_iquat[body])
    principal = turn.reshape(3, 3)
    tensor = principal * (model.body_inertia[body] + _LEAST_INERTIA) @ principal.T
    joint = model.body_jntadr[body]
    if joint >= 0 and model.jnt_type[joint] == _HINGE:
        # SDF has no rotors. A disc on the link is the nearest body that can exist.
        axis, armature = model.jnt_axis[joint], model.dof_armature[model.jnt_dofadr[joint]]
        tensor = tensor + armature / 2 * (np.eye(3) + np.outer(axis, axis))
    inertial = _add(SubElement(link, "inertial"), mass=max(model.body_mass[body], _LEAST_MASS))
    _add_pose(inertial, model.body_ipos[body], np.array([1.0, 0, 0, 0]))
    entries = {f"i{'xyz'[i]}{'xyz'[j]}": tensor[i, j] for i in range(3) for j in range(i, 3)}
    _add(SubElement(inertial, "inertia"), **entries)
    return link


def _add_joint(
    parent: Element, robot: Robot, model: mujoco.MjModel, data: mujoco.MjData, body: int
) -> None:
    joint, above = model.body_jntadr[body], model.body_parentid[body]
    ends = {"parent": link_name(above) if above else "world", "child": link_name(body)}
    if joint < 0:
        _add(SubElement(parent, "joint", name=f"weld_{body}", type="fixed"), **ends)
    if joint < 0 or model.jnt_type[joint] == _FREE:
        return
    dof = model.jnt_dofadr[joint]
    index = robot.dof_index.tolist().index(dof)
    kind = "revolute" if model.jnt_type[joint] == _HINGE else "prismatic"
    element = _add(SubElement(parent, "joint", name=f"drive_{index}", type=kind), **ends)
    _add_pose(element, model.jnt_pos[joint], np.array([1.0, 0, 0, 0]))
    axis = _add(SubElement(element, "axis"), xyz=model.jnt_axis[joint])
    damping = model.dof_damping[dof] + robot.drives.kd[index]
    _add(SubElement(axis, "dynamics"), damping=damping, friction=model.dof_frictionloss[dof])
    if model.jnt_limited[joint]:
        lower, upper = model.jnt_range[joint] - data.qpos[model.jnt_qposadr[joint]]
        _add(SubElement(axis, "limit"), lower=lower, upper=upper)


def _touching(model: mujoco.MjModel) -> list[int]:
    """The scenery that collides, and the robot's geoms that can touch it."""
    fixed = model.geom_bodyid == 0
    kinds, affinities = (
        np.bitwise_or.reduce(bits[fixed]) for bits in (model.geom_contype, model.geom_conaffinity)
    )
    touches = (model.geom_contype & affinities) | (model.geom_conaffinity & kinds)
    touches[fixed] = (model.geom_contype | model.geom_conaffinity)[fixed]
    touches[np.r_[model.pair_geom1, model.pair_geom2]] = 1
    return np.flatnonzero(touches).tolist()


def _friction(model: mujoco.MjModel, geom: int) -> float:
    """Gazebo takes the lesser of two geoms', so the robot's get what MuJoCo would use."""
    if model.geom_bodyid[geom] == 0:
        return 100.0
    paired = np.flatnonzero((model.pair_geom1 == geom) | (model.pair_geom2 == geom))
    if len(paired):
        return model.pair_friction[paired[0], 0]
    floors = np.flatnonzero(model.geom_type == int(mujoco.mjtGeom.mjGEOM_PLANE))[:1]
    return max((model.geom_priority[g], model.geom_friction[g, 0]) for g in (geom, *floors))[1]


def _add_collision(link: Element, model: mujoco.MjModel, geom: int, folder: Path) -> None:
    size, kind = model.geom_size[geom], mujoco.mjtGeom(model.geom_type[geom]).name
    round_sizes = {"radius": size[0], "length": 2 * size[1]}
    shapes: dict[str, dict[str, object]] = {
        "plane": {"normal": [0, 0, 1], "size": [1000, 1000]},
        "sphere": {"radius": size[0]},
        "capsule": round_sizes,
        "cylinder": round_sizes,
        "ellipsoid": {"radii": size},
        "box": {"size": 2 * size},
        "mesh": {"uri": str(folder / f"hull_{geom}.obj")},
    }
    if (shape := kind.removeprefix("mjGEOM_").lower()) not in shapes:
        raise InputError(f"Gazebo cannot take the model's {shape} geom")
    if shape == "mesh":
        (folder / f"hull_{geom}.obj").write_text(_hull(model, model.geom_dataid[geom]))
    collision = SubElement(link, "collision", name=f"geom_{geom}")
    _add_pose(collision, model.geom_pos[geom], model.geom_quat[geom])
    _add(SubElement(SubElement(collision, "geometry"), shape), **shapes[shape])
    surface = SubElement(SubElement(SubElement(collision, "surface"), "friction"), "ode")
    _add(surface, mu=_friction(model, geom), mu2=_friction(model, geom))


def _hull(model: mujoco.MjModel, mesh: int) -> str:
    """MuJoCo collides with a mesh's convex hull. This is it, as an OBJ file."""
    points = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    hull, lines = ConvexHull(points), []
    for number, (face, plane) in enumerate(zip(hull.simplices, hull.equations, strict=True)):
        corners, outward = points[face], plane[:3]
        if np.cross(corners[1] - corners[0], corners[2] - corners[0]) @ outward < 0:
            corners = corners[::-1]
        lines += ["v {} {} {}".format(*corner) for corner in corners]
        lines.append("vn {} {} {}".format(*outward))
        lines.append("f " + " ".join(f"{3 * number + i}//{number + 1}" for i in (1, 2, 3)))
    return "\n".join(lines) + "\n"
