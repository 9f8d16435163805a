import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.standard import decode_float_array
from sim2real_inverse.policy.goal_bounds import VelocityBounds
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.tools.importers.motor_order import motor_order
from sim2real_inverse.tools.importers.request import Found
from support.robots import cli

JOINTS = [f"{leg}_{part}" for leg in "abcd" for part in ("hip", "knee")]
BY_DEPTH = JOINTS[::2] + JOINTS[1::2]
HOME = [0.5] * 4 + [-1.0] * 4
MDP = "isaaclab.envs.mdp.observations"
ENV = f"""
sim: {{dt: 0.005}}
decimation: 4
trap: !!python/object/apply:os.mkdir [TRAP]
scene:
  robot:
    init_state: {{joint_pos: {{.*_hip: 0.5, .*_knee: -1.0}}}}
    actuators:
      legs:
        class_type: isaaclab.actuators:DCMotor
        joint_names_expr: [.*]
        stiffness: {{.*_hip: 40, .*_knee: 50}}
        damping: 0.5
        effort_limit: 30
        armature: 0.02
observations:
  policy:
    history_length: 2
    flatten_history_dim: true
    gyro: {{func: "{MDP}:base_ang_vel", scale: 0.2, clip: !!python/tuple [-5, 6]}}
    height_scan: null
    wanted: {{func: "{MDP}:generated_commands", params: {{command_name: go}}}}
    knees: {{func: "{MDP}:joint_pos_rel", params: {{asset_cfg: {{joint_names: [.*_knee]}}}}}}
actions:
  legs:
    class_type: isaaclab.envs.mdp.actions:JointPositionAction
    asset_name: robot
    joint_names: [.*]
    scale: {{.*_hip: 0.25}}
    offset: 0.0
    use_default_offset: true
commands:
  go: {{ranges: {{lin_vel_x: !!python/tuple [-1, 1], lin_vel_y: [0, 0.3], ang_vel_z: [0, 0.7]}}}}
"""
DESCRIPTORS = {
    "actions": [
        {
            "full_path": "isaaclab.JointPositionAction",
            "joint_names": BY_DEPTH,
            "scale": 0.5,
            "offset": HOME,
        }
    ],
    "articulations": {
        "robot": {
            "joint_names": BY_DEPTH,
            "default_joint_pos": HOME,
            "default_joint_stiffness": [0.0] * 8,
            "default_joint_damping": [0.0] * 8,
        }
    },
    "observations": {
        "policy": [
            {"name": name, "full_path": f"{MDP}.{name}", "shape": [size], "overloads": {}}
            for name, size in (("generated_commands", 3), ("height_scan", 17))
        ]
    },
    "scene": {"dt": 0.02},
}


def test_isaac_labs_env_needs_the_joint_order_and_its_tags_are_never_run(run_import, tmp_path):
    with pytest.raises(InputError, match="give --descriptors .* or --joints"):
        run_import(ENV, 20)
    with pytest.raises(InputError, match="give --policy"):
        run_import(ENV, 20, joints=BY_DEPTH, policy=None)
    assert not (tmp_path / "robot.yaml").exists()
    (tmp_path / "IO_descriptors.yaml").write_text(yaml.safe_dump(DESCRIPTORS))
    robot = run_import(ENV, 20)
    policy = robot.config.policy
    assert (robot.joints, robot.home.tolist(), policy.rate) == (BY_DEPTH, HOME, 50)
    assert robot.drives.kp.tolist() == [40] * 4 + [50] * 4 and set(robot.drives.effort) == {30}
    assert set(robot.model.dof_armature[6:]) == {0.02}
    assert policy.action.scale == [0.25] * 4 + [1] * 4
    assert (policy.history.order, policy.history.layout) == ("oldest_first", "by_term")
    assert policy.observations[0].clip == [-5, 6] and policy.observations[2].joints == JOINTS[1::2]
    assert not (tmp_path / "trap").exists()


