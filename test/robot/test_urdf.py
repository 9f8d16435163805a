import pytest
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot
from support.robots import ARM, changed_arm

URDF = """<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">
<joint name="a" type="continuous"><parent link="world"/><child link="arm"/></joint>
<link name="arm">
<inertial><mass value="2"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>
<visual><geometry><mesh filename="package://bot/meshes/arm.dae"/></geometry></visual>
<collision><geometry><mesh filename="package://bot/meshes/arm.obj"/></geometry></collision>
<collision><geometry><mesh filename="package://gone/arm.stl"/></geometry></collision>
</link>
<transmission><joint name="a"/></transmission><gazebo reference="arm"/>EXTRA
</robot>"""


def load(folder, extra=""):
    for part in ("urdf", "meshes"):
        (folder / "bot" / part).mkdir(parents=True)
    (folder / "bot/urdf/bot.urdf").write_text(URDF.replace("EXTRA", extra))
    corners = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
    (folder / "bot/meshes/arm.obj").write_text(corners)
    servo = {"mode": "position", "kp": 10, "kd": 1}
    content = {"name": "r", "model": "bot/urdf/bot.urdf", "joints": ["a"], "actuation": servo}
    (folder / "robot.yaml").write_text(yaml.safe_dump(content))
    return load_robot(folder / "robot.yaml")


def test_a_urdf_loads_as_published_with_the_meshes_that_are_there(tmp_path):
    model = load(tmp_path).model
    assert (model.nmesh, model.body("arm").mass[0]) == (1, 2)


def test_unexpanded_macros_are_named(tmp_path):
    with pytest.raises(InputError, match="expand them with `xacro`"):
        load(tmp_path, '<xacro:include filename="x"/>')


def test_a_legged_urdf_is_set_free_on_a_floor_and_an_mjcf_may_include_others(tmp_path):
    solid = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/>'
    solid += '</inertial><collision><geometry><sphere radius="0.1"/></geometry></collision>'
    (tmp_path / "hopper.urdf").write_text(
        f"""<robot name="hopper"><link name="trunk">{solid}</link><link name="foot">{solid}</link>
        <joint name="leg" type="continuous"><parent link="trunk"/><child link="foot"/>
        <origin xyz="0 0 -0.4"/></joint></robot>"""
    )
    keys = {"joints": ["leg"], "home": [0], "policy": None, "limits": {"effort": 9}}
    robot = changed_arm(tmp_path, model="hopper.urdf", floating_base=True, **keys)
    assert robot.base.floats and robot.base.ground.place(robot.home_qpos)[2] == pytest.approx(
        0.5, abs=0.01
    )
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/arm.xml").write_text(ARM.with_suffix(".xml").read_text())
    (tmp_path / "scene.xml").write_text('<mujoco><include file="parts/arm.xml"/></mujoco>')
    assert changed_arm(tmp_path, model="scene.xml").model.nv == 6
