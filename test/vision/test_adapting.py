"""From unlabelled pictures to a policy that works again."""

import math

import mujoco
import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.benchmarks.cameras.filming import film
from sim2real_inverse.learning.camera import adapting
from sim2real_inverse.learning.camera.audit import Audit
from sim2real_inverse.learning.camera.camera_fit import fit_camera
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.stand_in.camera_gap import CameraGap, Light
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import task_for
from support.benches import Bench
from support.cameras import CAMERA, camera_file, needs_opengl
from support.robots import cli_json, edited

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    needs_opengl()
    monkeypatch.setattr(adapting, "PAIRS", 600)
    monkeypatch.setattr(adapting, "STEPS", 900)


def learn(folder):
    file = edited(CAMERA, folder, learning={"picture_time": 12}, inverse_model={"network": False})
    robot, random = load_robot(file), np.random.default_rng(0)
    bench, task = Bench(robot, "demo/camera"), task_for(robot)
    with s2r.Session(file, run_dir=folder / "run", lockstep=True) as session:
        session.exploring = False
        for _ in range(6):
            goals = task.draw(random)
            bench.place()
            bench.plant.arrange(task.objects)
            session.reset()
            for _, goal in goals:
                session.set_goal(goal)
                bench.run(session, 1.25)
    return file


def test_a_session_learns_a_translator_that_later_runs_use_and_export_writes_its_camera(tmp_path):
    file, gap = learn(tmp_path), load_gap("demo/camera").cameras["front"]
    robot = load_robot(file)
    (direct,) = Episodes(robot, load_gap("demo/camera"), StandInSession(robot)).score(1)
    result = s2r.evaluate(file, gap="demo/camera", model=tmp_path / "run", episodes=2)
    assert direct.error > 0.1 and result["error"] < 0.025 and result["translators"] == {"front": 1}

    files = cli_json("export", tmp_path / "run", "--out", tmp_path / "twin")
    twin, own = mujoco.MjModel.from_xml_path(files["twin"]), robot.model.camera("front")
    mujoco.mju_rotVecQuat(shift := np.empty(3), np.array(gap.shift), own.quat)
    assert math.dist(twin.camera("front").pos, own.pos + shift) < 0.02
    assert twin.camera("front").fovy[0] == pytest.approx(53, abs=1.5)
    assert twin.numeric("sim2real_camera_delay_front").data[0] == pytest.approx(0.06, abs=0.015)
    assert twin.light_active.tolist() == [0, 1] and files["translator_front"].endswith(".onnx")


def test_report_says_where_the_camera_is_and_train_learns_its_translator(tmp_path):
    file = learn(tmp_path)
    report = cli_json("report", tmp_path / "run")
    (finding,) = (line for line in report["findings"] if line.startswith("The camera front is"))
    assert "cm lower" in finding and "degrees right" in finding and finding.endswith("ms late")
    assert report["values"]["camera.front.shift_up"]["value"] == pytest.approx(-0.03, abs=0.01)
    result = s2r.train(file, tmp_path / "run", tmp_path / "trained")
    assert "the camera front gets a translator" in result["notes"]
    assert (
        s2r.evaluate(file, gap="demo/camera", model=tmp_path / "trained", episodes=2)["error"]
        < 0.025
    )


def test_a_camera_with_no_gap_gets_no_translator():
    robot = load_robot(CAMERA)
    translator = adapting.learn_translator(robot, "front", film(robot, Gap(), 15, 0), 0)
    assert "without it" in objection(translator.figures)
    assert np.abs(translator.twin.view[:6]).max() < 0.01


@pytest.mark.parametrize("kind", ["depth", "wrist"])
def test_other_cameras_are_found_too(tmp_path, kind):
    wrist = '<camera name="wrist" pos="0 0.02 0.09" xyaxes="1 0 0 0 0.35 1" fovy="75"/>'
    (tmp_path / "gripper_arm.xml").write_text(
        CAMERA.with_name("gripper_arm.xml")
        .read_text()
        .replace('<site name="grasp"', wrist + '<site name="grasp"')
    )
    (model := tmp_path / "camera.xml").write_text(CAMERA.with_suffix(".xml").read_text())
    camera = {"depth": True} if kind == "depth" else {"camera": "wrist"}
    robot = load_robot(camera_file(tmp_path, camera, model=str(model)))
    looks = (
        {"holes": 0.03, "noise": 0.005}
        if kind == "depth"
        else {"light": Light(direction=[0.3, 0.2, -1]), "tint": 0.1, "noise": 0.02}
    )
    size = 0.02 if kind == "depth" else 0.008
    gap = CameraGap(shift=[size, -size, 0], turn=[2, 1, -2], fovy=2, delay=0.08, **looks)
    view = fit_camera(robot, "front", film(robot, Gap(cameras={"front": gap}), 30, 0)).view
    assert math.dist(view[:3], gap.shift) < 0.01 and math.dist(np.degrees(view[3:6]), gap.turn) < 1
    assert view[-1] == pytest.approx(0.08, abs=0.02)


def test_a_robot_that_stands_still_cannot_tell_where_its_camera_is():
    robot = load_robot(CAMERA)
    footage = film(robot, Gap(), 5, 0)
    with pytest.raises(s2r.InputError, match="sees too little of the robot move"):
        fit_camera(robot, "front", footage[-10:])


def test_depths_come_nearer_to_the_simulators_and_the_audit_lets_that_be(tmp_path):
    robot = load_robot(camera_file(tmp_path, {"depth": True, "far": 2}))
    own = CameraGap(shift=[0.02, -0.02, 0.02], turn=[2, 1, -2], holes=0.03, noise=0.005)
    gap = Gap(cameras={"front": own})
    translator = adapting.learn_translator(robot, "front", film(robot, gap, 20, 0), 0)
    figures = translator.figures
    assert figures["picture_error"] < 0.75 * figures["direct_picture_error"], figures
    assert figures["objects_shown"] > 0.5, figures
    assert Audit(robot, translator).objection(film(robot, gap, 15, 1)) == ""
