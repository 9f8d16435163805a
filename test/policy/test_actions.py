import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.state import StateReader
from sim2real_inverse.robot.model import load_robot
from support.robots import LIFT, edited, write_linear_policy

DRIVES = {
    "effort": {"mode": ["effort"] * 6 + ["position"]},
    "position": {"mode": "position", "kp": [3000] * 6 + [1500], "kd": [150] * 6 + [100]},
    "velocity": {"mode": ["velocity"] * 6 + ["position"], "kp": [0] * 6 + [1500], "kd": 1000},
}
GRIPPER = [{"joints": ["finger_joint"], "open": 0.04, "closed": 0.01}]


def acting(folder, output, action, mode="position", observations=()):
    """The lift's arm, under a network whose output is constant."""
    inputs = 1 + sum(size for _, size in observations)
    write_linear_policy(folder / "net.onnx", np.eye(inputs, 1) * output)
    terms = [{"constant": {"value": 1}}, *(term for term, _ in observations)]
    policy = {"type": "network", "file": "net.onnx", "rate": 50, "observations": terms}
    changes = {"policy": policy | {"action": action}, "actuation": DRIVES[mode], "limits": {}}
    changes["limits"] = {"effort": 120} if mode == "effort" else {}
    return load_robot(edited(LIFT, folder, **changes))


def state_of(robot, qpos, goal=None, objects=None):
    return StateReader(robot, None, 50)(0, qpos[:7], np.ones(7), goal, None, None, objects)


@pytest.mark.parametrize(("base", "moved"), [("position", 0.11), ("target", 0.02)])
def test_a_relative_action_counts_from_the_joints_or_from_the_last_target(tmp_path, base, moved):
    robot = acting(
        tmp_path, [1] * 6 + [-0.1], {"relative_to": base, "scale": 0.01, "binary": GRIPPER}
    )
    policy = load_policy(robot)
    policy.act(0.0, robot.home, np.zeros(7))
    command = policy.act(0.02, robot.home + 0.1, np.zeros(7))
    assert command == pytest.approx([*(robot.home[:6] + moved), 0.01])


def test_with_a_rate_a_step_is_added_to_the_joints_anew_between_actions(tmp_path):
    action = {"relative_to": "position", "scale": 0.01, "binary": GRIPPER, "rate": 100}
    robot = acting(tmp_path, [1] * 6 + [0], action)
    motion = Rollout(robot, load_policy(robot)).run([], 0.02)
    assert motion.command[4] == pytest.approx([*(robot.home[:6] + 0.01), 0.04])
    assert motion.command[5, :6] == pytest.approx(motion.qpos[4, :6] + 0.01)


@pytest.mark.parametrize("mode", DRIVES)
def test_the_tool_goes_to_its_target_in_every_mode(tmp_path, mode):
    turn = Rotation.from_euler("zx", [0.5, 0.2])
    action = {"tool": {"at": "grasp", "quaternion": "xyzw"}, "binary": GRIPPER}
    robot = acting(tmp_path, [0.45, 0.2, 0.8, *(2 * turn.as_quat()), 1], action, mode)
    pose = state_of(robot, Rollout(robot, load_policy(robot)).run([], 1.2).qpos[-1]).pose("grasp")
    assert pose[:3] == pytest.approx([0.45, 0.2, 0.8], abs=0.008)
    assert (Rotation.from_quat(np.roll(pose[3:], -1)) * turn.inv()).magnitude() < 0.03


def test_relative_poses_add_up_in_the_frame_of_the_targets(tmp_path):
    action = {"tool": {"at": "grasp"}, "relative_to": "target", "binary": GRIPPER}
    robot = acting(tmp_path, [0, 0.002, 0, 0, 0, 0.01, 1], action)
    policy = load_policy(robot)
    for step in range(10):
        policy.act(0.02 * step, robot.home, np.zeros(7))
    start = state_of(robot, robot.home).pose("grasp")
    wanted = [*(start[:3] + [0, 0.02, 0]), np.cos(0.05), 0, 0, np.sin(0.05)]
    assert np.abs(policy.memory.aim.target) == pytest.approx(wanted, abs=1e-3)


def test_a_policy_observes_objects_the_tool_and_a_second_finger(tmp_path):
    tip = {"name": "grasp", "point": [0, 0, -0.01]}
    terms = [
        ({"position": {"of": "cube", "origin": tip}}, 3),
        ({"position": {"of": "grasp", "frame": "cube"}}, 3),
        ({"orientation": {"of": "cube", "quaternion": "xyzw"}}, 4),
        ({"goal_position": {"origin": "cube"}}, 3),
        ({"joint_position": {"joints": ["right_finger_joint"]}}, 1),
        ({"joint_velocity": {"joints": ["right_finger_joint"]}}, 1),
    ]
    robot, half = acting(tmp_path, [0] * 7, {}, observations=terms), -np.sqrt(0.5)
    qpos = np.append(robot.home[:6], 0.015)
    cube = state_of(robot, qpos).pose("grasp")[:3] + [0.1, 0, 0]
    goal, objects = np.r_[cube + [0, 0, 0.3], 1, 0, 0, 0], {"cube": np.r_[cube, half, 0, 0, half]}
    seen, _ = load_policy(robot).ports.numbers(state_of(robot, qpos, goal, objects), None)
    wanted = [1, 0.1, 0, 0.01, 0, 0.1, 0, 0, 0, -half, -half, 0, 0, 0.3, -0.025, 1]
    assert seen == pytest.approx(wanted, abs=2e-3)


@pytest.mark.parametrize(
    ("mode", "action", "cause"),
    [
        ("effort", {"relative_to": "position"}, "needs position mode, or a tool"),
        ("effort", {"tool": {"at": "grasp"}}, "its joints need one mode"),
        ("position", {"tool": {"at": "cube"}}, "the joints do not move cube"),
        ("position", {"tool": {"at": "grip"}}, "unknown site or body 'grip'"),
        ("position", {"joints": ["finger_joint"], "binary": GRIPPER}, "both joints and binary"),
    ],
)
def test_an_action_that_makes_no_sense_is_refused(tmp_path, mode, action, cause):
    with pytest.raises(InputError, match=cause):
        load_policy(acting(tmp_path, [0] * 7, action, mode))
