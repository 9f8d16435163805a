import json
import os
import signal

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import Twist, Vector3
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.recordings.writing.segments import finished_segments
from support.json_keys import with_released_keys
from support.processes import alive, descendants
from support.robots import COMMAND, LIFT, QUADRUPED, arm_file, edited, read_recordings

NODES = {"sim_policy", "inverse_dynamics", "guard", "explorer", "trainer", "mujoco_bridge"}


def figures_of(lab, suite):
    assert suite.wait(600) == 0, lab.output
    (line,) = (line for line in lab.output.splitlines() if line.startswith("{"))
    return json.loads(line)


@pytest.mark.slow
@pytest.mark.parametrize("clock", [["--sim-time"], []], ids=["own clock", "wall time"])
def test_the_demo_waits_for_a_late_trainer_and_cuts_the_error_five_times(lab, clock):
    """In wall time it needs a quiet machine: each stall spoils the episode that it falls in."""
    folder = lab.folder / "a run: 1"
    demo = lab.spawn(*COMMAND, "demo", "--duration", 1, "--run-dir", folder, "--json", *clock)
    lab.hurry_trainer(demo)
    # The recorder is switched on after the trainer.
    lab.until(lambda: any(folder.glob("bags/[!.]*")))
    lab.signal(demo, "trainer", signal.SIGSTOP)
    lab.until(lambda: "waiting for the trainer" in lab.output or demo.poll() is not None)
    assert demo.poll() is None, lab.output
    lab.signal(demo, "trainer", signal.SIGCONT)
    result = with_released_keys(["demo"], figures_of(lab, demo))
    errors = [each["error"] for each in result["episodes"] if each["model"]]
    assert min(errors) < result["direct_error"] / 5, lab.output
    assert result["falls"] == 0
    assert (folder / f"models/model_{result['model']:04}.safetensors").is_file()
    assert (folder / "report/error.png").read_bytes().startswith(b"\x89PNG")
    assert "/sim2real_demo/joint_states" in (folder / "robot.yaml").read_text()


@pytest.mark.slow
def test_a_run_resumes_rolls_back_and_leaves_readable_bags(lab):
    gate = lab.watch(String, "/sim2real/gate", latched=True)

    def accepted():
        return json.loads(gate[-1].data)["accepted"] if gate else []

    robot = arm_file(lab.folder, safety={"timeout": 5})
    options = ("--sim", "mujoco", "--gap", "arm/moderate", "--sim-time")
    clock = lab.watch(Clock, "/sim2real_sim/clock")
    exploration = lab.watch(JointTrajectory, "/sim2real/exploration")
    suite = lab.run(robot, *options)
    lab.hurry_trainer(suite)
    ledger = lab.folder / "run/models/ledger.json"
    lab.until(lambda: ledger.exists() and '"accepted": true' in ledger.read_text())
    children = descendants(suite.pid)
    assert NODES <= {word for words in children.values() for word in words}
    assert clock and any(message.points for message in exploration)
    assert lab.interrupt(suite) == 0
    assert not any(map(alive, children))

    bags = sorted((lab.folder / "run/bags").iterdir())
    topics = set()
    for bag in bags:
        with AnyReader([bag]) as reader:
            for connection, _, raw in reader.messages():
                reader.deserialize(raw, connection.msgtype)
                topics.add(connection.topic)
    commands = "/forward_effort_controller/commands"
    assert {"/joint_states", "/sim2real/desired_states", commands} <= topics

    lab.pause(1)
    gate.clear()
    suite = lab.run(robot, *options, "--no-learn")
    lab.until(accepted)
    lab.until(lambda: len(finished_segments(lab.folder / "run/bags")) > len(bags))
    while accepted():
        before = accepted()
        assert lab.call("rollback").success
        lab.until(lambda before=before: accepted() != before)
    lab.until(lambda: "rolled back on request" in ledger.read_text())
    assert "Traceback" not in lab.output


@pytest.mark.slow
def test_a_floating_robot_follows_cmd_vel_under_direct(lab, walker, walker_file):
    commands = lab.watch(JointState, "/sim2real_sim/joint_commands")
    suite = lab.run(walker_file, "--sim", "mujoco", "--sim-time", "--no-task", "--method", "direct")
    lab.until(lambda: lab.state == "running")
    velocities = lab.node.create_publisher(Twist, "/cmd_vel", 1)
    timer = lab.node.create_timer(0.05, lambda: velocities.publish(Twist(linear=Vector3(x=1.0))))
    leaning = walker.home + [0.1, 0] * 4
    lab.until(lambda: commands and np.allclose(commands[-1].position, leaning, atol=1e-3))
    timer.cancel()
    lab.until(lambda: np.allclose(commands[-1].position, walker.home, atol=1e-3))
    assert lab.state == "running" and "no velocity command for" in lab.output
    lab.until(lambda: finished_segments(lab.folder / "run/bags"))
    assert all(lab.call(name, False).success for name in ("learn", "explore"))
    assert lab.call("rollback").success
    assert lab.interrupt(suite) == 0
    (first, *_) = finished_segments(lab.folder / "run/bags").values()
    recording = max(read_recordings(first, walker), key=len)
    assert recording.qpos[-1, 3] == pytest.approx(1.0, abs=0.01)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill"])
def test_stopping_the_demo_as_it_starts_leaves_no_process(lab, number):
    demo = lab.spawn(*COMMAND, "demo", "--run-dir", lab.folder / "run")
    lab.until(lambda: len(descendants(demo.pid)) >= len(NODES))
    children = descendants(demo.pid)
    os.kill(demo.pid, number)
    demo.wait(60)
    lab.until(lambda: not any(map(alive, children)))
    assert "Traceback" not in lab.output


@pytest.mark.benchmark
def test_the_demos_quadruped_learns_to_walk_with_no_fall(lab):
    """Run it alone. On busy cores the trainer is slow, and the robot falls meanwhile."""
    stand_in = ("--sim", "mujoco", "--gap", "demo/quadruped", "--sim-time")
    suite = lab.run(QUADRUPED, *stand_in, "--compare", "--duration", 5, "--episodes", 1, "--json")
    lab.hurry_trainer(suite)
    result = figures_of(lab, suite)
    # With no model its error is 0.35 to 0.45 m/s.
    assert result["model"] and result["adapted_error"] < 0.32, lab.output
    assert result["falls"] == 0


@pytest.mark.slow
def test_a_stand_in_lifts_a_cube_that_it_tracks_through_the_nodes(lab):
    robot = edited(LIFT, lab.folder, safety={"timeout": 5})
    options = ("--sim", "mujoco", "--sim-time", "--role", "robot", "--duration", 1, "--json")
    result = figures_of(lab, lab.run(robot, *options))
    assert result["adapted_success"] == 1 and result["adapted_error"] < 0.01, lab.output
