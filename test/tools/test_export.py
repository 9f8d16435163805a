import ast
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import mujoco
import numpy as np
import onnx
import onnxruntime
import pytest
import yaml
from matplotlib.image import imsave

from sim2real_inverse.control.tracking.clearance import Clearance
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.inverse_model.residual_network import ResidualNetwork
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import EquationBuilder
from sim2real_inverse.learning.fitting.network_fit import fit_network
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.outputs import is_own
from sim2real_inverse.robot.agreement import disagreements
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.ground import PlacedState
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.tools.excitation import write_excitation
from sim2real_inverse.tools.export.files import export_model
from sim2real_inverse.tools.export.network_onnx import network_onnx
from sim2real_inverse.tools.export.twin_mjcf import twin_mjcf
from support.robots import changed_arm


@pytest.fixture(scope="module")
def equations(arm, severe_recordings):
    return EquationBuilder(arm)(severe_recordings[0])


def test_plain_mujoco_moves_the_exported_twin_as_the_suite_does(limited):
    physics = load_gap("arm/severe").twin(limited).changed(delay=0.011)
    random, still = np.random.default_rng(0), np.zeros(6)
    commands = random.normal(
        0, 5 if (limited.config.actuation.mode == "effort") else 0.02, (15, 6)
    ).repeat(10, axis=0)
    commands[:10] = 0.0
    model = mujoco.MjModel.from_xml_string(twin_mjcf(limited, physics)[0])
    data, predictor = mujoco.MjData(model), Predictor(limited, physics)
    drives = [list(model.actuator_trnid[:, 0]).index(model.joint(j).id) for j in limited.joints]
    for command, _ in zip(
        commands,
        predictor.roll(PlacedState(still, still, None), commands, 0 * commands, still),
        strict=True,
    ):
        data.ctrl[drives] = command
        mujoco.mj_step(model, data, limited.substeps)
    assert np.abs(data.qpos).max() > 0.01
    assert data.qpos == pytest.approx(predictor.data.qpos, abs=2e-4)


def test_the_onnx_network_agrees_even_where_it_fades(arm, equations, tmp_path):
    network = fit_network(arm, Twin.of_source(arm), equations, equations, 50, 0)
    motion = (equations.features * np.linspace(1, 3, len(equations))[:, None, None]).astype("f4")
    content = network_onnx(network, arm.joints)
    reordered = ResidualNetwork(dict(reversed(network.weights.items())))
    assert content == network_onnx(reordered, arm.joints), "or each export would need --force"
    assert b".py" not in content, "it names the exporter's source files"
    onnx.checker.check_model(content, full_check=True)
    session = onnxruntime.InferenceSession(content)
    assert json.loads(session.get_modelmeta().custom_metadata_map["joints"]) == arm.joints
    expected = network(motion.swapaxes(0, 1))
    assert expected[0].any() and not expected[-1].any()
    assert session.run(["force"], {"motion": motion})[0] == pytest.approx(expected, abs=1e-3)
    alone = session.run(["force"], {"motion": motion[:1]})[0]
    assert alone == pytest.approx(expected[:1], abs=1e-3)
    (tmp_path / "network.onnx").write_bytes(content)
    assert is_own(tmp_path / "network.onnx")


def test_the_ranges_hold_the_truth_and_nothing_is_overwritten_unasked(arm, equations, tmp_path):
    twin = fit_twin(arm, equations)
    model = InverseModel(1, twin.twin, twin.uncertainty)
    assert export_model(arm, model, tmp_path, force=False)["network"] is None
    ranges = yaml.safe_load((tmp_path / "ranges.yaml").read_text())
    assert 0.008 < ranges["delay"][0] < 0.012 < ranges["delay"][1] < 0.016
    assert ranges["friction"]["elbow_joint"][0] < 4 < ranges["friction"]["elbow_joint"][1]
    (tmp_path / "twin.xml").write_text("edited")
    with pytest.raises(InputError, match="--force"):
        export_model(arm, model, tmp_path, force=False)
    export_model(arm, model, tmp_path, force=True)
    assert (tmp_path / "twin.xml").read_text().startswith("<mujoco")


