"""The twin as a URDF: the user's own with new values, or else one that is made from the MJCF."""

import warnings
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.description.gravcomp import CARRIER
from sim2real_inverse.robot.description.mechanism import ONE_AXIS
from sim2real_inverse.robot.description.urdf import is_urdf
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.tools.export.assets import FOLDER

_MARK = " A twin, from sim2real_inverse. A URDF has no place for armature, strength or delay. "
_NO_LIMIT = 1e6  # A URDF needs a number.
_GEOM = mujoco.mjtGeom
_Frame = tuple[Array, Array]
"""An origin, and axes as columns."""


def twin_urdf(robot: Robot, twin: Twin) -> tuple[bytes, dict[str, bytes]]:
    """The XML, and any meshes that were written for it."""
    assert robot.config.model is not None
    model, meshes = twin.build(robot), dict[str, bytes]()
    if is_urdf(robot.config.model):
        root = ElementTree.parse(robot.config.model).getroot()
        fitted = {robot.body_name(int(body)) for body in twin.bodies}
        for link in (link for link in root.findall("link") if link.get("name") in fitted):
            body = model.body(link.get("name"))
            axes = Rotation.from_quat(np.roll(body.iquat, -1)).as_matrix()
            _set_inertial(link, body.mass[0], body.ipos, axes * body.inertia @ axes.T)
    else:
        root = _Converter(robot, model, meshes).root
    for joint in root.findall("joint"):
        if (name := joint.get("name")) in robot.joints:
            index = robot.joints.index(name)
            losses = {key: _text(twin.values[key][index]) for key in ("damping", "friction")}
            _child(joint, "dynamics").attrib |= losses
    root.insert(0, ElementTree.Comment(_MARK))
    ElementTree.indent(root)
    return ElementTree.tostring(root, xml_declaration=True, encoding="utf-8"), meshes


