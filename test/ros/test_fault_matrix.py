"""Each fault in docs/safety.md, on real processes, against a robot that holds its last torque."""

import csv
import json
import signal
import sys
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_msgs.msg import Float64MultiArray, String

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.recordings.writing.interrupted import whole_messages

pytestmark = pytest.mark.slow

BLOWS = pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "freeze"])


def moving(lab, driver, *options, **changes):
    suite = driver.run_suite(*options or ("--role", "robot"), **changes)
    lab.start()
    driver.get_moving()
    return suite


def check_fault(lab, driver, reason, number=1):
    lab.until(lambda: lab.state == "fault" and reason in lab.reason)
    driver.until(lambda report: report["stops"])
    record = lab.folder / f"run/faults/fault_{number:04}"
    lab.until((record / "fault.json").exists)
    assert reason in json.loads((record / "fault.json").read_text())["reason"]
    with (record / "ticks.csv").open() as table:
        assert any(float(row["command/elbow_joint"]) for row in csv.DictReader(table))
    driver.check_commands()


def check_clears(lab, driver):
    assert lab.call("clear_fault").success
    lab.until(lambda: lab.state == "idle")
    driver.gets_no_commands()
    driver.until(lambda report: report["braked"])


@pytest.mark.parametrize(
    "quirks",
    [
        ["", "two publishers", "wrapped angles", "backward stamps", "reset clock", "1 kHz"],
        ["zero stamps", "one stamp", "nan velocity", "no velocity"],
        ["100 Hz"],
    ],
    ids=["joints and stamps", "absent fields", "slow"],
)
def test_control_goes_on_through_awkward_inputs(lab, driver, quirks):
    driver.run_suite("--role", "robot")
    driver.misbehave(quirks[0])
    lab.start()
    for turn, quirk in enumerate(quirks):
        driver.misbehave(quirk)
        driver.reach((-1) ** turn * np.array([0.2, -0.1, 0.1, 0.1, -0.2, 0.2]))
        assert [message.data for message in lab.states] == ["idle", "ramp", "running"], quirk
        assert ("estimating" in lab.output) == quirk.endswith("velocity")
    driver.check_commands()


def test_a_velocity_of_zeros_is_estimated_by_the_controller_and_by_its_guard(lab, driver):
    driver.misbehave("zero velocity")
    suite = moving(lab, driver)
    driver.reach()
    assert lab.state == "running" and "are false" in lab.output
    driver.get_moving()
    lab.signal(suite, "inverse_dynamics", signal.SIGKILL)
    driver.comes_to_rest()
    driver.check_commands()


def test_a_paused_clock_is_waited_out(lab, driver):
    moving(lab, driver, safety={"timeout": 1})
    driver.misbehave("on the clock")
    driver.misbehave("paused clock")
    driver.gets_no_commands()
    lab.pause(1.0)
    driver.misbehave("on the clock")
    driver.gets_commands()
    assert lab.state == "running"
    driver.check_commands()


def test_without_a_usable_state_gravity_is_bridged_until_the_driver_stops(lab, driver):
    reasons = {
        "silent": "no new joint states",
        "half the joints": "no position for shoulder_pan_joint",
        "repeats itself": "no new joint states",
        "nan position": "no position for elbow_joint",
    }
    suite = driver.run_suite("--role", "robot", safety={"timeout": 1})
    for number, (quirk, reason) in enumerate(reasons.items(), 1):
        lab.start()
        driver.get_moving()
        driver.misbehave(quirk)
        check_fault(lab, driver, reason, number)
        driver.gets_no_commands()
        assert driver.report["braked"], quirk
        if number == 1:
            # A short stall makes the guard cover, which must not leave the brakes off.
            lab.signal(suite, "inverse_dynamics", signal.SIGSTOP)
            time.sleep(0.015)
            lab.signal(suite, "inverse_dynamics", signal.SIGCONT)
            driver.gets_no_commands()
            assert driver.report["braked"]
        driver.misbehave("")
        driver.comes_to_rest()
        assert lab.state == "fault"
        assert lab.call("clear_fault").success


def test_a_rival_publisher_is_a_fault(lab, driver):
    moving(lab, driver)
    lab.node.create_publisher(Float64MultiArray, "/forward_effort_controller/commands", 1)
    check_fault(lab, driver, "also publishes")


def test_oscillation_trips_and_drops_the_model_on_probation(lab, arm, driver):
    file = lab.folder / "candidate.safetensors"
    file.write_bytes(to_bytes(InverseModel(1, Twin.of_source(arm)), arm))
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    driver.misbehave("shakes")
    driver.run_suite("--no-learn", "--model", file)
    lab.until(lambda: gate and json.loads(gate[-1].data)["candidate"])
    lab.until(lambda: lab.call("start").success or lab.pause(0.3))
    check_fault(lab, driver, "wrist_roll_joint oscillates")
    lab.until(lambda: json.loads(gate[-1].data)["verdicts"])
    (verdict,) = json.loads(gate[-1].data)["verdicts"]
    assert not verdict["accepted"] and "oscillates" in verdict["reason"]