def test_descriptors_name_each_flag_that_they_need(run_import, tmp_path):
    (tmp_path / "floor.py").write_text("def flat(state, memory): return [0.0] * 17")
    flags = {}
    for reason, more in (
        (
            "cannot be measured; give --term height_scan=",
            {"terms": {"height_scan": f"{tmp_path}/floor.py:flat"}},
        ),
        ("give --kp", {"kp": [40.0]}),
        ("give --kd", {"kd": [0.5]}),
    ):
        with pytest.raises(InputError, match=reason):
            run_import(DESCRIPTORS, 20, **flags)
        flags |= more
    policy = run_import(DESCRIPTORS, 20, **flags).config.policy
    assert [term.name for term in policy.observations] == ["velocity_command", "python"]


def test_unitree_rl_lab_keeps_its_gains_in_the_sdks_order(run_import):
    deploy = {
        "joint_ids_map": [0, 2, 4, 6, 1, 3, 5, 7],
        "step_dt": 0.02,
        "stiffness": [40, 50] * 4,
        "damping": [1] * 8,
        "default_joint_pos": HOME,
        "actions": {"JointPositionAction": {"scale": [0.25] * 8, "offset": HOME, "clip": None}},
        "observations": {
            "velocity_commands": {"scale": [1, 1, 1], "history_length": 3},
            "gait_phase": {"params": {"period": 0.6}, "history_length": 1},
        },
    }
    with pytest.raises(InputError, match="SDK; give --joints"):
        run_import(deploy, 11)
    robot = run_import(deploy, 11, joints=JOINTS)
    assert robot.joints == BY_DEPTH and robot.config.ros.command.joints == JOINTS
    assert robot.drives.kp.tolist() == [40] * 4 + [50] * 4
    assert robot.config.policy.observations[1].period == 0.6


@pytest.mark.parametrize("scales", ["1.0;2.0;3.0,0.050,1.000", "[1.0, 2.0, 3.0],0.050,1.000"])
def test_mjlab_is_read_from_its_onnx_and_needs_the_rate(run_import, scales):
    metadata = {
        "joint_names": ",".join(JOINTS),
        "joint_stiffness": ",".join(["40.000"] * 8),
        "joint_damping": ",".join(["1.000"] * 8),
        "default_joint_pos": ",".join(["0.500,-1.000"] * 4),
        "command_names": "twist",
        "observation_names": "base_ang_vel,joint_pos,command",
        "observation_terms_scale": scales,
        "observation_terms_clip": "-inf;inf,-1.000;2.000,-inf;inf",
        "observation_terms_sensor_site": "imu,,",
        "action_scale": "0.25",
    }
    with pytest.raises(InputError, match="give --policy-rate"):
        run_import(metadata, 14, "policy.onnx", policy=None)
    policy = run_import(metadata, 14, "policy.onnx", policy=None, policy_rate=50).config.policy
    gyro, position, command = policy.observations
    assert (gyro.scale, gyro.clip, policy.base_site) == ([1, 2, 3], None, "imu")
    assert (position.offset, position.clip, command.name) == (None, [-1, 2], "velocity_command")


def test_rl_sar_reads_the_base_file_and_the_direction_of_history(run_import, tmp_path):
    keys = {
        "model_name": "absent.pt",
        "num_of_dofs": 8,
        "observations": ["commands"],
        "observations_history": [4, 2, 0],
        "observations_history_priority": "term",
        "commands_scale": [2, 2, 0.25],
        "clip_obs": 100,
        "rl_kp": [40] * 8,
        "rl_kd": [1] * 8,
        "action_scale": [0.25] * 8,
        "default_dof_pos": HOME,
        "joint_mapping": [0, 2, 4, 6, 1, 3, 5, 7],
    }
    with pytest.raises(InputError, match="no base.yaml is above it; give --joints"):
        run_import({"walker/own": keys}, 9, "own/config.yaml")
    base = {"dt": 0.005, "decimation": 4, "joint_names": JOINTS, "joint_mapping": [*range(8)]}
    (tmp_path / "base.yaml").write_text(yaml.safe_dump({"walker": base}))
    robot = run_import({"walker/own": keys}, 9, "own/config.yaml")
    history = robot.config.policy.history
    assert robot.joints == BY_DEPTH
    assert (history.order, history.layout, history.stride) == ("oldest_first", "by_term", 2)
    with pytest.raises(InputError, match="lacks the key 'rl_kp'"):
        run_import({"walker/own": {k: v for k, v in keys.items() if k != "rl_kp"}}, 9, "own/c.yaml")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("name: mine", "no known format"),
        ("- 1", "not a mapping"),
        ("sim: {}\ndecimation: 2", "direct environment"),
        (
            ENV.replace("JointPositionAction", "EMAJointPositionToLimitsAction"),
            "need a Python policy",
        ),
        (ENV.replace("joint_names: [.*]", "joint_names: ['(']"), "not as Isaac Lab writes it"),
    ],
    ids=["foreign", "list", "direct", "relative", "pattern"],
)
def test_what_cannot_be_imported_gets_one_line(run_import, content, reason):
    with pytest.raises(InputError, match=reason):
        run_import(content, 20)