class _Converter:
    """Each link's frame is its body's, moved to its joint, with every joint at zero."""

    def __init__(self, robot: Robot, model: mujoco.MjModel, meshes: dict[str, bytes]) -> None:
        self._robot, self._model, self._meshes = robot, model, meshes
        self._data = data = mujoco.MjData(model)
        data.qpos[robot.qpos_index] = 0.0
        mujoco.mj_kinematics(model, data)
        self.root = Element("robot", name=robot.config.name)
        self._links: dict[int, tuple[str, _Frame]] = {}
        if not robot.base.floats:
            SubElement(self.root, "link", name="world")
            self._links[0] = "world", (np.zeros(3), np.eye(3))
        trees = set(model.body_rootid[model.dof_bodyid[robot.dof_index]].tolist())
        for body in range(1, model.nbody):
            if model.body_rootid[body] in trees and not model.body(body).name.startswith(CARRIER):
                self._add(body)

    def _add(self, body: int) -> None:
        model, placed, name = self._model, self._data.body(body), self._robot.body_name(body)
        parent, axes = self._links.get(int(model.body_parentid[body])), placed.xmat.reshape(3, 3)
        own: list[Any] = np.flatnonzero(
            (model.jnt_bodyid == body) & np.isin(model.jnt_type, ONE_AXIS)
        ).tolist()
        # A link has one joint, so a body with more gets links between them.
        for joint in [*own] if own else [None]:
            called = name if joint in (None, *own[-1:]) else f"{name} {joint}"
            frame = (placed.xpos if joint is None else self._data.xanchor[joint], axes)
            link = SubElement(self.root, "link", name=called)
            if parent is not None:
                self._join(parent, called, frame, joint)
            parent = called, frame
        self._links[body] = called, frame
        centre, principal = _within(frame, (placed.xipos, placed.ximat.reshape(3, 3)))
        if model.body_mass[body]:
            inertia = principal * model.body_inertia[body] @ principal.T
            _set_inertial(link, model.body_mass[body], centre, inertia)
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        collides[np.r_[model.pair_geom1, model.pair_geom2]] = True
        for geom in np.flatnonzero(model.geom_bodyid == body).tolist():
            where = _within(
                frame, (self._data.geom_xpos[geom], self._data.geom_xmat[geom].reshape(3, 3))
            )
            for shift, shape in self._shapes(geom):
                for kind in ("visual", "collision")[: 1 + int(collides[geom])]:
                    element = SubElement(link, kind)
                    _set_origin(element, (where[0] + shift * where[1][:, 2], where[1]))
                    SubElement(element, "geometry").append(shape)

    def _join(
        self, parent: tuple[str, _Frame], child: str, frame: _Frame, joint: int | None
    ) -> None:
        element = SubElement(self.root, "joint", name=f"{child} mount", type="fixed")
        SubElement(element, "parent", link=parent[0])
        SubElement(element, "child", link=child)
        _set_origin(element, _within(parent[1], frame))
        if joint is None:
            return
        own, robot = self._model.joint(joint), self._robot
        is_hinge = own.type[0] == int(mujoco.mjtJoint.mjJNT_HINGE)
        kind = ("revolute" if own.limited[0] else "continuous") if is_hinge else "prismatic"
        element.attrib |= {"name": own.name or f"{child} {joint}", "type": kind}
        SubElement(element, "axis", xyz=_text(self._data.xaxis[joint] @ frame[1]))
        ends = own.range if own.limited[0] else (-_NO_LIMIT, _NO_LIMIT)
        limits = dict(zip(("lower", "upper"), ends, strict=True)) if kind != "continuous" else {}
        if own.name in robot.joints:
            index = robot.joints.index(own.name)
            limits |= {
                "effort": robot.drives.effort[index],
                "velocity": robot.limits.velocity[index],
            }
        limits = {"effort": 0.0, "velocity": _NO_LIMIT} | limits
        SubElement(element, "limit", {k: _text(min(v, _NO_LIMIT)) for k, v in limits.items()})

    def _shapes(self, geom: int) -> list[tuple[float, Element]]:
        """Each with its shift along the geom's z."""
        model = self._model
        kind, size = _GEOM(model.geom_type[geom]), model.geom_size[geom]
        ball = Element("sphere", radius=_text(size[0]))
        rod = Element("cylinder", radius=_text(size[0]), length=_text(2 * size[1]))
        plain = {
            _GEOM.mjGEOM_SPHERE: [(0.0, ball)],
            _GEOM.mjGEOM_CYLINDER: [(0.0, rod)],
            _GEOM.mjGEOM_CAPSULE: [(0.0, rod), (size[1], ball), (-size[1], ball)],
            _GEOM.mjGEOM_BOX: [(0.0, Element("box", size=_text(2 * size)))],
        }
        if kind == _GEOM.mjGEOM_ELLIPSOID:
            shape = trimesh.creation.icosphere(2).apply_scale(size)
        elif kind == _GEOM.mjGEOM_MESH:
            mesh = model.mesh(model.geom_dataid[geom])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            shape = trimesh.Trimesh(points, model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]])
        else:
            return plain.get(kind, [])
        self._meshes[file := f"{FOLDER}/link_{geom}.stl"] = trimesh.exchange.stl.export_stl(shape)
        return [(0.0, Element("mesh", filename=file))]


def _within(outer: _Frame, inner: _Frame) -> _Frame:
    return (inner[0] - outer[0]) @ outer[1], outer[1].T @ inner[1]


def _set_origin(element: Element, frame: _Frame) -> None:
    with warnings.catch_warnings():
        # At a right angle of pitch, any of the solutions will do.
        warnings.simplefilter("ignore")
        angles = Rotation.from_matrix(frame[1]).as_euler("xyz")
    _child(element, "origin").attrib = {"xyz": _text(frame[0]), "rpy": _text(angles)}


def _set_inertial(link: Element, mass: float, centre: Array, inertia: Array) -> None:
    inertial = _child(link, "inertial")
    _set_origin(inertial, (centre, np.eye(3)))
    _child(inertial, "mass").set("value", _text(mass))
    entries = zip(*np.triu_indices(3), strict=True)
    _child(inertial, "inertia").attrib = {
        f"i{'xyz'[i]}{'xyz'[j]}": _text(inertia[i, j]) for i, j in entries
    }


def _child(element: Element, tag: str) -> Element:
    found = element.find(tag)
    return SubElement(element, tag) if found is None else found


def _text(values: Array | float) -> str:
    return " ".join(f"{value + 0.0:.9g}" for value in np.ravel(values))
