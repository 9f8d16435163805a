import subprocess
import sys

import pytest

from support.robots import ARM, ROOT, cli, cli_json, write_bag


def test_a_model_trained_from_a_bag_helps_in_closed_loop(arm, severe_recordings, tmp_path):
    bag = write_bag(tmp_path / "bag", arm, severe_recordings)
    trained = cli_json("train", ARM, bag, "--out", tmp_path / "out")
    assert trained["replay"]["twin_rms"] < trained["replay"]["source_rms"] / 5
    assert trained["command"]["model_rms"] < trained["command"]["baseline_rms"] / 5
    evaluate = ("evaluate", ARM, "--gap", "arm/severe", "--episodes", 1)
    direct = cli_json(*evaluate, "--method", "direct")
    assert (direct["episodes"], direct["falls"]) == (1, 0)
    assert cli_json(*evaluate, "--model", tmp_path / "out")["error"] < direct["error"] / 10


def test_training_on_a_physical_robots_bag_beats_its_baselines(examples, outside_data, tmp_path):
    logs = outside_data / "logs/go2_suspended"
    robot = examples / "go2_suspended.yaml"
    result = cli_json("train", robot, logs / "train", "--test", logs / "test", "--out", tmp_path)
    assert result["replay"]["twin_rms"] < result["replay"]["source_rms"]
    assert result["command"]["model_rms"] < result["command"]["baseline_rms"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["evaluate", "gone.yaml"], "gone.yaml"),
        (["evaluate", ARM, "--method", "magic"], "direct"),
        (["evaluate", ARM, "--gap", "gone.yaml"], "arm/moderate"),
        (["evaluate", ARM, "--model", ARM], "not a whole"),
        (["train", ARM, "gone", "--out", "unused"], "no bag at gone"),
        (["run", ARM, "--sim", "bullet"], "mujoco"),
        (["run", ARM, "--gap", "arm/severe"], "--sim"),
        (["demo", "hexapod"], "arm"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(arguments, expected):
    result = cli(*arguments, "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1 and expected in result.stderr


def test_offline_work_loads_no_ros():
    script = (
        "import sys, sim2real_inverse.cli.app, sim2real_inverse.learning.offline,"
        " sim2real_inverse.simulation.evaluation; sys.exit('rclpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