@pytest.mark.parametrize(
    ("name", "distance"),
    [("go2", 2.1), ("g1", 2.2), ("go2w", 2.2), ("g1_29dof", 2.3), ("go1", 2.45)],
)
def test_outside_legged_policies_walk_as_their_authors_do(imported, name, distance):
    result = imported(name)
    assert result["rollout"]["distance"] == pytest.approx(distance, abs=0.05)
    assert not result["warnings"]
    assert any("runs code" in note for note in result["notes"]) == (name in ("go2", "g1", "go2w"))


def test_the_ur10_reaches_its_goal_with_a_warning_about_its_speed(imported):
    result = imported("ur10")
    assert result["rollout"]["goal_distance"] < 0.01
    assert "limits.velocity" in result["warnings"][0]


def test_an_existing_robot_file_is_kept(tmp_path, walker_file):
    out = tmp_path / "mine.yaml"
    out.write_text("mine")
    result = cli("import", walker_file, "--model", walker_file.with_suffix(".xml"), "--out", out)
    assert (result.returncode, out.read_text()) == (2, "mine") and "--force" in result.stderr


GYM = {
    "control_dt": 0.02,
    "policy_path": "absent.onnx",
    "kps": [40] * 8,
    "kds": [1] * 8,
    "default_angles": [0.5, -1.0] * 4,
    "num_actions": 8,
    "num_obs": 33,
    "cmd_scale": [1, 1, 1],
    **dict.fromkeys(("ang_vel_scale", "dof_pos_scale", "dof_vel_scale", "action_scale"), 1),
}


def test_a_deploy_files_motor_order_and_command_range_are_in_force(run_import):
    deploy = GYM | {"leg_joint2motor_idx": [2, 3, 4, 5, 6, 7, 0, 1], "max_cmd": [0.8, 0.5, 1.5]}
    robot = run_import(deploy, 33)
    sent = decode_float_array(
        load_driver(robot.config).encode_command(0.0, np.arange(8.0), robot.drives.gains)
    )
    assert sent.tolist() == [6, 7, 0, 1, 2, 3, 4, 5]
    assert VelocityBounds(robot).within(np.array([2.0, -2.0, 1.0]), print).tolist() == [
        0.8,
        -0.5,
        1.0,
    ]


@pytest.mark.parametrize(
    ("motors", "reason"),
    [
        ([0, 1, 2, 3, 4, 5, 6, 6], "d_hip and d_knee both"),
        ([0, 1, 2, 3, 4, 5, 6, -1], "index of d_knee is -1"),
        ([0, 1, 2, 3, 4, 5, 6, 9], "d_knee has the motor index 9, and no joint has 7"),
        ([0, 1], "2 motor indices for the 8 joints"),
    ],
)
def test_a_motor_order_that_cannot_be_kept_is_refused(run_import, motors, reason):
    with pytest.raises(InputError, match=reason):
        run_import(GYM | {"leg_joint2motor_idx": motors}, 33)


def test_a_drivers_profile_does_not_overrule_the_files_motor_order():
    found = Found(["a", "b"], [0, 0], None, None, None, {}, motors=[1, 0])
    assert motor_order(found, {"joints": ["x", "y"]}) == ["b", "a"]
    with pytest.raises(InputError, match="motor 0 is b, and by --driver it is a"):
        motor_order(found, {"joints": ["a", "b"]})


