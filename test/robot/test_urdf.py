import pytest
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import load_robot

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
