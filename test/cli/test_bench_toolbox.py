"""Short runs, which show that each rival learns at all."""

import pytest

import sim2real_inverse as s2r
from sim2real_inverse.benchmarks import imagination
from sim2real_inverse.benchmarks.cameras import methods
from sim2real_inverse.benchmarks.rivals import alignment, cycle_gan, prior_tuning, world_model
from sim2real_inverse.simulation.stand_in.gap import load_gap
from support.cameras import CAMERA, TEACHER, needs_opengl
from support.robots import ARM, cli_json, edited

pytestmark = pytest.mark.benchmark


def test_each_rival_of_the_translator_changes_what_the_policy_does(tmp_path, monkeypatch):
    needs_opengl()
    for module, key, value in [
        (alignment, "STEPS", 30),
        (cycle_gan, "STEPS", 20),
        (methods, "_LESSON_STEPS", 1000),
    ]:
        monkeypatch.setattr(module, key, value)
    file, names = (
        edited(CAMERA, tmp_path, learning={"picture_time": 5}),
        ["direct", "cycle-gan", "dann", "mmd"],
    )
    contest = methods.tuning_jobs(file, TEACHER, None, names, 1)[0].contest
    results = methods.ContestJob(contest, tuple((name, 1.0) for name in names), 0).run()
    assert len({error for _, error in results.values()}) == 4


def test_imagination_has_a_row_for_each_method(quadruped, tmp_path, monkeypatch):
    pytest.importorskip("stable_baselines3", reason="needs the extra `train`")
    for module, key, value in [
        (world_model, "MODEL_STEPS", 30),
        (world_model, "POLICY_STEPS", 5),
        (imagination, "_ANCHORS", [0.1]),
        (imagination, "_TUNING_EPISODES", 1),
    ]:
        monkeypatch.setattr(module, key, value)
    monkeypatch.setattr(imagination.ppo, "StopSignal", type("Never", (), {"received": False}))
    figures = imagination.imagination_figures(
        quadruped, load_gap("quadruped/weak"), tmp_path, 15, 9000, 1, 1, lambda: None
    )
    direct, inverse, *others = (row["error"] for row in figures["rows"])
    assert inverse < direct and len({direct, *others}) == 3


def test_each_way_to_adapt_a_prior_beats_the_prior_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(prior_tuning, "REPTILE_ROBOTS", 4)
    prior = cli_json("pretrain", ARM, "--out", tmp_path, "--robots", 40, "--checks", 2)["model"]
    options = {"gap": "arm/severe", "model": prior, "episodes": 1}
    before = s2r.evaluate(ARM, **options)["error"]
    for method in ("fine-tune", "reptile", "progressive"):
        assert s2r.evaluate(ARM, method=method, learn_time=6, **options)["error"] < before
    with pytest.raises(s2r.InputError, match="needs a prior"):
        s2r.evaluate(ARM, method="reptile")
