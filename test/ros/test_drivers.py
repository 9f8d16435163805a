"""Each profile, against a stand-in that behaves as that driver's source says."""

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_srvs.srv import Trigger

from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.schema.profiles import shipped_profiles
from support.live import StandIn
from support.robots import ARM, arm_file, cli

pytestmark = pytest.mark.slow

SAFETY = {"stop_service": "/driver/stop", "timeout": 3}
SERVO = {"mode": "position", "kp": 2000, "kd": 60}
POSITIONS = {"mode": "position", "commands": "/forward_position_controller/commands"}
SIMULATED = {"commands": "/effort_controller/commands", "simulated_time": True}
STAND_INS = {
    "trajectory_controller": {
        "mode": "position",
        "takes": "trajectory",
        "commands": "/joint_trajectory_controller/joint_trajectory",
    },
    "isaac_sim": {
        "mode": "position",
        "takes": "state",
        "states": "/isaac_joint_states",
        "commands": "/isaac_joint_commands",
        "wraps": True,
        "simulated_time": True,
    },
    "topic_based": {
        "takes": "state",
        "states": "/robot_joint_states",
        "commands": "/robot_joint_commands",
    },
    "ur_effort": {"adds_gravity": True, "currents": True},
    "ur_position": POSITIONS | {"rate": 125, "currents": True},
    "franka": {
        "adds_gravity": True,
        "rate": 1000,
        "max_torque_rate": 1000,
        "states": "/franka/joint_states",
        "slow_copy": "/joint_states",
    },
    "gz_ros2_control": SIMULATED,
}


def test_every_profile_has_a_stand_in():
    profiles = {name: yaml.safe_load(file.read_text()) for name, file in shipped_profiles().items()}
    # test_controller_switch.py drives `forward_effort`, and the test of units `forward_position`.
    others = {"forward_effort", "forward_position", "mujoco_ros2_control", "unitree_go2"}
    # These are in test_parts.py, here and under recordings.
    others |= {"aloha", "so101"}
    others |= {f"unitree_{robot}" for robot in ("g1", "h1", "h1_2", "go2w", "b2", "b2w")}
    assert {*STAND_INS, *others} == set(profiles)
    del profiles["gz_ros2_control"]["safety"]["holds_itself"]
    assert profiles["mujoco_ros2_control"] == profiles["gz_ros2_control"]


def arm_named_as_a_ur(folder, arm):
    text, joints = ARM.with_suffix(".xml").read_text(), arm.joints[:3]
    for number, name in enumerate(arm.joints[3:], 1):
        joints.append(f"wrist_{number}_joint")
        text = text.replace(name, joints[-1])
    (folder / "ur.xml").write_text(text)
    return {"model": "ur.xml", "joints": joints}


@pytest.mark.parametrize("profile", STAND_INS)
def test_a_profile_drives_its_robot_to_a_goal_and_stops_it(lab, arm, profile):
    settings = STAND_INS[profile]
    actuation = SERVO if settings.get("mode") == "position" else {"mode": "effort"}
    names = arm_named_as_a_ur(lab.folder, arm) if profile.startswith("ur") else {}
    file = arm_file(
        lab.folder, driver=profile, actuation=actuation, safety=SAFETY, ros=None, **names
    )
    lab.run(file, "--role", "robot")
    driver = StandIn(lab, load_robot(file), **settings)
    lab.start()
    driver.reach()
    assert lab.call("stop").success
    driver.until(lambda report: report["stops"])
    assert not driver.report["refused"] and not lab.reason


def test_signs_offsets_units_and_namespaces_are_undone_and_bags_hold_the_models_own(lab, arm):
    names = ["left_" + name for name in arm.joints]
    joints = {own: {"name": name} for own, name in zip(arm.joints, names, strict=True)}
    joints["elbow_joint"] |= {"sign": -1, "offset": 0.5}
    ros = {"namespace": "left", "unit": "deg", "joints": joints}
    file = arm_file(lab.folder, driver="forward_position", actuation=SERVO, safety=SAFETY, ros=ros)
    suite = lab.run(file, "--namespace", "left")
    driver = StandIn(
        lab,
        arm,
        names=names,
        mode="position",
        states="/left/joint_states",
        commands="/left/forward_position_controller/commands",
        scale=np.degrees([1, 1, -1, 1, 1, 1]).tolist(),
        offset=np.degrees([0, 0, 0.5, 0, 0, 0]).tolist(),
    )
    start = ("call", "start", "--namespace", "left")
    lab.until(lambda: cli(*start, env=lab.environment).returncode == 0)
    target = driver.send_goal(np.full(6, 0.2), 2, "/left/joint_trajectory")
    driver.until(lambda report: np.allclose(report["position"], target, atol=0.01))
    assert "left/sim2real: guard" in lab.reporters
    assert not lab.node.create_client(Trigger, "/sim2real/start").service_is_ready()
    assert lab.interrupt(suite) == 0
    last = load_logs([lab.folder / "run"], load_robot(file)).recordings[-1]
    assert np.allclose([last.qpos[-1], last.command[-1]], target, atol=0.05)


def test_the_model_can_come_from_robot_description(lab, arm, outside_data):
    urdf = outside_data / "robots/ur10/ur10_robot.urdf"
    joints = [f"{name}_joint" for name in ("shoulder_pan", "shoulder_lift", "elbow")]
    changes = {"joints": joints, "home": [0, -1, 1], "limits": None, "safety": SAFETY}
    robot = load_robot(arm_file(lab.folder, model=str(urdf), **changes))
    StandIn(lab, arm, description=urdf.read_text())
    lab.run(arm_file(lab.folder, model="/robot_description", **changes), "--role", "robot")
    lab.until(lambda: lab.state == "idle")
    kept = load_robot(lab.folder / "run/robot.yaml")
    assert np.array_equal(kept.model.body_mass, robot.model.body_mass)
