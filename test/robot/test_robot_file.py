import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.provenance import portable
from sim2real_inverse.schema.robot_file import load_config
from support.robots import ARM, arm_file, changed_arm, write_walker


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"rat": 500}, ["unknown key 'rat'", "did you mean 'rate'", "joints"]),
        ({"limits": {"efort": 3}}, ["limits: unknown key 'efort'", "velocity"]),
        ({"home": [0, 1]}, ["home has 2 values", "6"]),
        ({"home": [9] * 6}, ["home: 9 is outside", "shoulder_pan_joint"]),
        ({"limits": {"effort": [1, 2]}}, ["limits.effort has 2 values", "elbow_joint"]),
        ({"limits": {"effort": -1}}, ["limits.effort", "greater than 0"]),
        ({"limits": None}, ["limits.effort is needed"]),
        ({"joints": ["elbw"], "home": None}, ["unknown joint 'elbw'", "elbow_joint"]),
        ({"joints": ["elbow_joint"] * 6}, ["'elbow_joint' appears twice"]),
        ({"joints": None}, ["'joints' is missing"]),
        ({"model": "gone.xml"}, ["model: no file at", "gone.xml"]),
        ({"model": str(ARM)}, ["MuJoCo cannot load"]),
        ({"rate": float("nan")}, ["rate", "finite"]),
        ({"actuation": {"mode": "torque"}}, ["actuation.mode", "effort, position, velocity"]),
        ({"actuation": {"mode": "position"}}, ["actuation.kp and actuation.kd are needed"]),
        ({"policy": {"type": "pid"}}, ["policy", "computed_torque, network"]),
        ({"policy": {"type": "computed_torque", "kq": 1}}, ["policy: unknown key 'kq'", "kp"]),
        ({"policy": {"type": "computed_torque", "kp": [1, 2]}}, ["policy.kp has 2 values"]),
        ({"ros": {"joint_states": "a b"}}, ["ros.joint_states", "not a ROS name"]),
        ({"ros": {"command": {"joints": ["x"]}}}, ["unknown joint 'x'", "elbow_joint"]),
        ({"format": 2}, ["format", "1"]),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(tmp_path, changes, expected):
    with pytest.raises(InputError) as caught:
        load_policy(changed_arm(tmp_path, **changes))
    assert "\n" not in str(caught.value)
    for part in expected:
        assert part in str(caught.value)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "mapping"),
        ("name: [", "line 1"),
        ("rate: 1\nrate: 2", "line 2: the key 'rate' appears twice"),
        ("name: !!python/object/apply:os.getcwd []", "constructor"),
    ],
)
def test_a_file_that_is_no_plain_mapping_is_refused(tmp_path, text, expected):
    (tmp_path / "robot.yaml").write_text(text)
    with pytest.raises(InputError, match=expected):
        load_config(tmp_path / "robot.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(tmp_path, encoding):
    path = arm_file(tmp_path)
    expected = load_config(path)
    path.write_bytes(("# 90°\n" + path.read_text()).replace("\n", "\r\n").encode(encoding))
    assert load_config(path) == expected


def test_a_name_is_read_as_it_was_typed_or_the_encoding_is_refused(tmp_path):
    path = arm_file(tmp_path, name=None)
    text = "\nname: ramię\n" + path.read_text()
    path.write_bytes(text.encode())
    assert load_config(path).name == "ramię"
    path.write_bytes(text.encode("cp1250"))
    with pytest.raises(InputError, match="line 2: not YAML text; save it as UTF-8"):
        load_config(path)


def test_the_resolved_file_reads_back_the_same_from_anywhere(tmp_path, walker):
    (tmp_path / "copy.yaml").write_text(walker.config.to_yaml())
    assert load_config(tmp_path / "copy.yaml") == walker.config


def test_joints_keep_the_files_order_and_the_rest_are_welded(tmp_path):
    joints = ["elbow_joint", "shoulder_pan_joint"]
    robot = changed_arm(tmp_path, joints=joints, home=[1, 0], limits={"effort": [5, 9]})
    assert robot.model.nv == 2
    assert robot.qpos_index.tolist() == [1, 0]
    assert robot.model.actuator_forcerange[:, 1].tolist() == [5, 9]


def test_the_example_files_load_with_their_own_servos(examples):
    go1 = load_robot(examples / "go1.yaml")
    assert go1.base.floats and np.all(go1.drives.kp == 35) and go1.drives.effort[2] == 35.55
    assert np.all(load_robot(examples / "go2_suspended.yaml").drives.kd == 1.5)
    assert not load_robot(examples / "ur5e.yaml").has_contacts


def test_a_namespace_governs_relative_names_and_a_stored_file_stays_the_same(tmp_path):
    ros = {"namespace": "/left", "trajectory": "/goals"}
    config = changed_arm(tmp_path, driver="franka", ros=ros).config
    assert (config.ros.joint_states, config.ros.trajectory) == (
        "/left/franka/joint_states",
        "/goals",
    )
    assert config.safety.stop_service == "/left/controller_manager/switch_controller"
    assert config.ros.velocity_command == "/left/cmd_vel" and config.actuation.gravity_compensated
    (tmp_path / "stored.yaml").write_text(config.to_yaml())
    assert load_robot(tmp_path / "stored.yaml").config == config


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"driver": "kuka"}, "unknown driver 'kuka'; valid choices: aloha, forward_effort"),
        ({"driver": "forward_position"}, "takes position commands, and actuation.mode is effort"),
        ({"ros": {"joints": {"knee": {"sign": -1}}}}, "ros.joints: unknown joint 'knee'"),
        ({"ros": {"joints": {"elbow_joint": {"sign": 2}}}}, "should be 1 or -1"),
        ({"ros": {"joints": {"elbow_joint": {"name": "wrist_yaw_joint"}}}}, "the same name"),
        ({"model": "/robot_description"}, "is a topic"),
    ],
)
def test_driver_keys_that_do_not_fit_are_refused(tmp_path, changes, reason):
    with pytest.raises(InputError, match=reason):
        changed_arm(tmp_path, **changes)


