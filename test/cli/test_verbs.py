import subprocess
import sys

import pytest

from support.robots import ARM, ROOT, cli, cli_json, write_bag


@pytest.mark.slow
def test_a_model_trained_from_a_bag_helps_in_closed_loop(arm, severe_recordings, tmp_path):
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:3])
    trained = cli_json("train", ARM, bag, "--out", tmp_path / "out")
    assert trained["replay"]["twin_rms"] < trained["replay"]["source_rms"] / 5
    assert trained["command"]["model_rms"] < trained["command"]["baseline_rms"] / 5
    evaluate = ("evaluate", ARM, "--gap", "arm/severe", "--episodes", 1)
    direct = cli_json(*evaluate, "--method", "direct")
    assert (direct["episodes"], direct["falls"]) == (1, 0)
    assert cli_json(*evaluate, "--model", tmp_path / "out")["error"] < direct["error"] / 10


@pytest.mark.slow
def test_a_trained_folder_is_all_that_inspect_report_and_export_need(
    arm, severe_recordings, tmp_path
):
    bag = write_bag(tmp_path / "bag", arm, severe_recordings[:2])
    topics = cli_json("inspect", bag)["topics"]
    assert topics["/joint_states"]["type"] == "sensor_msgs/msg/JointState"
    assert topics["/joint_states"]["messages"] == 2500
    assert "/joint_states" in cli("inspect", bag, "--robot", ARM, env={"COLUMNS": "150"}).stdout
    assert "replayed motion" in cli("train", ARM, bag, "--out", tmp_path / "out").stdout
    assert "ms late" in cli_json("report", tmp_path / "out")["findings"][1]
    assert "replayed motion" in (tmp_path / "out/report/report.html").read_text()
    assert cli_json("export", tmp_path / "out", "--out", tmp_path)["twin"].endswith("twin.xml")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["evaluate", "gone.yaml"], "gone.yaml"),
        (["evaluate", ARM, "--method", "magic"], "direct"),
        (["evaluate", ARM, "--gap", "gone.yaml"], "arm/moderate"),
        (["evaluate", ARM, "--model", ARM], "not a whole"),
        (["train", ARM, "gone", "--out", "unused"], "no bag at gone"),
        (["train", ARM, "gone", "--out", "unused", "--device", "tpu"], "valid choices: cpu"),
        (["inspect", "config"], "holds no .mcap"),
        (["inspect", "README.md"], "not a readable MCAP"),
        (["report", ARM], "nothing follows it"),
        (["export", "config", "--out", "unused"], "a robot file and then one model"),
        (["run", ARM, "--sim", "bullet"], "mujoco"),
        (["run", ARM, "--gap", "arm/severe"], "--sim"),
        (["demo", "hexapod"], "arm, quadruped"),
        (["sweep", ARM, "--ranges", ARM], "unknown key 'name'"),
        (["pretrain", ARM, "--out", "unused", "--ranges", "gone.yaml"], "gone.yaml"),
        (["bench", "walk", ARM, "--gap", "arm/severe"], "does not walk"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(arguments, expected):
    result = cli(*arguments, "--json")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1 and expected in result.stderr


def test_offline_work_loads_no_ros():
    script = (
        "import sys, sim2real_inverse.cli.app, sim2real_inverse.tools.offline_training,"
        " sim2real_inverse.tools.report.page, sim2real_inverse.tools.export.files,"
        " sim2real_inverse.benchmarks.evaluation; sys.exit('rclpy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
