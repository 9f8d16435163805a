"""URDF files as they are published, with what MuJoCo would refuse taken out."""

import os
from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.urdf_limits import UrdfLimits, limits_of

_NOT_MECHANICS = ("transmission", "gazebo", "ros2_control", "material")
_ONE_AXIS = ("revolute", "continuous", "prismatic")
_READABLE_MESHES = (".stl", ".obj", ".msh")


def is_urdf(path: Path) -> bool:
    """By its root element, whatever its name."""
    try:
        with path.open("rb") as stream:
            return next(ElementTree.iterparse(stream, ("start",)))[1].tag == "robot"
    except (ElementTree.ParseError, StopIteration):
        return False


def load_urdf(path: Path, driven: Collection[str]) -> mujoco.MjSpec:
    """Limits that make no sense are refused on the `driven` joints, and dropped on the others."""
    try:
        robot = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"model: {path} is not XML: {error}") from None
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError(f"model: {path} holds xacro macros; expand them with `xacro` first")
    limits = _take_limits(robot, driven)
    for element in [element for element in robot if element.tag in _NOT_MECHANICS]:
        robot.remove(element)
    links = robot.findall("link")
    for link in links:
        _keep_usable_shapes(link, path.parent)
    parents = {parent.get("link") for parent in robot.findall("joint/parent")}
    if "world" in parents - {link.get("name") for link in links}:
        robot.insert(0, ElementTree.Element("link", name="world"))
    if robot.find("mujoco/compiler") is None:
        # Frames such as a tool's keep their names, and a rough inertia is mended, not refused.
        options = {"fusestatic": "false", "balanceinertia": "true", "strippath": "false"}
        settings = robot.find("mujoco")
        settings = ElementTree.SubElement(robot, "mujoco") if settings is None else settings
        ElementTree.SubElement(settings, "compiler", options)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.strippath = False
    for name, own in limits.items():
        own.apply(spec, name)
    return spec


def _take_limits(robot: ElementTree.Element, driven: Collection[str]) -> dict[str, UrdfLimits]:
    limits = {}
    for joint in robot.findall("joint"):
        name = joint.get("name", "")
        if joint.get("type") not in _ONE_AXIS:
            continue
        try:
            limits[name] = limits_of(joint, robot)
        except InputError as error:
            if name in driven:
                raise InputError(f"model: the joint {name}: {error}") from None
        for element in joint.findall("limit"):
            joint.remove(element)
    return limits


def _keep_usable_shapes(link: ElementTree.Element, folder: Path) -> None:
    for shape in link.findall("visual"):
        link.remove(shape)
    for shape in link.findall("collision"):
        if (mesh := shape.find("geometry/mesh")) is not None:
            if file := _find_mesh(mesh.get("filename", ""), folder):
                mesh.set("filename", str(file))
            else:
                link.remove(shape)


def _find_mesh(address: str, folder: Path) -> Path | None:
    candidates = [folder / address.removeprefix("file://"), folder / Path(address).name]
    if address.startswith("package://"):
        package, _, inside = address.removeprefix("package://").partition("/")
        prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
        roots = [folder, *folder.parents]
        candidates += [root / package / inside for root in roots]
        candidates += [Path(prefix, "share", package, inside) for prefix in prefixes]
        candidates += [root / inside for root in roots[:3]]
    usable = (file for file in candidates if file.suffix.lower() in _READABLE_MESHES)
    return next((file.absolute() for file in usable if file.is_file()), None)