TETRAHEDRON = "v 0 0 0\nv {0} 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def test_an_export_opens_where_the_users_files_are_not(tmp_path):
    home = tmp_path / "secret project"
    files = {
        "meshes/tip.obj": TETRAHEDRON.format(0.1),
        "parts/tip.obj": TETRAHEDRON.format(0.2),
        "tool/shapes/tip.obj": TETRAHEDRON.format(0.3),
        "parts/more.xml": f"""<mujoco><asset><mesh name="far" file="{home}/parts/tip.obj"/></asset>
            <worldbody><geom type="mesh" mesh="far"/></worldbody></mujoco>""",
        "tool/tool.xml": """<mujoco><compiler meshdir="shapes"/><asset><mesh file="tip.obj"/>
            </asset><worldbody><body name="b"><geom type="mesh" mesh="tip"/></body></worldbody>
            </mujoco>""",
        "arm.xml": f"""<mujoco><compiler meshdir="meshes" texturedir="{home}"/>
            <include file="parts/more.xml"/><asset><mesh file="tip.obj"/>
            <model name="tool" file="tool/tool.xml"/><texture type="2d" name="t" file="t.png"/>
            <texture type="skybox" fileup="t.png"/></asset>
            <worldbody><body><joint name="j"/><geom type="mesh" mesh="tip"/>
            <attach model="tool" body="b" prefix="tool/"/></body></worldbody></mujoco>""",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    imsave(home / "t.png", np.eye(4))
    robot = changed_arm(home, model="arm.xml", joints=["j"], home=[0], limits={"effort": 9})
    export_model(robot, InverseModel(1, Twin.of_source(robot)), home / "out", force=False)
    moved = (home / "out").rename(tmp_path / "moved")
    shutil.rmtree(home)
    assert str(tmp_path) not in (moved / "twin.xml").read_text()
    twin = mujoco.MjModel.from_xml_path(str(moved / "twin.xml"))
    assert twin.mesh_vert == pytest.approx(robot.model.mesh_vert)
    assert np.array_equal(twin.tex_data, robot.model.tex_data)


def test_force_loses_nothing_of_the_users(arm, tmp_path):
    model = InverseModel(1, Twin.of_source(arm), Twin.of_source(arm))
    for name in ("ranges.yaml", "network.onnx"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="ranges.yaml exists, and sim2real_inverse did not write"):
        export_model(arm, model, tmp_path, force=True)
    export_model(arm, replace(model, uncertainty=None), tmp_path, force=False)
    export_model(arm, model, tmp_path, force=True)
    assert {(tmp_path / name).read_text() for name in ("ranges.1.yaml", "network.onnx")} == {"mine"}


def test_the_urdf_has_the_twins_masses_from_an_mjcf_and_then_from_itself(arm, tmp_path):
    robot, random = arm, np.random.default_rng(0)
    for step in ("first", "second"):
        twin = load_gap("arm/severe").twin(robot).changed(armature=np.zeros(6))
        export_model(robot, InverseModel(1, twin), tmp_path / step, force=False)
        expected = Dynamics(robot, twin.build(robot))
        robot = changed_arm(tmp_path, model=f"{step}/twin.urdf", home=arm.home.tolist())
        state = random.normal(0, 1, (3, 6))
        assert Dynamics(robot).joint_inverse(*state) == pytest.approx(
            expected.joint_inverse(*state), rel=1e-4
        )
        assert robot.model.dof_frictionloss == pytest.approx(twin.friction)
    assert robot.config.model.read_text().count("<visual>") >= arm.model.ngeom - 1


def test_the_frameworks_settings_hold_the_twin_and_names_stay_text(tmp_path):
    name = "j'); exit() #"
    (tmp_path / "a.xml").write_text(
        f'<mujoco><worldbody><body name="b"><joint name="{name}"/><geom size="0.1"/>'
        "</body></worldbody></mujoco>"
    )
    servo = {"mode": "position", "kp": 40, "kd": 2}
    robot = changed_arm(
        tmp_path, model="a.xml", joints=[name], home=[0], limits=None, actuation=servo
    )
    source = Twin.of_source(robot)
    twin = source.changed(delay=0.02, strength=np.array([0.5]), added_mass=np.array([2.0]))
    spread = source.changed(strength=np.array([0.05]), added_mass=np.array([0.1]))
    files = export_model(robot, InverseModel(1, twin, spread), tmp_path / "out", force=False)
    for key, steps, masses in (
        ("isaac_lab", "max_delay", "mass_distribution_params"),
        ("mjlab", "delay_max_lag", "ranges"),
    ):
        tree = ast.parse(Path(files[key]).read_text())
        given = {n.arg: n.value for n in ast.walk(tree) if isinstance(n, ast.keyword)}
        assert (given["stiffness"].value, given["damping"].value) == (20, 2)
        assert ast.unparse(given[steps]) == "round(0.02 / physics_dt)"
        assert f"'{masses}': (1.7, 2.3)" in ast.unparse(tree)
        assert re.fullmatch(ast.literal_eval(given["joint_names"])[0], name)


def test_a_coupling_that_the_twin_cannot_invert_is_named(arm, tmp_path):
    assert disagreements(arm) == []
    first, second = arm.joints[2:4]
    coupling = f'<equality><joint joint1="{first}" joint2="{second}"/></equality></mujoco>'
    (tmp_path / "a.xml").write_text(arm.config.model.read_text().replace("</mujoco>", coupling))
    assert f"{first}, {second}" in disagreements(changed_arm(tmp_path, model="a.xml"))[0]


def test_an_excitation_is_within_the_limits_and_clear_of_the_floor(arm, tmp_path):
    write_excitation(arm, None, tmp_path / "e.yaml", 4.0, 0)
    points = yaml.safe_load((tmp_path / "e.yaml").read_text())["points"]
    q, dq = (np.array([point[key] for point in points]) for key in ("positions", "velocities"))
    assert q[[0, -1]] == pytest.approx(np.array([arm.home] * 2), abs=1e-4)
    assert (np.abs(dq) < arm.limits.velocity).all() and np.ptp(q, axis=0).min() > 0.1
    assert all(Clearance(arm).allowed(*state).all() for state in zip(q, dq, strict=True))
    assert is_own(tmp_path / "e.yaml")
