"""Who is on the robot's topics, with which types and QoS."""

from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.duration import Infinite
from rclpy.qos import QoSCompatibility, QoSProfile, qos_check_compatible

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.messages import standard
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.ros.io.rivals import (
    COMMANDERS,
    foreign_traffic,
    full_name,
    rival_publishers,
    traffic_on_commands,
)
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.schema.ros import GRIPPER_COMMAND, NETWORK_HINT, stand_in_of
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, warning

_LISTENING_TIME = 1.5  # s, for a publisher that is already known to be matched and heard
# As discovery reports it, where no deadline is an infinite one.
_OURS = QoSProfile(depth=1, deadline=Infinite, liveliness_lease_duration=Infinite)


def explain_silence(node: SuiteNode, key: str, topic: str, kind: str) -> Finding:
    """For a sensor that sent nothing. `key` names its topic in the robot file."""
    check = "base velocity" if key == "ros.odometry" else "topics"
    publishers = node.get_publishers_info_by_topic(topic)
    if publishers and all(info.topic_type != kind for info in publishers):
        message = f"{topic} is a {publishers[0].topic_type}, and {key} needs a {kind}"
        return error(check, message, f"set {key} to a topic of that type")
    if publishers:
        message = f"{full_name(publishers[0])} advertises {topic}, and nothing usable comes"
        return error(check, message, "see that the driver is active, and the simulation not paused")
    others = drivers_of(node, kind)
    mend = f"set {key} to one of: {', '.join(others)}" if others else "start its driver"
    if key == "ros.odometry":
        return error(
            check,
            f"the base velocity is missing: nothing publishes {topic}",
            f"{mend}, or remove {key} to estimate it from the legs",
        )
    return error(check, f"nothing publishes {topic}", mend + reach(node))


def drivers_of(node: SuiteNode, kind: str) -> list[str]:
    """The topics on which something other than a stand-in publishes this type."""
    listed = (name for name, kinds in node.get_topic_names_and_types() if kind in kinds)
    return [name for name in listed if node.count_publishers(name) and not stand_in_of(name)]


def reach(node: SuiteNode) -> str:
    """To follow the advice on a robot that is not heard."""
    return "" if node.robot.config.ros.network else f"; {NETWORK_HINT}"


def check_commands(node: SuiteNode, allows_suite: bool) -> list[Finding]:
    """Who else publishes them, and whether the driver would get ours."""
    kind, found = load_driver(node.robot.config).command_type, []
    topic = node.robot.config.ros.command.topic
    publishers = node.get_publishers_info_by_topic(topic)
    # One running suite is no rival to itself.
    suite = {info.node_name: full_name(info) for info in publishers if info.node_name in COMMANDERS}
    if rivals := rival_publishers(node, topic, [*suite.values()] if allows_suite else []):
        mend = "stop it; or if it never sends, list it in ros.command.idle_publishers"
        found.append(error("rivals", f"{', '.join(rivals)} also publishes {topic}", mend))
    listeners = node.get_subscriptions_info_by_topic(topic)
    listeners = [info for info in listeners if not info.node_name.startswith("_inverse_dynamics")]
    if node.robot.config.ros.command.idle_publishers and not (allows_suite and suite):
        traffic = traffic_on_commands(node)
        node.work_until(traffic.is_foreign, _LISTENING_TIME)
        if traffic.is_foreign():
            found.append(error("rivals", foreign_traffic(topic), "stop it"))
    if not listeners:
        mend = "load the driver's controller, or set ros.command.topic"
        found.append(error("topics", f"nothing subscribes to {topic}", mend))
    for info in listeners:
        if info.topic_type != kind:
            message = f"{full_name(info)} takes a {info.topic_type} on {topic}, not a {kind}"
            found.append(error("topics", message, "set ros.command.type"))
        elif reason := _mismatch(_OURS, info.qos_profile):
            message = f"QoS mismatch: {full_name(info)} would get no commands on {topic} ({reason})"
            found.append(error("qos", message, "make it subscribe volatile, with no deadline"))
        elif kind == standard.FLOAT_ARRAY and not info.node_name.endswith("_bridge_inboxes"):
            found += _check_controller(node, full_name(info))
    for part in node.robot.config.ros.parts:
        is_action = part.type == GRIPPER_COMMAND
        if not (
            node.count_publishers(f"{part.topic}/_action/status")
            if is_action
            else node.count_subscribers(part.topic)
        ):
            message = f"nothing takes the commands of {', '.join(part.joints)} on {part.topic}"
            found.append(error("topics", message, "start its driver, or change ros.parts"))
    return found or [fine("topics", f"{full_name(listeners[0])} takes commands on {topic}")]


def check_goals(node: SuiteNode) -> list[Finding]:
    """Whether their senders' types and QoS match."""
    form, found = goal_kind(node.robot.config), []
    for info in node.get_publishers_info_by_topic(form.topic):
        if info.topic_type != form.type:
            message = (
                f"{full_name(info)} sends a {info.topic_type} on {form.topic}, not a {form.type}"
            )
            mend = "set ros.velocity_type" if form.lapses else "send that type"
            found.append(error("topics", message, mend))
        elif not form.lapses:
            if reason := _mismatch(info.qos_profile, _OURS):
                message = f"QoS mismatch: goals from {full_name(info)} would be lost ({reason})"
                found.append(error("qos", message, f"publish {form.topic} reliable"))
    return found


def _mismatch(offered: QoSProfile, asked: QoSProfile) -> str:
    verdict, reason = qos_check_compatible(offered, asked)
    problems = [part.strip() for part in reason.split(";") if "ERROR" in part]
    return ", ".join(problems).replace("ERROR: ", "") if verdict == QoSCompatibility.ERROR else ""


def _check_controller(node: SuiteNode, controller: str) -> list[Finding]:
    """An array has no names, but a ros2_control controller tells its order in a parameter."""
    config = node.robot.config
    names = dict(zip(config.joints, Calibration(config).names, strict=True))
    ours = [names[joint] for joint in config.main_joints]
    theirs = list(getattr(_parameter(node, controller, "joints"), "string_array_value", []))
    if not theirs:
        message = f"{controller} does not tell its order of joints"
        return [warning("order", message, "compare it with ros.command.joints, or use --step")]
    if theirs != ours:
        moved = [name for name, own in zip(theirs, ours, strict=False) if name != own]
        how = f"{' and '.join(moved)} are swapped" if len(moved) == 2 else "the order differs"
        message = f"{how}: {controller} takes {', '.join(theirs)}"
        return [error("order", message, "list them so in ros.command.joints")]
    interface = getattr(_parameter(node, controller, "interface_name"), "string_value", "")
    if interface and interface != (mode := config.modes[0]):
        message = f"{controller} takes {interface} commands, not {mode}"
        return [error("topics", message, "use another controller, or set actuation.mode")]
    return []


def _parameter(node: SuiteNode, owner: str, name: str) -> Any:
    client = node.create_client(GetParameters, f"{owner}/get_parameters")
    for _ in range(3 if client.wait_for_service(1.0) else 0):
        call = client.call_async(GetParameters.Request(names=[name]))
        node.work_until(call.done, 1.0)
        if call.done():
            return next(iter(call.result().values), None)
    return None
