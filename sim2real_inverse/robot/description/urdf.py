"""URDF files as they are published, with what MuJoCo would refuse taken out."""

from collections.abc import Collection
from pathlib import Path
from xml.etree import ElementTree

import mujoco

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.urdf_limits import UrdfLimits, limits_of
from sim2real_inverse.robot.description.urdf_masses import mend_inertias, weigh_links
from sim2real_inverse.robot.description.urdf_shapes import Shapes

_NOT_MECHANICS = ("transmission", "gazebo", "ros2_control", "material")
_ONE_AXIS = ("revolute", "continuous", "prismatic")
# Frames such as a tool's keep their names, and a rough inertia is mended, not refused.
_COMPILER = {"fusestatic": "false", "balanceinertia": "true", "strippath": "false", "meshdir": ""}


def is_urdf(path: Path) -> bool:
    """By its root element, whatever its name."""
    try:
        with path.open("rb") as stream:
            return next(ElementTree.iterparse(stream, ("start",)))[1].tag == "robot"
    except (ElementTree.ParseError, StopIteration):
        return False


def load_urdf(path: Path, driven: Collection[str], floats: bool) -> tuple[mujoco.MjSpec, list[str]]:
    """Limits that make no sense are refused on the `driven` joints, and dropped on the others.
    The notes say what else was left out or guessed."""
    try:
        robot = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise InputError(f"model: {path} is not XML: {error}") from None
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError(f"model: {path} holds xacro macros; expand them with `xacro` first")
    limits = _take_limits(robot, driven)
    for element in [element for element in robot if element.tag in _NOT_MECHANICS]:
        robot.remove(element)
    links, own = robot.findall("link"), robot.find("mujoco/compiler")
    options = {} if own is None else own.attrib
    shapes = Shapes(path.parent, options.get("meshdir", ""))
    for link in links:
        shapes.keep_usable(link)
    notes = [*shapes.notes, *mend_inertias(links)]
    parents = {parent.get("link") for parent in robot.findall("joint/parent")}
    if "world" in parents - {link.get("name") for link in links}:
        robot.insert(0, ElementTree.Element("link", name="world"))
    known = {"world", *(link.get("name") for link in links)}
    for joint in robot.findall("joint"):
        for end in ("parent", "child"):
            if (name := next((e.get("link") for e in joint.findall(end)), None)) not in known:
                raise InputError(
                    f"model: the {end} of the joint {joint.get('name')} is {name}, which is no link"
                    f" of {path.name}; add that link, or remove the joint"
                )
    if own is None:
        settings = robot.find("mujoco")
        settings = ElementTree.SubElement(robot, "mujoco") if settings is None else settings
        own = ElementTree.SubElement(settings, "compiler")
    own.attrib = options | _COMPILER
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(robot, encoding="unicode"))
    spec.strippath = False
    shapes.fill_in(spec)
    for name, stated in limits.items():
        stated.apply(spec, name)
    return spec, [*notes, *weigh_links(spec, floats)]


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
