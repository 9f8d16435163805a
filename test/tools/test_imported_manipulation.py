"""Isaac Lab's and mjlab's manipulation tasks, with the keys that their sources give them."""

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.state import StateReader
from support.robots import LIFT

ARM = "shoulder_pan shoulder_lift elbow wrist_pitch wrist_yaw wrist_roll".split()
JOINTS = [f"{name}_joint" for name in (*ARM, "finger", "right_finger")]
HOME = [0.0, 0.25, 1.65, -0.3292, -1.5708, 0.0, 0.04, 0.04]
ON_THE_ARM = {"asset_name": "robot", "joint_names": ["(shoulder|elbow|wrist).*"]}
IK = {"command_type": "pose", "use_relative_mode": True, "ik_method": "dls"}
TOOL = ON_THE_ARM | {
    "class_type": "a:DifferentialInverseKinematicsAction",
    "body_name": "tool",
    "body_offset": {"pos": [0, 0.168, 0], "rot": [1, 0, 0, 0]},
    "scale": 0.5,
    "controller": IK | {"ik_params": {"lambda_val": 0.02}},
}


def term(function, **params):
    return {"func": f"mdp:{function}", "params": params}


def frame(link, point):
    return {
        "target_frames": [{"prim_path": f"/World/envs/env_.*/A/{link}", "offset": {"pos": point}}]
    }


def isaac(terms, arm=None, **scene):
    def drive(names, stiffness):
        gains = {"stiffness": stiffness, "damping": stiffness / 20}
        return {"class_type": "a:ImplicitActuator", "joint_names_expr": names, **gains}

    drives = {"arm": drive(ON_THE_ARM["joint_names"], 2000), "hand": drive([".*finger.*"], 700)}
    start = {"joint_pos": dict(zip(JOINTS, HOME, strict=True))}
    usual = {"class_type": "a:JointPositionAction", "scale": 0.5, "use_default_offset": True}
    fingers = {"class_type": "a:BinaryJointPositionAction", "joint_names": [".*finger.*"]}
    fingers |= {"open_command_expr": {".*": 0.04}, "close_command_expr": {".*": 0.0}}
    own = {"joint_pos": term("joint_pos_rel"), "joint_vel": term("joint_vel_rel")}
    return {
        "sim": {"dt": 0.01},
        "decimation": 2,
        "scene": {"robot": {"init_state": start, "actuators": drives}, **scene},
        "actions": {"arm": arm or ON_THE_ARM | usual, "hand": ON_THE_ARM | fingers},
        "observations": {"policy": own | terms | {"actions": term("last_action")}},
    }


def observed(robot, objects):
    policy, goal = load_policy(robot), np.array([0.5, 0, 0.9, 1, 0, 0, 0])
    read, last = StateReader(robot, None, 50), policy.memory.last_action
    state = read(1, robot.home - np.eye(7)[6] / 100, np.zeros(7), goal, last, None, objects)
    return policy.ports.numbers(state, None)[0], state.pose


def lift(arm=None):
    ranges = dict.fromkeys(("pos_x", "pos_y", "pos_z", "roll", "pitch", "yaw"), [0, 0.7])
    cube = {"object": term("object_position_in_robot_root_frame")}
    reset = {"pose_range": {"x": [-0.1, 0.1], "y": [-0.25, 0.25]}, "asset_cfg": {"name": "object"}}
    return isaac(cube | {"goal": term("generated_commands", command_name="to")}, arm) | {
        "commands": {"to": {"body_name": "tool", "ranges": ranges}},
        "events": {"reset": {"params": reset}},
    }


@pytest.mark.parametrize(
    "arm",
    [
        None,
        TOOL,
        ON_THE_ARM | {"class_type": "a:RelativeJointPositionAction", "scale": 0.1, "offset": 0},
    ],
)
def test_isaac_labs_lift_with_each_kind_of_action(run_import, arm):
    flags = {"outputs": 7, "model": LIFT.with_suffix(".xml"), "quaternion": "wxyz"}
    robot = run_import(lift(arm), 33, **flags)
    policy = robot.config.policy
    assert robot.joints == JOINTS[:7] and robot.drives.kp[6] == 1400
    assert policy.reach.body == "cube" and robot.config.objects["cube"].scatter == [0.1, 0.25, 0, 0]
    assert (policy.action.relative_to, policy.action.rate) == (
        ("position", 100) if arm else (None, None)
    )
    seen, _ = observed(robot, {"cube": np.array([0.4, 0.1, 0.7, 1, 0, 0, 0])})
    assert seen[6:8] == pytest.approx([-0.01] * 2, abs=1e-4)
    assert seen[16:22] == pytest.approx([0.4, 0.1, 0.7, 0.5, 0, 0.9])
    assert load_policy(robot).act(0, robot.home, np.zeros(7)) == pytest.approx(robot.home)
    if arm is TOOL:
        assert (policy.action.tool.at.point, policy.action.tool.damping) == ([0, 0.168, 0], 0.02)
        with pytest.raises(InputError, match="--ignore ik_method"):
            run_import(lift(TOOL | {"controller": IK | {"ik_method": "trans"}}), 33, **flags)


def test_isaac_labs_cabinet(run_import):
    drawer = {"asset_cfg": {"name": "cabinet", "joint_names": ["drawer_joint"]}}
    terms = {"at": term("joint_pos_rel", **drawer), "speed": term("joint_vel_rel", **drawer)}
    env = isaac(
        terms | {"to": term("rel_ee_drawer_distance")},
        cabinet={"init_state": {"joint_pos": {"drawer_joint": 0.01}}},
        ee_frame=frame("tool", [0, 0.168, 0]),
        cabinet_frame=frame("drawer", [-0.13, 0, 0]),
    )
    robot = run_import(env, 28, outputs=7, model=LIFT.with_name("drawer.xml"))
    seen, pose = observed(robot, {"drawer_joint": np.array([0.05, 0.2])})
    assert seen[16:21] == pytest.approx([0.04, 0.2, *([0.5, 0.1, 0.65] - pose("grasp")[:3])])
    with pytest.raises(InputError, match="cabinet's drawer_joint; give a --model that has it"):
        run_import(env, 28, outputs=7, model=LIFT.with_suffix(".xml"))


def test_mjlabs_lift_has_gains_for_one_of_two_fingers(run_import, tmp_path):
    for name in ("lift.xml", "gripper_arm.xml"):
        text = LIFT.with_name(name).read_text()
        (tmp_path / name).write_text(text.replace('"grasp"', '"grasp_site"'))
    metadata = {
        "joint_names": ",".join(JOINTS),
        "default_joint_pos": ",".join(map(str, HOME)),
        "joint_stiffness": ",".join(["2000"] * 7),
        "joint_damping": ",".join(["100"] * 7),
        "action_scale": "0.5",
        "command_names": "lift_height",
        "observation_names": "joint_pos,joint_vel,ee_to_cube,cube_to_goal,actions",
    }
    robot = run_import(metadata, 29, "lift.onnx", 7, model=tmp_path / "lift.xml", policy_rate=50)
    cube = np.array([0.4, 0.1, 0.7, 1, 0, 0, 0])
    seen, pose = observed(robot, {"cube": cube})
    assert robot.joints == JOINTS[:7]
    assert seen[16:22] == pytest.approx([*(cube - pose("grasp_site"))[:3], 0.1, -0.1, 0.2])
