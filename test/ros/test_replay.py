import json
import re
import time

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import stamped_start
from sim2real_inverse.recordings.writing.interrupted import whole_messages
from sim2real_inverse.run_folder.store import open_model
from support.robots import ARM, COMMAND, cli_json, write_bag

COMMANDS = "/forward_effort_controller/commands"


def test_a_replay_learns_the_delay_and_nothing_reaches_the_robots_topics(
    lab, arm, severe_recordings, tmp_path
):
    bag = write_bag(tmp_path / "a bag: 1", arm, severe_recordings[:3])
    heard = lab.watch(Float64MultiArray, COMMANDS), lab.watch(JointState, "/joint_states")
    options = ("--run-dir", lab.folder / "run", "--speed", 3)
    assert cli_json("replay", ARM, bag, *options, env=lab.environment)["models"]
    lab.pause(0.5)
    assert not any(heard) and not lab.states
    twin = open_model(lab.folder / "run", arm).twin
    assert twin.delay + twin.lag == pytest.approx(0.02, abs=0.001)


@pytest.mark.slow
def test_another_player_serves_too_and_start_is_refused(lab, arm, severe_recordings, tmp_path):
    suite = lab.spawn(*COMMAND, "replay", ARM, "--run-dir", lab.folder / "run")
    topics = {"/clock": Clock, "/joint_states": JointState, COMMANDS: Float64MultiArray}
    lab.until(lambda: "--remap" in lab.output)
    remaps = dict(re.findall(r"(\S+):=(\S+)", lab.output))
    publish = {
        name: lab.node.create_publisher(kind, remaps[name], 100).publish
        for name, kind in topics.items()
    }
    lab.until(lambda: lab.state == "shadow" and lab.status("explorer")["message"])
    lab.refuses_start("never commands")
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:2])
    for _, topic, kind, raw in whole_messages(bag / "bag_0.mcap"):
        publish[topic](raw)
        if kind == standard.JOINT_STATE:
            publish["/clock"](stamped_start(standard.stamp_of(raw)))
        else:
            time.sleep(arm.dt)
    lab.until(lambda: "model 1: learned" in lab.output)
    assert lab.interrupt(suite) == 0
    assert json.loads((lab.folder / "run/commands.json").read_text())["sent"] == 0
    model = open_model(lab.folder / "run", arm)
    # Its first fit has only two seconds of data, and has to be true to its own error bar.
    sigma = model.uncertainty.added_mass[0]
    assert sigma < 0.45 and model.twin.added_mass[0] == pytest.approx(3, abs=2.5 * sigma)
