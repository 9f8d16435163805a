"""Each limit that a model states bounds what the robot is sent, and goes into the export."""

import mujoco
import numpy as np
import pytest
import yaml

from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.tools.export.files import export_model

INF = np.inf
USUAL = '<limit lower="-2" upper="2" effort="60" velocity="9"/>'
SOFT = '<safety_controller soft_lower_limit="-1" soft_upper_limit="0.5" k_velocity="1"/>'
SERVO = {"mode": "position", "kp": 40, "kd": 2}
INERTIAL = """<inertial><origin xyz="0 0 -0.1"/><mass value="1"/>
<inertia ixx=".01" iyy=".01" izz=".01" ixy="0" ixz="0" iyz="0"/></inertial>
<collision><geometry><sphere radius="0.05"/></geometry></collision>"""


def load(folder, model, text, **keys):
    (folder / model).write_text(text)
    content = {"name": "r", "model": model, "joints": ["boom", "stick"], "actuation": SERVO}
    (folder / "robot.yaml").write_text(yaml.safe_dump(content | keys))
    return load_robot(folder / "robot.yaml")


def urdf(folder, boom, more="", kind="revolute", **keys):
    links = "".join(f'<link name="{name}">{INERTIAL}</link>' for name in "abc")
    joints = "".join(
        f"""<joint name="{name}" type="{own}"><parent link="{parent}"/><child link="{child}"/>
        <origin xyz="0 0 -0.3"/><axis xyz="0 1 0"/>{limit}</joint>"""
        for name, own, (parent, child), limit in (
            ("boom", kind, "ab", boom),
            ("stick", "revolute", "bc", USUAL),
        )
    )
    return load(folder, "r.urdf", f'<robot name="r">{links}{joints}{more}</robot>', **keys)


def mjcf(folder, actuator, **keys):
    text = f"""<mujoco><compiler angle="radian"/><worldbody><body>
    <joint name="boom" range="-2 2"/><geom size="0.1"/><body pos="0 0 1">
    <joint name="stick"/><geom size="0.1"/></body></body></worldbody>
    <actuator>{actuator}<motor joint="stick" ctrlrange="-9 9"/></actuator></mujoco>"""
    return load(folder, "r.xml", text, **keys)


def of_boom(robot):
    return (
        robot.limits.lower[0],
        robot.limits.upper[0],
        robot.drives.effort[0],
        robot.limits.velocity[0],
    )


def interface(name, least, most):
    params = f'<param name="min">{least}</param><param name="max">{most}</param>'
    return f'<command_interface name="{name}">{params}</command_interface>'


@pytest.mark.parametrize(
    ("boom", "expected"),
    [
        ('<limit lower="-2" upper="1" effort="5" velocity="0.3"/>', (-2, 1, 5, 0.3)),
        ('<limit upper="1" effort="-1" velocity="-1"/>', (0, 1, INF, INF)),
        ('<limit lower="-1" effort="0" velocity="inf"/>', (-1, 0, INF, INF)),
        ('<limit effort="5" velocity="1"/>', (-INF, INF, 5, 1)),
        ('<limit lower="0" upper="0" effort="0" velocity="0"/>', (-INF, INF, INF, INF)),
        (USUAL + SOFT, (-1, 0.5, 60, 9)),
        (USUAL + SOFT.replace('"-1"', '"-3"'), (-2, 0.5, 60, 9)),
        (USUAL + '<safety_controller k_velocity="1"/>', (-2, 2, 60, 9)),
    ],
)
def test_a_urdfs_limits_hold_joint_by_joint_and_in_the_export(tmp_path, boom, expected):
    robot = urdf(tmp_path, boom)
    assert of_boom(robot) == expected and robot.limits.velocity[1] == 9
    export_model(robot, InverseModel(1, Twin.of_source(robot)), tmp_path / "out", False)
    assert of_boom(load(tmp_path, "twin.xml", (tmp_path / "out/twin.xml").read_text())) == expected


def test_ros2_controls_interfaces_narrow_them(tmp_path):
    own = interface("position", -1, 3) + interface("velocity", -2, 2) + interface("effort", -4, 7)
    more = f'<ros2_control><joint name="boom">{own}</joint></ros2_control>'
    robot = urdf(tmp_path, USUAL, more, actuation={"mode": "effort"})
    assert of_boom(robot) == (-1, 2, 7, 2)
    assert robot.limits.clip(np.full(2, -99.0)).tolist() == [-4, -60]


def test_a_continuous_joint_has_no_ends(tmp_path):
    boom = '<limit lower="0" upper="0" effort="5" velocity="1"/>'
    assert of_boom(urdf(tmp_path, boom, kind="continuous")) == (-INF, INF, 5, 1)


@pytest.mark.parametrize(
    "boom",
    [
        USUAL.replace('lower="-2"', 'lower="3"'),
        USUAL.replace('lower="-2"', 'lower="2"'),
        '<limit lower="1" effort="5" velocity="1"/>',
        USUAL.replace('"60"', '"-60"'),
        USUAL.replace('"9"', '"nan"'),
        USUAL.replace('"9"', '"${speed}"'),
        USUAL + SOFT.replace('"-1"', '"3"').replace('"0.5"', '"4"'),
    ],
)
def test_a_limit_that_makes_no_sense_is_refused_where_the_joint_is_driven(tmp_path, boom):
    with pytest.raises(InputError, match="boom"):
        urdf(tmp_path, boom)
    assert urdf(tmp_path, boom, joints=["stick"]).limits.upper.tolist() == [2]


