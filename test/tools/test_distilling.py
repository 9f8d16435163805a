from pathlib import Path

import numpy as np
import pytest
import torch

from sim2real_inverse import InputError, make_env
from sim2real_inverse.inverse_model.residual_network import ResidualNetwork
from sim2real_inverse.policy.ports import Fed
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.trial import try_policy
from sim2real_inverse.tools.distilling.classroom import Lesson
from sim2real_inverse.tools.distilling.distil import Lessons, _Learner
from sim2real_inverse.tools.distilling.layout import student_layout
from support.cameras import CAMERA, TEACHER, needs_opengl
from support.robots import ARM, QUADRUPED, cli, cli_json


def test_a_student_observes_nothing_that_only_a_simulator_knows():
    walker, teacher = load_robot(QUADRUPED), load_robot(TEACHER)
    blind = student_layout(walker, walker)
    assert not blind.observes("base_linear_velocity") and blind.history.length == 8
    assert (
        student_layout(teacher, teacher).observations
        == load_robot(CAMERA).config.policy.observations
    )
    with pytest.raises(InputError, match="its joints and their modes"):
        student_layout(load_robot(ARM), teacher)


@pytest.mark.slow
def test_a_blind_student_walks_and_its_folder_is_not_written_over(tmp_path):
    command = "train-policy", QUADRUPED, "--teacher", QUADRUPED, "--out", tmp_path / "out"
    student = load_robot(Path(cli_json(*command, "--steps", 9000, "--ranges", "none")["robot"]))
    assert try_policy(student).figures["distance"] > 1.2
    assert "exists; choose another --out" in cli(*command).stderr


@pytest.mark.slow
def test_a_student_with_a_camera_gets_a_robot_file_that_needs_no_tracker(tmp_path):
    needs_opengl()
    options = "--teacher", TEACHER, "--randomise-looks", "--steps", 1500, "--out", tmp_path / "out"
    result = cli_json("train-policy", TEACHER, *options)
    student, losses = load_robot(Path(result["robot"])), [own["loss"] for own in result["history"]]
    # Later rounds hold the student's own mistakes, so the loss need not fall in so short a run.
    assert not student.config.tracked_objects and max(losses) < 0.5
    assert np.isfinite(try_policy(student, 1.0).shortfall)


def test_a_student_finds_a_small_object_among_deep_edges():
    random, lessons = np.random.default_rng(0), []
    for row, column, link in random.integers([14, 3, 0], [27, 26, 28], (400, 3)):
        depths = np.where(np.arange(32)[:, None] < 10, 2.0, np.ones((32, 32)))
        depths[row : row + 3, column : column + 3] -= 0.04
        depths[:12, link : link + 4] = 0.6
        lessons.append(Lesson(Fed(np.zeros(1), {"front": depths[None]}), np.array([row, column])))
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        pupil = _Learner(Lessons.of(lessons), [True], 6000)
        for _ in range(6):
            pupil.study(Lessons.of(lessons[:350]))
    assert np.mean([np.abs(pupil(own.seen) - own.action) for own in lessons[350:]]) < 1


def test_the_exported_network_acts_on_the_twins_joints(tmp_path, arm, monkeypatch):
    pytest.importorskip("gymnasium", reason="needs the extra `train`")
    from sim2real_inverse.inverse_model.model import InverseModel
    from sim2real_inverse.inverse_model.twin import Twin
    from sim2real_inverse.learning.fitting.network_fit import _initial_weights
    from sim2real_inverse.tools.export.files import export_model

    weights = {k: v.numpy() for k, v in _initial_weights(6, torch.Generator()).items()}
    # It has learned that the first joint needs 3 Nm more.
    weights["own.b3"][0] = 3.0
    ones = np.ones((6, 1, 5), np.float32)
    weights |= {
        "mean": 0 * ones,
        "scale": ones,
        "low": -9 * ones,
        "high": 9 * ones,
        "output_scale": ones[:, 0, 0],
    }
    speeds = []
    for name, network, torque in (("plain", None, 0.0), ("learned", ResidualNetwork(weights), 3.0)):
        export_model(
            arm, InverseModel(1, Twin.of_source(arm), network=network), tmp_path / name, False
        )
        (env := make_env(ARM, ranges="none", twin=tmp_path / name)).reset(seed=0)
        for _ in range(5):
            env.step(np.eye(6)[0] * torque / env._command.scale[0])
        speeds.append(env._plant.data.qvel.copy())
    assert speeds[1] == pytest.approx(speeds[0], abs=1e-3)