def test_a_torque_limit_of_training_fills_in_joint_by_joint(run_import):
    env = ENV.replace("effort_limit: 30", "effort_limit: {.*_knee: 30}")
    robot = run_import(env, 20, joints=BY_DEPTH)
    assert robot.drives.effort.tolist() == [np.inf] * 4 + [30] * 4


def test_the_go2_keeps_to_the_lower_of_its_models_and_its_deploy_files_torques(imported):
    robot = load_robot(Path(imported("go2")["robot"]))
    assert robot.drives.effort.tolist() == [23.7, 23.7, 33.5] * 4
    assert robot.config.limits.effort == [33.5]


def test_isaac_labs_speed_and_position_limits_are_in_force(run_import, tmp_path):
    ranges = [[-3.4e38, 3.4e38]] * 7 + [[-1.2, -0.8]]
    articulation = DESCRIPTORS["articulations"]["robot"] | {"default_joint_pos_limits": ranges}
    file = tmp_path / "IO_descriptors.yaml"
    file.write_text(yaml.safe_dump({"articulations": {"robot": articulation}}))
    robot = run_import(ENV.replace("armature: 0.02", "velocity_limit_sim: {.*_knee: 25}"), 20)
    assert robot.limits.velocity.tolist() == [np.inf] * 4 + [25] * 4
    assert np.isinf(robot.limits.command_rate).all()
    assert (robot.limits.lower[7], robot.limits.upper[7]) == (-1.2, -0.8)
    assert robot.limits.upper[:7].min() > -0.8 and robot.limits.lower[:7].max() < 0
    ranges[7].reverse()
    file.write_text(yaml.safe_dump({"articulations": {"robot": articulation}}))
    with pytest.raises(InputError, match="position limits of d_knee"):
        run_import(ENV, 20)


@pytest.mark.parametrize(
    "limit", ["effort_limit_sim: {b_knee: 0}", "velocity_limit_sim: {b_knee: -2}"]
)
def test_a_limit_of_training_that_makes_no_sense_is_refused(run_import, limit):
    with pytest.raises(InputError, match="limit for b_knee is"):
        run_import(ENV.replace("armature: 0.02", limit), 20, joints=BY_DEPTH)


@pytest.mark.slow
def test_the_outside_humanoid_dances_its_whole_motion(imported):
    rollout = imported("g1_29dof/whole_body_tracking")["rollout"]
    assert "for 35 s" in rollout["summary"]
    assert rollout["motion_error"] == pytest.approx(0.084, abs=0.005)


def test_isaac_lab_3s_orders_wheels_scan_and_command_range_are_read(run_import):
    env = yaml.safe_load(re.sub(r"!!python/\S+ ", "", ENV))
    asset, group, legs = (
        env["scene"]["robot"],
        env["observations"]["policy"],
        env["actions"]["legs"],
    )
    asset["joint_ordering"], asset["actuators"]["legs"]["stiffness"][".*_knee"] = BY_DEPTH, 0
    grid = {"size": [0.2, 0.1], "resolution": 0.1, "ordering": "xy"}
    env["scene"]["eye"] = {"pattern_cfg": grid, "ray_alignment": "yaw", "prim_path": "/Robot/trunk"}
    env["scene"]["eye"]["offset"] = {"pos": [0, 0, 20]}
    group["history_order"], group["gyro"]["func"] = "time", f"{MDP}:base_lin_vel"
    group["knees"]["params"]["asset_cfg"] = {"joint_names": None, "joint_ids": [5, 0]}
    group["height_scan"] = {"func": f"{MDP}:height_scan", "params": {"sensor_cfg": {"name": "eye"}}}
    wheels = {"class_type": "mdp:JointVelocityAction", "joint_names": [".*_knee"], "scale": 5}
    env["actions"] = {"legs": legs | {"joint_names": [".*_hip"]}, "wheels": legs | wheels}
    robot = run_import(env, 2 * (3 + 6 + 3 + 2))
    policy, (speed, scan, _, joints) = robot.config.policy, robot.config.policy.observations
    assert robot.joints == BY_DEPTH and robot.config.modes == ["position"] * 4 + ["velocity"] * 4
    assert policy.action.offset == [0.5] * 4 + [0] * 4 and policy.history.layout == "by_frame"
    assert (speed.at, scan.offset, joints.joints) == ("centre_of_mass", [0.5], ["b_knee", "a_hip"])
    assert robot.config.limits.velocity_command.upper == [1, 0.3, 0.7]