def test_estop_latches_and_keeps_holding_until_cleared(lab, driver):
    suite = moving(lab, driver)
    assert lab.call("estop").success
    check_fault(lab, driver, "estop")
    driver.comes_to_rest()
    lab.refuses_start("clear_fault")
    assert lab.call("stop").message == "fault"
    check_clears(lab, driver)
    lab.start()
    assert lab.call("estop").success
    assert lab.interrupt(suite) == 3 and "ended in a fault" in lab.output


@BLOWS
def test_the_guard_holds_the_arm_when_the_controller_is_lost(lab, driver, blow):
    suite = moving(lab, driver)
    lab.signal(suite, "inverse_dynamics", blow)
    check_fault(lab, driver, "inverse_dynamics was silent")
    driver.comes_to_rest()
    assert suite.poll() is None
    if blow == signal.SIGSTOP:
        lab.signal(suite, "inverse_dynamics", signal.SIGCONT)
        lab.until(lambda: lab.status("inverse_dynamics").get("state") == "fault")
        driver.comes_to_rest()
    check_clears(lab, driver)
    if blow == signal.SIGSTOP:
        lab.start()
    driver.check_commands()


def test_a_short_freeze_is_covered_and_is_no_fault_even_if_the_clock_is_reset_in_it(lab, driver):
    suite = moving(lab, driver, safety={"guard_latch_time": 60})
    lab.signal(suite, "inverse_dynamics", signal.SIGSTOP)
    driver.gets_commands(100)
    lab.signal(suite, "inverse_dynamics", signal.SIGCONT)
    driver.reach()
    assert [message.data for message in lab.states] == ["idle", "ramp", "running"]

    driver.get_moving()
    lab.signal(suite, "inverse_dynamics", signal.SIGSTOP)
    driver.gets_commands(100)
    driver.misbehave("reset clock")
    driver.gets_commands(1000)
    lab.signal(suite, "inverse_dynamics", signal.SIGCONT)
    driver.reach()
    assert lab.state == "running"
    assert driver.report["most_unanswered"] < 500
    driver.check_commands()


def test_a_new_controller_inherits_the_fault_from_the_guard(lab, driver):
    suite = moving(lab, driver)
    lab.signal(suite, "inverse_dynamics", signal.SIGKILL)
    lab.until(lambda: lab.state == "fault")
    run = lab.folder / "run"
    parameters = ("-p", f"robot:={run / 'robot.yaml'}", "-p", f"run_dir:={run}")
    lab.spawn(
        sys.executable, "-m", "sim2real_inverse.ros", "inverse_dynamics", "--ros-args", *parameters
    )
    lab.until(lambda: lab.status("inverse_dynamics").get("state") == "fault")
    lab.signal(suite, "guard", signal.SIGKILL)
    driver.comes_to_rest()
    driver.check_commands()


@pytest.mark.parametrize(
    ("node", "reason", "blow"),
    [
        ("sim_policy", "no usable plan", signal.SIGKILL),
        ("guard", "the guard was silent", signal.SIGSTOP),
    ],
)
def test_the_controller_holds_the_arm_when_it_loses_a_partner(lab, driver, node, reason, blow):
    suite = moving(lab, driver)
    lab.signal(suite, node, blow)
    check_fault(lab, driver, reason)
    driver.comes_to_rest()
    assert suite.poll() is None
    check_clears(lab, driver)


def test_control_goes_on_when_the_learners_are_lost_and_what_was_flushed_is_kept(lab, driver):
    suite = driver.run_suite("--explore", learning={"segment_time": 600})
    lab.start()
    lab.until(lambda: all(lab.status(node)["message"] for node in ("explorer", "trainer", "guard")))
    lab.until(lambda: int(lab.status("explorer")["commands_recorded"]) > 1500)
    recorded = int(lab.status("explorer")["commands_recorded"])
    lab.signal(suite, "explorer", signal.SIGSTOP)
    lab.signal(suite, "trainer", signal.SIGKILL)
    driver.reach()
    lab.until(lambda: "the explorer and the trainer" in lab.status("guard")["message"])
    assert lab.state == "running"
    driver.check_commands()

    lab.signal(suite, "explorer", signal.SIGKILL)
    files = (lab.folder / "run/bags").glob("*/*.mcap")
    topics = [topic for file in files for _, topic, _, _ in whole_messages(file)]
    assert topics.count("/forward_effort_controller/commands") > recorded - 500


@BLOWS
def test_losing_the_driver_itself_is_a_fault(lab, driver, blow):
    moving(lab, driver, safety={"timeout": 1})
    commands = lab.watch(Float64MultiArray, "/forward_effort_controller/commands")
    driver.process.send_signal(blow)
    try:
        lab.until(lambda: lab.state == "fault" and "cannot stop the driver" in lab.output)
        lab.more(commands, 10)
        assert all(abs(value) <= 120 for message in commands for value in message.data)
    finally:
        driver.process.kill()