@pytest.mark.parametrize("profile", ["forward_effort", "mujoco_ros2_control"])
def test_an_effort_controller_is_not_switched_off_with_nothing_to_hold_the_arm(tmp_path, profile):
    def config(**safety):
        return load_config(arm_file(tmp_path, driver=profile, safety=safety))

    with pytest.raises(InputError, match="nothing would hold the arm"):
        config().require_stop_service()
    for enough in (
        {"stop_activates": ["holder"]},
        {"holds_itself": True},
        {"stop_service": "none"},
    ):
        assert config(**enough).require_stop_service() is None


def test_a_limit_raises_no_torque_and_a_rate_is_one_that_a_robot_can_have(tmp_path):
    actuation = {"mode": "effort", "max_effort": 20}
    robot = load_robot(arm_file(tmp_path, actuation=actuation, limits={"effort": 90}))
    assert np.array_equal(robot.limits.command_range, [[-20] * 6, [20] * 6])
    with pytest.raises(InputError, match=r"rate.*10000"):
        load_config(arm_file(tmp_path, rate=5e8))


def test_a_force_trip_that_could_not_work_is_refused(tmp_path):
    with pytest.raises(InputError, match="needs a fixed base"):
        load_robot(write_walker(tmp_path, safety={"max_force": 50}))


def test_a_policy_is_the_same_as_one_that_was_stored_before_a_key_existed(walker):
    now = walker.config.policy.model_dump(mode="json")
    then = {key: value for key, value in now.items() if key != "motion"}
    then["observations"] = [{k: v for k, v in t.items() if k != "at"} for t in now["observations"]]
    assert portable(then) == portable(now) != portable(now | {"rate": 25})