def test_a_target_keeps_to_the_models_speed_and_soft_range_unless_the_file_lifts_them(tmp_path):
    still, far = np.zeros(2), np.full(2, 5.0)
    limiter = Limiter(urdf(tmp_path, USUAL + SOFT))
    sent = np.array([limiter(far, still, still) for _ in range(200)])
    assert sent[0] == pytest.approx([9 / 500] * 2) and sent[-1].tolist() == [0.5, 2]
    lifted = urdf(tmp_path, USUAL, limits={"velocity": INF})
    assert Limiter(lifted)(far, still, still).tolist() == [2, 2]
    assert yaml.safe_load(lifted.config.to_yaml())["limits"]["velocity"] == [INF]


def test_a_legs_target_may_step_until_the_joint_is_too_fast(tmp_path):
    limiter = Limiter(urdf(tmp_path, USUAL, floating_base=True))
    assert limiter(np.ones(2), np.zeros(2), np.array([10.0, -10.0])).tolist() == [0, 1]


def test_a_servos_ctrlrange_bounds_its_targets(tmp_path):
    robot = mjcf(tmp_path, '<position joint="boom" kp="5" gear="2" ctrlrange="-1 9"/>')
    assert robot.limits.clip(np.full(2, -3.0)).tolist() == [-0.5, -3]
    assert robot.limits.upper[0] == 2


@pytest.mark.parametrize(("limit", "sent"), [(None, [-5, 20]), (10, [-5, 10]), (30, [-30, 30])])
def test_a_torque_limit_may_differ_by_direction(tmp_path, limit, sent):
    motor = '<motor joint="boom" gear="-5" ctrlrange="-4 1"/>'
    robot = mjcf(tmp_path, motor, actuation={"mode": "effort"}, limits={"effort": limit})
    assert [robot.limits.clip(np.full(2, torque))[0] for torque in (-99, 99)] == sent


def test_the_exported_twin_saturates_and_clips_where_the_robot_does(tmp_path):
    weak = USUAL.replace('"60"', '"4"') + SOFT
    robot = urdf(tmp_path, weak, actuation=SERVO | {"max_effort": 50})
    export_model(robot, InverseModel(1, Twin.of_source(robot)), tmp_path / "out", False)
    model = mujoco.MjModel.from_xml_path(str(tmp_path / "out/twin.xml"))
    data = mujoco.MjData(model)
    data.ctrl[:] = 2.0
    mujoco.mj_forward(model, data)
    assert data.qfrc_actuator.tolist() == [40 * 0.5, 50]


@pytest.mark.parametrize(
    "actuator",
    [
        '<position jointinparent="boom" kp="5" ctrlrange="-1 1" forcerange="-5 5"/>',
        '<intvelocity joint="boom" kp="5" ctrlrange="-.3 .3" actrange="-1 1" forcerange="-5 5"/>',
        '<position joint="boom" kp="5" ctrlrange="-1 1"/><general joint="boom" dyntype="filter"'
        ' gainprm="10" ctrlrange="-1 1" actrange="-.5 .5"/>',
    ],
    ids=["jointinparent", "integrator", "filter"],
)
def test_any_kind_of_actuator_states_limits_and_is_exported_in_its_place(tmp_path, actuator):
    robot = mjcf(tmp_path, actuator)
    export_model(robot, InverseModel(1, Twin.of_source(robot)), tmp_path / "out", False)
    twin = load(tmp_path, "twin.xml", (tmp_path / "out/twin.xml").read_text())
    assert of_boom(robot) == of_boom(twin) == (-1, 1, 5, INF)
    models = (mujoco.MjModel.from_xml_path(str(tmp_path / name)) for name in ("r.xml", "twin.xml"))
    assert next(models).nu == next(models).nu


@pytest.mark.parametrize(
    "stated",
    [
        'range="1 -1"',
        'range="1 1"',
        'actuatorfrcrange="5 -5"',
        'forcerange="5 -5"',
        'forcerange="5 -5" forcelimited="true"',
        'ctrlrange="1 -1"',
    ],
)
def test_an_mjcfs_range_that_mujoco_would_ignore_is_refused(tmp_path, stated):
    mjcf(tmp_path, '<position joint="boom" kp="5"/>')
    place = 'range="-2 2"' if stated.startswith(("range", "actuator")) else 'kp="5"'
    text = (tmp_path / "r.xml").read_text().replace(place, stated)
    with pytest.raises(InputError, match="range of boom, .* leaves no room"):
        load(tmp_path, "r.xml", text)


def test_a_torque_limit_that_was_copied_and_rounded_raises_neither_direction(tmp_path):
    motor = '<motor joint="boom" gear="30" ctrlrange="-0.1 0.57"/>'
    robot = mjcf(tmp_path, motor, actuation=SERVO | {"max_effort": 17.1})
    assert robot.drives.torque_range[:, 0] == pytest.approx([-3, 17.1])
