import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.ranges import NO_RANGES, Ranges, load_ranges
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import QUADRUPED, cli, cli_json


def read(folder, text):
    (folder / "ranges.yaml").write_text(text)
    return load_ranges(folder / "ranges.yaml")


def test_default_draws_fill_their_ranges_evenly(quadruped):
    randomiser, random = Randomiser(quadruped, Ranges()), np.random.default_rng(0)
    draws = [randomiser.draw(random) for _ in range(600)]
    expected = {
        "link_mass": (0.8, 1.2),
        "floor_friction": (0.3, 1.2),
        "strength": (0.85, 1.15),
        "center_shift": (-0.015, 0.015),
        "delay": (0, 0.02),
        "gyro_noise": (0, 0.05),
        "step": (0, 0.015),
        "slope": (0, 10),
        "push": (50, 150),
    }
    for name, (least, most) in expected.items():
        shares = (np.array([draw[name] for draw in draws]) - least) / (most - least)
        assert np.quantile(shares, [0, 0.25, 0.75, 1]) == pytest.approx(
            [0, 0.25, 0.75, 1], abs=0.06
        )
    assert np.std([draw["strength"].mean() for draw in draws]) > 0.07


def test_what_is_drawn_is_what_the_plant_gets(quadruped, tmp_path):
    ranges = read(tmp_path, "damping: [0, 0.05]\nadded_mass: 3e0\nstrength: {rear_left_knee: 0.5}")
    randomiser, random = Randomiser(quadruped, ranges), np.random.default_rng(0)
    values = randomiser.draw(random)
    plant = Plant(quadruped, randomiser.gap(values, random))
    model, masses = plant.model, quadruped.model.body_mass[1:] * values["link_mass"]
    assert model.dof_damping[6:] == pytest.approx(values["damping"])
    assert model.body_mass[1:14] == pytest.approx(masses + 3 * np.eye(13)[0])
    assert model.actuator_gainprm[:, 0] == pytest.approx(35 - 17.5 * np.eye(12)[8])
    assert model.geom("floor").friction[0] == values["floor_friction"]


@pytest.mark.parametrize(("ranges", "level"), [(Ranges(), 0.0), (NO_RANGES, 1.0)])
def test_a_curriculum_begins_with_the_simulator_itself(quadruped, ranges, level):
    randomiser = Randomiser(quadruped, ranges)
    for name, value in randomiser.draw(np.random.default_rng(0), level).items():
        assert value == pytest.approx(randomiser.usual[name])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("delay: [0.02, 0]", "delay: 0.02 is above 0"),
        ("delay: [0, 20]", "less than or equal to 1"),
        ("strength: [0, 1]", "greater than 0"),
        ("push: [1, 2, 3]", r"push: should be \[least, greatest\]"),
        ("push: on", "one number, or `off`"),
        ("slopes: 3", "did you mean 'slope'"),
        ("friction: {elbow: 1}", "unknown joint 'elbow'"),
        ("link_mass: {tail: 1}", "unknown body 'tail'"),
    ],
)
def test_bad_ranges_say_what_is_wrong(quadruped, tmp_path, text, expected):
    with pytest.raises(InputError, match=expected):
        Randomiser(quadruped, read(tmp_path, text))


def test_a_sweep_ranks_what_hurts_and_writes_ranges_for_that_alone(tmp_path):
    swept = NO_RANGES.model_dump() | {"delay": [0, 0.08], "gyro_drift": [0, 1e-4]}
    (tmp_path / "swept.yaml").write_text(str(swept))
    command = ("sweep", QUADRUPED, "--ranges", tmp_path / "swept.yaml", "--out", tmp_path)
    result = cli_json(*command, "--episodes", 4, "--jobs", 1)
    first, second = result["parameters"]
    assert (first["parameter"], first["value"], result["matter"]) == ("delay", 0.08, ["delay"])
    assert first["worst_error"] > first["error"] > 1.5 * second["error"]
    assert load_ranges(result["ranges"]) == NO_RANGES.model_copy(update={"delay": [0, 0.08]})
    assert (tmp_path / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert "--force" in cli(*command).stderr
