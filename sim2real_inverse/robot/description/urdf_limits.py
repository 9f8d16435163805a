"""A URDF joint's limits as ROS and Gazebo read them, which is not how MuJoCo does."""

import math
from dataclasses import dataclass
from xml.etree.ElementTree import Element

import mujoco

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.stated_limits import JointLimits, write_limits

Range = tuple[float, float]

_FREE: Range = (-math.inf, math.inf)
# CAD exporters write 0 where nothing was entered, and Gazebo takes -1 for no limit.
_UNSET = (0.0, -1.0)


@dataclass(frozen=True)
class UrdfLimits:
    stops: Range = _FREE
    """Where the joint ends."""
    effort: Range = _FREE
    commanded: JointLimits = JointLimits()

    def apply(self, spec: mujoco.MjSpec, name: str) -> None:
        """Sets them on the joint of this name."""
        joint, limited = spec.joint(name), mujoco.mjtLimited.mjLIMITED_TRUE
        if self.stops != _FREE:
            joint.limited, joint.range = limited, _finite(self.stops)
        if self.effort != _FREE:
            joint.actfrclimited, joint.actfrcrange = limited, _finite(self.effort)
        write_limits(spec, name, self.commanded)


def limits_of(joint: Element, robot: Element) -> UrdfLimits:
    """From its `limit` and `safety_controller`, and its command interfaces under `ros2_control`."""
    limit, soft = _attributes(joint, "limit"), _attributes(joint, "safety_controller")
    effort, speed = _size(limit, "effort"), _size(limit, "velocity")
    stops = _range(limit, "lower", "upper", is_placeholder=effort == speed == math.inf, joint=joint)
    within = _range(soft, "soft_lower_limit", "soft_upper_limit", is_placeholder=True, joint=joint)
    ranges = {"position": within, "velocity": (-speed, speed), "effort": (-effort, effort)}
    for own in robot.findall("ros2_control/joint"):
        for interface in own.findall("command_interface"):
            kind = interface.get("name", "")
            if own.get("name") == joint.get("name") and kind in ranges:
                ranges[kind] = _narrowed(ranges[kind], interface)
    speed = min(-ranges["velocity"][0], ranges["velocity"][1])
    if speed <= 0:
        raise InputError("its velocity interface allows motion in one direction only")
    return UrdfLimits(stops, ranges["effort"], JointLimits(*ranges["position"], speed))


def _attributes(joint: Element, tag: str) -> dict[str, str]:
    element = joint.find(tag)
    return {} if element is None else element.attrib


def _number(given: dict[str, str], key: str, default: float) -> float:
    try:
        value = float(given.get(key, default))
    except ValueError:
        value = math.nan
    if math.isnan(value):
        raise InputError(f"its {key} is {given[key]!r}, which is not a number")
    return value


def _size(given: dict[str, str], key: str) -> float:
    value = _number(given, key, 0.0)
    if value < 0 and value not in _UNSET:
        raise InputError(f"its {key} limit is {value:g}; give a positive one, or -1 for none")
    return math.inf if value in _UNSET else value


def _range(
    given: dict[str, str], low: str, high: str, is_placeholder: bool, joint: Element
) -> Range:
    """A bound that is left out is zero. With `is_placeholder`, 0 to 0 stands for no range."""
    count = (low in given) + (high in given)
    lower, upper = _number(given, low, 0.0), _number(given, high, 0.0)
    if joint.get("type") == "continuous":
        return (lower, upper) if count == 2 and lower < upper else _FREE
    if not count or (is_placeholder and lower == upper == 0):
        return _FREE
    if not lower < upper:
        absent = "; a bound that is left out counts as 0" * (count == 1)
        raise InputError(f"its {low}, {lower:g}, is not below its {high}, {upper:g}{absent}")
    return lower, upper


def _narrowed(stated: Range, interface: Element) -> Range:
    given = {p.get("name", ""): p.text or "" for p in interface.findall("param")}
    least = max(stated[0], _number(given, "min", -math.inf))
    most = min(stated[1], _number(given, "max", math.inf))
    if not least < most:
        raise InputError(f"min and max of its {interface.get('name')} interface leave no room")
    return least, most


def _finite(bounds: Range) -> list[float]:
    return [max(bounds[0], -mujoco.mjMAXVAL), min(bounds[1], mujoco.mjMAXVAL)]
