"""A wall, a tether and a rival, through real processes."""

import json

import pytest

from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.robots import QUADRUPED, edited, leaning_arm

pytest.importorskip("rclpy", reason="needs ROS 2")

from geometry_msgs.msg import WrenchStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.run_folder.store import ModelStore

pytestmark = pytest.mark.slow

COMMANDS = "/forward_effort_controller/commands"


def test_an_arm_leans_on_a_wall_says_so_and_a_rival_is_known_by_its_traffic(lab, arm, driver):
    ModelStore(lab.folder / "run/models", arm).admit(InverseModel(1, Twin.of_source(arm)), "given")
    rival = lab.node.create_publisher(Float64MultiArray, COMMANDS, 1)
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    ros = {"command": {"topic": COMMANDS, "idle_publishers": ["observer"]}}
    driver.run_suite("--no-learn", ros=ros)
    lab.until(lambda: gate and json.loads(gate[-1].data)["accepted"])
    driver.misbehave("wall")
    lab.start()
    driver.send_goal([0.2, 0, 0, 0, 0, 0], 2)
    lab.until(lambda: lab.status("sim_policy").get("contact") == "True")
    driver.gets_commands(1000)
    # The policy's own gains give 100 / s^2 of the arm's 2 kg m^2, for 0.04 rad.
    driver.until(lambda report: 2 < report["pressed"] < 8)
    assert lab.state == "running" and lab.status("inverse_dynamics")["model_version"] == "1"
    assert "in contact" in lab.status("sim_policy")["message"]

    weight = Float64MultiArray(data=Dynamics(arm).gravity(arm.home).tolist())
    lab.node.create_timer(0.3, lambda: rival.publish(weight))
    lab.until(lambda: lab.state == "fault" and "another program is sending" in lab.reason)
    assert lab.call("clear_fault").success
    lab.refuses_start("another program is sending")


def test_a_hanging_quadruped_is_recognised_and_its_model_waits(lab, quadruped, tmp_path):
    model = InverseModel(1, Gap(payload={"mass": 3}).twin(quadruped))
    (file := tmp_path / "model").write_bytes(to_bytes(model, quadruped))
    (gap := tmp_path / "gap.yaml").write_text("tether: {share: 1}")
    robot = edited(QUADRUPED, tmp_path, safety={"timeout": 5, "max_oscillation": 100})
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    lab.run(robot, "--sim", "mujoco", "--gap", gap, "--sim-time", "--no-learn", "--model", file)
    lab.until(lambda: "not standing on its feet" in lab.status("sim_policy")["message"])
    lab.until(lambda: lab.status("inverse_dynamics")["message"])
    first = int(lab.status("inverse_dynamics")["commands_sent"])
    lab.until(lambda: int(lab.status("inverse_dynamics")["commands_sent"]) > first + 1000)
    assert lab.status("inverse_dynamics")["model_version"] == "0" and lab.state == "running"
    status = json.loads(gate[-1].data)
    assert status["candidate"] and not status["verdicts"]


def test_a_policy_observes_a_topic_of_any_type(lab, arm, tmp_path):
    ros = {"command": {"type": "sensor_msgs/JointState"}}
    file = leaning_arm(tmp_path, ros=ros, safety={"timeout": 5, "ramp_time": 0.1})
    commands = lab.watch(JointState, "/sim2real_sim/joint_commands")
    lab.run(file, "--sim", "mujoco", "--sim-time", "--no-task", "--role", "robot")
    lab.until(lambda: lab.state == "running" and commands)
    assert commands[-1].position == pytest.approx(arm.home, abs=0.02)
    push, publisher = (
        WrenchStamped(),
        lab.node.create_publisher(WrenchStamped, "/sim2real_sim/push", 1),
    )
    push.wrench.force.x, push.wrench.torque.x = 0.1, 9.0
    lab.node.create_timer(0.05, lambda: publisher.publish(push))
    lab.until(lambda: commands[-1].position[0] == pytest.approx(arm.home[0] + 0.1))
