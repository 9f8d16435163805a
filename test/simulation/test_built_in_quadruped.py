import pytest

from support.robots import cli_json


def test_it_weighs_12_kg_and_its_policy_is_small(quadruped):
    assert (quadruped.model.body_mass.sum(), quadruped.size) == (pytest.approx(12), 12)
    assert quadruped.config.policy.file.stat().st_size < 1e6


@pytest.mark.parametrize("gap", ["floor/thresholds", "floor/mats"])
def test_it_trots_at_its_command_over_steps(gap):
    result = cli_json("bench", "walk", "--gap", gap, "--minutes", 0.2)
    assert result["falls"] == 0 and result["mean_speed"] == pytest.approx(0.8, rel=0.1)
