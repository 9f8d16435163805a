"""The wire formats of trackers and of ALOHA's arms, against rosbags' own serialiser."""

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.transforms import TF_MESSAGE, FrameTree
from sim2real_inverse.robot.model import load_robot
from support.robots import LIFT, arm_file, edited, so101_file

STORE = get_typestore(Stores.ROS2_JAZZY)
for kind, field in (("Group", "float32[]"), ("Single", "float32")):
    name = f"interbotix_xs_msgs/msg/Joint{kind}Command"
    STORE.register(get_types_from_msg(f"string name\n{field} cmd", name))


def transforms(*links):
    def make(name, *fields):
        return STORE.types[name.replace("/", "/msg/")](*fields)

    def stamped(parent, child, second, shift, xyzw):
        header = make("std_msgs/Header", make("builtin_interfaces/Time", second, 0), parent)
        parts = make("geometry_msgs/Vector3", *shift), make("geometry_msgs/Quaternion", *xyzw)
        moved = make("geometry_msgs/Transform", *parts)
        return make("geometry_msgs/TransformStamped", header, child, moved)

    message = STORE.types[TF_MESSAGE]([stamped(*link) for link in links])
    return bytes(STORE.serialize_cdr(message, TF_MESSAGE))


def test_a_pose_is_found_through_static_and_moving_frames():
    tree, level, left = FrameTree(), [0, 0, 0, 1], [0, 0, 0.5**0.5, 0.5**0.5]
    tree.add(
        transforms(("map", "base", 1, [1, 0, 0], level), ("map", "/cam", 1, [0, 0, 2], left)), True
    )
    tree.add(transforms(("cam", "tag", 7, [0.5, 0, -1], level)), False)
    pose, stamp = tree.pose("tag", "base")
    assert stamp == 7 and pose == pytest.approx([-1, 0.5, 1, 0.5**0.5, 0, 0, 0.5**0.5])
    with pytest.raises(InputError, match="no way from tag to table"):
        tree.pose("tag", "table")


def test_alohas_profile_writes_each_arms_group_and_gripper(tmp_path, outside_data):
    names = "waist shoulder elbow forearm_roll wrist_angle wrist_rotate left_finger".split()
    joints = [f"{side}/{name}" for side in ("left", "right") for name in names]
    own = {"joints": joints, "model": str(outside_data / "robots/aloha/scene.xml")}
    unset = dict.fromkeys(("home", "limits", "ros", "actuation", "rate"))
    robot = load_robot(arm_file(tmp_path, driver="aloha", **own, **unset))
    config, commands, sent = robot.config, dict(zip(joints, np.arange(14) / 100, strict=True)), {}
    for part in (None, *config.ros.parts):
        own = config.only(part.joints if part else config.main_joints, part)
        driver, values = load_driver(own), np.array([commands[joint] for joint in own.joints])
        raw = driver.encode_command(0.0, values, robot.drives.gains)
        sent[own.ros.command.topic] = STORE.deserialize_cdr(raw, driver.command_type)
    arm, gripper = (sent[f"/follower_right/commands/joint_{kind}"] for kind in ("group", "single"))
    assert len(sent) == 4 and (arm.name, gripper.name) == ("arm", "gripper")
    assert arm.cmd == pytest.approx(np.arange(7, 13) / 100)
    assert gripper.cmd == pytest.approx(0.6197 + (0.13 - 0.002) / 0.035 * 1.0017, rel=1e-3)
    assert list(config.state_topics) == [f"/follower_{s}/joint_states" for s in ("left", "right")]
    assert not config.with_standard_types().ros.parts


def test_the_so101s_profile_fits_its_model(tmp_path, outside_data):
    robot = load_robot(so101_file(tmp_path, outside_data, driver="so101", ros=None, rate=None))
    assert robot.config.command_joints == robot.joints and robot.dt == 0.01
    assert robot.config.ros.command.topic == "/follower/forward_controller/commands"


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"joints": ["claw"]}, "ros.parts: unknown joint 'claw'"),
        ({"joints": ["shoulder_pan_joint"]}, "is the first joint"),
        ({"joints": ["finger_joint"] * 2}, "must name each of"),
        ({"joints": ["elbow_joint"], "type": "control_msgs/GripperCommand"}, "position mode"),
        ({"joints": ["finger_joint"], "type": "a/B"}, "unknown type 'a/B'"),
    ],
)
def test_a_part_that_makes_no_sense_is_refused(tmp_path, part, cause):
    with pytest.raises(InputError, match=cause):
        load_robot(edited(LIFT, tmp_path, ros={"parts": [part | {"topic": "/hand"}]}))
