"""Programs rely on every name in graph.txt and parameters.yaml, so none is ever removed."""

import json
from pathlib import Path

import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from rcl_interfaces.srv import ListParameters
from rclpy.qos import DurabilityPolicy
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from support.robots import COMMAND, cli_json

HERE = Path(__file__).parent
GRAPH = set((HERE / "graph.txt").read_text().splitlines())
PARAMETERS = yaml.safe_load((HERE / "parameters.yaml").read_text())
ROBOT = HERE / "format_1/robot.yaml"


def offered(node):
    for name, _ in node.get_topic_names_and_types():
        for publisher in node.get_publishers_info_by_topic(name):
            is_latched = publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL
            yield f"topic {name} {publisher.topic_type}" + " latched" * is_latched
    for name, kinds in node.get_service_names_and_types():
        yield from (f"service {name} {kind}" for kind in kinds)


def lost_parameters(lab, node, namespace="/sim2real"):
    declared = lab.ask(f"{namespace}/{node}/list_parameters", ListParameters).result.names
    return set(PARAMETERS[node]) - set(declared)


def test_a_run_offers_every_topic_service_and_parameter(lab):
    lab.run(ROBOT, "--sim", "mujoco", "--sim-time", "--shadow")
    for node in PARAMETERS.keys() - {"bag_player"}:
        assert not lost_parameters(lab, node), node
    lab.until(lambda: GRAPH <= set(offered(lab.node)), lambda: GRAPH - set(offered(lab.node)))
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    lab.until(lambda: gate)
    assert {"accepted", "candidate", "verdicts"} <= json.loads(gate[-1].data).keys()
    assert cli_json("call", "learn", "off", env=lab.environment)["success"]


def test_a_replays_player_takes_every_parameter(lab):
    words = ("replay", ROBOT, HERE / "format_1/bags", "--speed", 0.01)
    clocks = lab.watch(Clock, "/sim2real_replay/clock")
    lab.spawn(*COMMAND, *words, "--run-dir", lab.folder / "run")
    # It has to answer while it plays, and not only while it waits for the nodes.
    lab.more(clocks, 3)
    assert not lost_parameters(lab, "bag_player", "/sim2real_replay")