def test_unitrees_held_joints_and_torso_imu_are_kept(run_import):
    keys = dict.fromkeys(["ang_vel_scale", "dof_pos_scale", "dof_vel_scale", "action_scale"], 1)
    keys |= {"kps": [40] * 6, "kds": [1] * 6, "default_angles": [0.5, -1] * 3, "cmd_scale": 1}
    keys |= {"num_actions": 6, "num_obs": 27, "control_dt": 0.02, "policy_path": "absent.pt"}
    keys |= {"leg_joint2motor_idx": [*range(6)], "arm_waist_joint2motor_idx": [7, 6]}
    keys |= {"arm_waist_kps": [60, 70], "arm_waist_kds": [2, 3], "arm_waist_target": [-0.9, 0.4]}
    robot = run_import(keys | {"imu_type": "torso"}, 27, outputs=6)
    assert robot.joints[6:] == ["d_knee", "d_hip"] and robot.config.command_joints == JOINTS
    assert (robot.home[6:].tolist(), robot.drives.kp[6:].tolist()) == ([-0.9, 0.4], [60, 70])
    assert robot.config.ros.imu_site == "d_shin"


def test_booster_gyms_legs_are_its_last_motors_and_its_clock_rests(run_import):
    common = {
        "dt": 0.002,
        "stiffness": [9] + [40] * 8,
        "damping": [1] * 9,
        "torque_limit": [30] * 9,
    }
    scales = {"gravity": 1, "lin_vel": 2, "ang_vel": 3, "dof_pos": 1, "dof_vel": 0.1}
    keys = {"policy_path": "absent.pt", "num_actions": 8, "gait_frequency": 2}
    keys |= {"normalization": scales | {"clip_actions": 1}}
    keys |= {"control": {"action_scale": 1, "decimation": 10}}
    content = {"common": common | {"default_qpos": [0] + [0.5, -1] * 4}, "policy": keys}
    robot = run_import(content, 35)
    _, _, command, clock, *_ = robot.config.policy.observations
    assert (robot.drives.kp == 40).all() and command.scale == [2, 2, 3]
    assert (clock.period, clock.first) == (0.5, "cosine") and clock.rests_below
    with pytest.raises(InputError, match="--ignore filter"):
        run_import(content | {"policy": keys | {"filter": 0.2}}, 35)


def test_playgrounds_script_is_parsed_and_never_run(run_import, walker_file, tmp_path):
    model = tmp_path / "scene.xml"
    key = f'<keyframe><key name="bent" qpos="0 0 1 1 0 0 0 {"0.4 -0.8 " * 4}"/></keyframe></mujoco>'
    model.write_text(walker_file.with_suffix(".xml").read_text().replace("</mujoco>", key))
    script = """open("TRAP", "w")
self._gait_freq = 2.0
joint_angles[:2] *= 0.0
obs = np.hstack([gyro, self._joystick.get_command(), joint_angles, phase])
Controller(model.keyframe("bent"), model.site("imu"), action_scale=0.3, ctrl_dt=0.025)
"""
    robot = run_import(script, 18, "play.py", model=model, kp=[40], kd=[1])
    policy, (*_, angles, clock) = robot.config.policy, robot.config.policy.observations
    assert (policy.rate, policy.action.scale, policy.base_site) == (40, [0.3], "imu")
    assert robot.home.tolist() == [0.4, -0.8] * 4 and angles.scale == [0, 0] + [1] * 6
    assert (clock.period, clock.phases) == (0.5, [0, 0.5]) and not (tmp_path / "trap").exists()
