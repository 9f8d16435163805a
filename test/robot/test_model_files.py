"""URDF and MJCF files as they are published give the right model, or are refused by name."""

import mujoco
import numpy as np
import pytest
import trimesh
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.tools.export.twin_mjcf import twin_mjcf

SERVO = {"mode": "position", "kp": 30, "kd": 1}
BALL = '<sphere radius="0.1"/>'


def link(name, mass=None, inertia="1 1 1 0 0 0", shape=""):
    pairs = zip(("xx", "yy", "zz", "xy", "xz", "yz"), inertia.split(), strict=False)
    moments = " ".join(f'i{key}="{value}"' for key, value in pairs)
    inertial = f'<inertial><mass value="{mass}"/><inertia {moments}/></inertial>'
    collision = f"<collision><geometry>{shape}</geometry></collision>"
    return f'<link name="{name}">{inertial * (mass is not None)}{collision * bool(shape)}</link>'


def joint(name, parent, child, kind="continuous", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def load(folder, text, **keys):
    (folder / "model.xml").write_text(text)
    content = {"name": "r", "model": "model.xml", "joints": ["hip"], "actuation": SERVO} | keys
    (folder / "robot.yaml").write_text(yaml.safe_dump(content))
    return load_robot(folder / "robot.yaml")


def urdf(folder, thigh=None, more="", hip=None, **keys):
    parts = (
        link("base", 5, shape=BALL),
        thigh or link("thigh", 2),
        hip or joint("hip", "base", "thigh"),
    )
    return load(folder, f'<robot name="r">{"".join(parts)}{more}</robot>', **keys)


def with_tool(tool):
    return tool + joint("mount", "thigh", "tool", "fixed")


def mjcf(folder, inside="", after="", hip="", **keys):
    body = (
        f'<body gravcomp="1"><joint name="hip" axis="0 1 0" {hip}/><geom size="0.1" pos="1 0 0"/>'
    )
    return load(
        folder, f"<mujoco><worldbody>{body}{inside}</body></worldbody>{after}</mujoco>", **keys
    )


def finger(name, inside="", mass=0.01):
    return (
        f'<body name="{name}"><joint name="{name}"/><geom size=".1" mass="{mass}"/>{inside}</body>'
    )


def test_a_fixed_link_with_no_inertial_weighs_nothing(tmp_path):
    robot = urdf(tmp_path, more=with_tool(link("tool", shape=BALL)))
    assert robot.model.body("thigh").subtreemass == 2 and not robot.notes


@pytest.mark.parametrize(
    ("thigh", "mass"),
    [
        (link("thigh", shape=BALL), 4.189),
        (link("thigh"), 0.001),
        (link("thigh", 0, "0 0 0"), 0.001),
        (link("thigh", 2, ""), 2),
        (link("thigh", 2, "1 1 1 1 1 1"), 2),
        (link("thigh", 2, "1 1 -1"), 2),
        (link("thigh", 2, "1 1 5"), 2),
    ],
)
def test_a_moving_link_that_no_body_could_be_is_mended_and_named(tmp_path, thigh, mass):
    robot = urdf(tmp_path, thigh)
    assert robot.model.body("thigh").mass == pytest.approx(mass, rel=1e-3)
    assert [note.endswith(": thigh") for note in robot.notes] == [True]


@pytest.mark.parametrize("inertia", ["1e-6 " * 6, "0 0 0", "1e-20 1e-20 1e-20", "1e-9 0 0"])
def test_a_frames_placeholder_inertia_changes_nothing(tmp_path, inertia):
    robot = urdf(tmp_path, more=with_tool(link("tool", 1e-6, inertia)))
    assert robot.dof_inertia == pytest.approx([1], abs=1e-5) and not robot.notes


@pytest.mark.parametrize("mass", [-1, "heavy", "nan"])
def test_a_senseless_mass_is_refused_with_its_link(tmp_path, mass):
    with pytest.raises(InputError, match="the link thigh has"):
        urdf(tmp_path, link("thigh", mass))


def extents(model, body):
    mesh = model.geom_dataid[model.body(body).geomadr[0]]
    corners = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    return sorted(np.ptp(corners, axis=0))


@pytest.mark.parametrize(
    ("name", "kind", "unit"),
    [
        ("a.STL", "stl", 1),
        ("a.stl", "stl_ascii", 1),
        ("a.dae", "dae", 1),
        ("a.dae", "dae", 0.001),
        ("a.ply", "ply", 1),
        ("a.glb", "glb", 1),
    ],
)
def test_a_mesh_of_any_format_has_its_size_also_in_an_export(tmp_path, name, kind, unit):
    trimesh.creation.box(np.array([0.1, 0.2, 0.3]) / unit).export(tmp_path / name, kind)
    if unit != 1:
        text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(
            text.replace("</asset>", f'<unit name="mm" meter="{unit}"/></asset>')
        )
    robot = urdf(tmp_path, link("thigh", 2, shape=f'<mesh filename="{name}" scale="2 2 2"/>'))
    exported = mujoco.MjModel.from_xml_string(*twin_mjcf(robot, Twin.of_source(robot)))
    for model in (robot.model, exported):
        assert extents(model, "thigh") == pytest.approx([0.2, 0.4, 0.6], rel=1e-3)
    assert not robot.notes


def test_two_meshes_of_one_name_stay_apart(tmp_path):
    for folder, size in (("small", 0.1), ("large", 0.5)):
        (tmp_path / folder).mkdir()
        trimesh.creation.box(size * np.array([1, 2, 3])).export(tmp_path / folder / "part.stl")
    tool = link("tool", 1, shape='<mesh filename="large/part.stl"/>')
    thigh = link("thigh", 2, shape='<mesh filename="small/part.stl"/>')
    model = urdf(tmp_path, thigh, with_tool(tool)).model
    assert [extents(model, name)[0] for name in ("thigh", "tool")] == pytest.approx([0.1, 0.5])


@pytest.mark.parametrize(
    ("shape", "why"),
    [
        ('<sphere radius="0"/>', "no size"),
        ('<box size="1 0 1"/>', "no size"),
        ('<mesh filename="package://gone/a.stl"/>', "not found"),
        ('<mesh filename="pointer.stl"/>', "Git LFS"),
        ('<mesh filename="broken.dae"/>', "unreadable"),
    ],
)
def test_a_shape_that_cannot_be_used_is_left_out_and_its_link_named(tmp_path, shape, why):
    (tmp_path / "pointer.stl").write_text("version https://git-lfs.github.com/spec/v1\n")
    (tmp_path / "broken.dae").write_text("<COLLADA")
    robot = urdf(tmp_path, link("thigh", 2, shape=shape))
    (note,) = robot.notes
    assert robot.model.ngeom == 1 and why in note and note.endswith(": thigh")


def test_a_urdfs_own_compiler_tag_finds_its_meshes_and_keeps_its_root(tmp_path):
    (tmp_path / "parts").mkdir()
    trimesh.creation.box().export(tmp_path / "parts/a.stl")
    thigh = link("thigh", 2, shape='<mesh filename="a.stl"/>')
    tag = '<mujoco><compiler meshdir="parts"/></mujoco>'
    robot = urdf(tmp_path, thigh, tag, floating_base=True)
    assert robot.base.floats and robot.model.nmesh == 1 and robot.model.body_mass.sum() == 7


def test_a_default_home_lies_within_the_limits(tmp_path):
    hip = joint("hip", "base", "thigh", "revolute", '<limit lower="1" upper="3" effort="9"/>')
    robot = urdf(tmp_path, hip=hip)
    assert robot.home == [2] and "home" in robot.notes[0]
    assert urdf(tmp_path, limits={"lower": -2, "upper": -1}).home == [-1.5]


def test_a_mimic_joint_is_held_and_named_only_while_it_is_light(tmp_path):
    mimic = joint("level", "thigh", "tool", more='<mimic joint="hip"/>')
    assert "level (coupled" in urdf(tmp_path, more=link("tool", 0.05) + mimic).notes[0]
    with pytest.raises(InputError, match="level follows hip"):
        urdf(tmp_path, more=link("tool", 1) + mimic)


def test_a_gripper_is_held_with_its_tendons_and_loops(tmp_path):
    tendons = "".join(f'<fixed name="{n}"><joint joint="{n}" coef="1"/></fixed>' for n in "ac")
    ties = '<connect body1="b" body2="c" anchor="0 0 0.1"/><tendon tendon1="a" tendon2="c"/>'
    after = f"<tendon>{tendons}</tendon><equality>{ties}</equality>"
    after += '<actuator><motor tendon="a"/></actuator>'
    robot = mjcf(tmp_path, finger("a", finger("b")) + finger("c"), after)
    assert (robot.model.nv, robot.model.ntendon, robot.model.neq) == (1, 0, 0)
    assert "holds these fixed: a (" in robot.notes[0]


def test_a_linkage_that_holding_would_lock_is_refused(tmp_path):
    loop = '<equality><connect body1="b" anchor="0 0 0.1"/></equality>'
    with pytest.raises(InputError, match="hip and the passive a, b form a closed linkage"):
        mjcf(tmp_path, finger("a", finger("b")), loop)


def test_disabled_actuators_are_ignored_and_disable_no_others(tmp_path):
    drives = '<motor joint="hip" ctrlrange="-1 1"/><position joint="hip" kp="70" group="1"/>'
    after = f'<option actuatorgroupdisable="0"/><actuator>{drives}</actuator>'
    robot = mjcf(tmp_path, after=after, actuation={"mode": "position"})
    exported = mujoco.MjModel.from_xml_string(twin_mjcf(robot, Twin.of_source(robot))[0])
    for model in (robot.model, exported):
        data = mujoco.MjData(model)
        data.ctrl[:] = 0.1
        mujoco.mj_forward(model, data)
        assert data.qfrc_actuator == pytest.approx([7])


@pytest.mark.parametrize("through_drives", ["true", "false"])
def test_a_compensated_link_needs_no_torque_to_hold(tmp_path, through_drives):
    robot = mjcf(tmp_path, hip=f'actuatorgravcomp="{through_drives}"')
    assert Dynamics(robot).gravity(robot.home) == pytest.approx([0], abs=1e-9)
