"""What a release stored must open in every later one. Never remake these files; add a folder."""

import json
import shutil
from pathlib import Path

import pytest

import sim2real_inverse
from support.robots import cli, cli_json


@pytest.fixture
def run(tmp_path):
    """A run of a two-joint arm, less all its segments but one, and with a prior beside it."""
    return Path(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "moved"))


def test_its_bags_and_ranges_open_whole(run, tmp_path):
    found = cli_json("inspect", run)
    assert found["usable_seconds"] == pytest.approx(2.55)
    least = [joint["range"][0] for joint in found["joints"]["/joint_states"].values()]
    assert least == pytest.approx([0.2665, 0.3397])
    words = (
        "--ranges",
        run / "ranges.yaml",
        "--episodes",
        2,
        "--jobs",
        1,
        "--out",
        tmp_path / "out",
    )
    swept = {
        row["parameter"]: row for row in cli_json("sweep", run / "robot.yaml", *words)["parameters"]
    }
    assert swept["delay"]["curve"][-1]["value"] == 0.02731


def test_it_resumes_with_its_model_and_its_count_of_commands(run):
    with sim2real_inverse.Session(run / "robot.yaml", run_dir=run, lockstep=True) as session:
        session.learning = False
        session.reset()
        resumed = [session.step(0.005 * tick, [0.3, 0.4], [0, 0]) for tick in range(20)]
    with sim2real_inverse.Session(run / "robot.yaml", "direct", lockstep=True) as session:
        session.reset()
        direct = [session.step(0.005 * tick, [0.3, 0.4], [0, 0]) for tick in range(20)]
    assert resumed[0] != pytest.approx(direct[0], rel=0.05)
    assert json.loads((run / "commands.json").read_text())["recorded"] == 7743 + 20
    assert (run / "bags/segment_000005/metadata.yaml").exists()


def test_a_model_that_was_only_superseded_is_still_accepted(run):
    ledger = json.loads((run / "models/ledger.json").read_text())
    passed_over = {"accepted": False, "reason": "replaced by a newer model"}
    ledger["verdicts"].append(ledger["verdicts"][0] | passed_over)
    (run / "models/ledger.json").write_text(json.dumps(ledger))
    assert cli_json("export", run, "--out", run / "twin")["twin"]


def test_its_model_and_its_prior_still_help(run):
    def error(**how):
        robot, gap = run / "robot.yaml", run / "gap.yaml"
        return sim2real_inverse.evaluate(robot, gap=gap, episodes=1, **how)["error"]

    direct = error(method="direct")
    assert error(model=run) < direct / 10
    assert error(model=run / "prior.safetensors") < direct / 1.5


def test_it_can_be_reported_on_even_where_its_model_has_gone(run):
    assert "late" in " ".join(cli_json("report", run)["findings"])
    own = run.with_name("own")
    own.mkdir()
    for name in ("robot.yaml", "pair.xml"):
        (run / name).rename(own / name)
    assert "give your robot file too" in cli("export", run, "--out", own).stderr
    assert cli_json("export", own / "robot.yaml", run, "--out", own)["network"]
