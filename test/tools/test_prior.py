from dataclasses import replace

import numpy as np
import pytest

from sim2real_inverse import InputError, evaluate
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.run_folder.store import ModelStore, open_model
from sim2real_inverse.tools.export.files import export_model
from support.robots import ARM, arm_file, cli_json

pytestmark = pytest.mark.slow


def errors(gap, episodes=1, **options):
    return evaluate(ARM, gap=gap, episodes=episodes, **options)["errors"]


def test_a_prior_helps_with_no_data_and_hands_over_to_a_fitted_twin(arm_prior):
    (direct,), (at_once,) = (
        errors("arm/severe", method="direct"),
        errors("arm/severe", model=arm_prior),
    )
    assert at_once < 0.6 * direct
    assert errors("arm/severe", model=arm_prior, learn_time=10)[0] < at_once / 5


def test_a_prior_leaves_a_robot_with_no_gap_alone(arm_prior):
    assert errors(None, model=arm_prior)[0] < 1.03 * errors(None, method="direct")[0]


def test_a_prior_that_reads_the_robot_wrongly_is_not_used(arm, arm_prior, tmp_path):
    model = open_model(arm_prior, arm)
    stubborn = dict.fromkeys(("value.low", "value.high"), model.prior.weights["value.high"])
    (tmp_path / "wrong").write_bytes(
        to_bytes(
            replace(model, prior=model.prior._replace(weights=model.prior.weights | stubborn)), arm
        )
    )
    (tmp_path / "gap.yaml").write_text("strength: 0.97")
    (own,) = errors(tmp_path / "gap.yaml", model=tmp_path / "wrong")
    assert own == pytest.approx(errors(tmp_path / "gap.yaml", method="direct")[0], rel=0.01)


def test_a_prior_is_stored_checked_and_not_exported(arm, arm_prior, tmp_path):
    model = open_model(arm_prior, arm)
    assert model.trusted and ModelStore(tmp_path, arm).admit(model, "given").trusted
    assert open_model(tmp_path, arm).prior.weights.keys() == model.prior.weights.keys()
    broken = replace(
        model,
        prior=model.prior._replace(weights=model.prior.weights | {"joint1.w": np.zeros((3, 3))}),
    )
    with pytest.raises(InputError, match="not a whole"):
        from_bytes(to_bytes(broken, arm), arm)
    with pytest.raises(InputError, match="a prior holds no twin"):
        export_model(arm, model, tmp_path, force=False)


def test_through_the_nodes_a_prior_is_in_use_from_the_start(arm_prior, lab):
    options = ("--sim", "mujoco", "--sim-time", "--gap", "arm/severe", "--no-explore", "--no-learn")
    options += ("--model", arm_prior, "--duration", 1, "--run-dir", lab.folder / "run")
    robot = arm_file(lab.folder, safety={"timeout": 5})
    (episode,) = cli_json("run", robot, *options, env=lab.environment)["episodes"]
    assert episode["model"] == 1 and episode["error"] < 0.09
