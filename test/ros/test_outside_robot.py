import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

pytest.importorskip("rclpy", reason="needs ROS 2")

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.recordings.writing.segments import finished_segments
from support.robots import ARM, arm_file, read_recordings

COMMANDS = "/forward_effort_controller/commands"


def recorded_commands(lab, arm):
    segments = finished_segments(lab.folder / "run/bags").values()
    return np.concatenate([r.command for path in segments for r in read_recordings(path, arm)])


def command_messages(lab):
    with AnyReader(list(finished_segments(lab.folder / "run/bags").values())) as reader:
        wanted = [connection for connection in reader.connections if connection.topic == COMMANDS]
        return [reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages(wanted)]


def test_it_waits_for_start_follows_a_goal_and_stops_the_driver(lab, arm, driver):
    suite = driver.run_suite()
    commands = lab.watch(Float64MultiArray, COMMANDS)
    plans = lab.watch(JointTrajectory, "/sim2real/desired_states")
    lab.more(plans, 20)
    lab.until(lambda: lab.state == "idle" and lab.status("explorer")["message"])
    assert not commands
    assert plans[-1].joint_names == arm.joints
    assert np.allclose(plans[-1].points[0].positions, arm.home, atol=1e-3)

    lab.start()
    assert [message.data for message in lab.states] == ["idle", "ramp", "running"]
    driver.reach()
    figures = {"command_rate", "latency_median_ms", "missed_ticks", "model_version", "novelty"}
    assert figures | {"largest_correction"} <= lab.status("inverse_dynamics").keys()

    assert lab.call("stop").success
    lab.until(lambda: lab.state == "idle")
    driver.gets_no_commands()
    assert driver.report["braked"]
    assert lab.interrupt(suite) == 0
    driver.check_commands()

    seen = {tuple(message.data) for message in commands}
    assert len(seen & set(map(tuple, recorded_commands(lab, arm)))) > 0.8 * len(seen)
    tally = json.loads((lab.folder / "run/commands.json").read_text())
    assert tally["sent"] >= driver.report["commands"]
    assert tally["recorded"] == len(command_messages(lab)) > 0.95 * tally["sent"]


@pytest.mark.slow
def test_a_goal_that_jumps_is_followed_within_the_rate_of_change(lab, driver):
    suite = driver.run_suite("--no-learn")
    lab.until(lambda: lab.status("explorer")["message"])
    lab.start()
    target = driver.send_goal([0.25, 0, 0, 0, 0, 0], 0.002)
    driver.until(lambda report: np.allclose(report["position"], target, atol=0.01))
    assert lab.interrupt(suite) == 0
    torques = np.array([message.data[0] for message in command_messages(lab)])
    steps = np.abs(np.diff(torques)) / (driver.RATE_OF_CHANGE * 0.002)
    # Where the guard covers for a stall, a command may be missing from the bag.
    assert np.isclose(steps, 1).sum() >= 3 and steps.max() < 3.1


def test_ctrl_c_brakes_a_moving_arm_and_stops_the_driver(lab, driver):
    suite = driver.run_suite("--role", "robot")
    lab.start()
    driver.get_moving()
    assert lab.interrupt(suite) == 0
    report = driver.report
    assert report["braked"] and report["speed_when_stopped"] < 0.05
    assert "fault" not in [message.data for message in lab.states]


@pytest.mark.slow
def test_a_stop_that_the_driver_refuses_is_a_fault_that_goes_on_holding(lab, driver):
    driver.run_suite("--role", "robot")
    lab.start()
    driver.misbehave("refuses to stop")
    assert lab.call("stop").success
    lab.until(lambda: lab.state == "fault" and "cannot stop the driver" in lab.reason)
    driver.comes_to_rest()
    driver.misbehave("")


@pytest.mark.slow
def test_shadow_shows_and_records_but_commands_nothing(lab, arm, driver):
    suite = driver.run_suite("--shadow")
    shown = lab.watch(JointState, "/sim2real/shadow_commands")
    lab.more(shown, 50)
    assert lab.state == "shadow" and abs(shown[-1].effort[1]) > 5
    assert driver.report["commands"] == 0

    theirs = Float64MultiArray(data=list(shown[-1].effort))
    publisher = lab.node.create_publisher(Float64MultiArray, COMMANDS, 1)
    timer = lab.node.create_timer(0.01, lambda: publisher.publish(theirs))
    driver.gets_commands(10)
    lab.refuses_start(f"/observer also publishes {COMMANDS}")
    before = len(finished_segments(lab.folder / "run/bags"))
    lab.until(lambda: len(finished_segments(lab.folder / "run/bags")) > before + 1)
    timer.cancel()
    assert lab.interrupt(suite) == 0
    assert driver.report["stops"] == 0
    newest = list(finished_segments(lab.folder / "run/bags").values())[before + 1]
    assert read_recordings(newest, arm)[0].command[0].tolist() == list(theirs.data)


def test_start_says_why_it_refuses(lab, driver):
    driver.misbehave("silent")
    suite = driver.run_suite("--no-learn")
    lab.refuses_start("no joint states on /joint_states; if its driver is on another machine")
    driver.misbehave("half the joints")
    lab.refuses_start("gives no position for shoulder_pan_joint")
    driver.misbehave("upside down")
    lab.until(lambda: "gravity" in lab.status("inverse_dynamics")["message"])
    lab.refuses_start("gravity points the wrong way")
    lab.signal(suite, "guard", signal.SIGSTOP)
    lab.pause(1.0)
    driver.misbehave("")
    lab.refuses_start("the guard is not running")
    assert driver.report["commands"] == 0


def test_start_refuses_when_the_stop_service_is_absent(lab):
    lab.run(arm_file(lab.folder, safety={"stop_service": "/gone"}), "--role", "robot")
    lab.refuses_start("no Trigger service at /gone")


@pytest.mark.slow
def test_a_full_disk_budget_stops_the_recording_and_nothing_else(lab, driver):
    driver.run_suite(learning={"disk_budget": 0.001, "segment_time": 0.5})
    lab.start()
    lab.until(lambda: "disk_budget" in lab.status("explorer")["message"])
    lab.until(lambda: int(lab.status("explorer")["commands_lost"]) > 500)
    assert lab.state == "running" and len(finished_segments(lab.folder / "run/bags")) == 1


def test_a_core_that_the_machine_lacks_is_named(lab):
    robot = arm_file(lab.folder, safety={"stop_service": "none"}, realtime={"cpus": [999]})
    assert lab.run(robot, "--role", "robot").wait(120) == 2
    assert "cannot apply realtime.cpus [999]" in lab.output


@pytest.mark.slow
def test_a_port_that_a_dead_process_left_half_made_holds_no_node_up(lab):
    first = 7411 + 250 * int(lab.environment["ROS_DOMAIN_ID"])
    for port in (Path(f"/dev/shm/fastrtps_port{first + 2 * index}") for index in range(1, 8)):
        if not port.exists():
            port.touch()
            os.utime(port, (0, 0))
    lab.run(ARM, "--sim", "mujoco", "--sim-time", "--no-learn")
    lab.until(lambda: lab.state == "running" and lab.status("trainer")["message"])
