"""What a release stored must open in every later one. Never remake these files; add a folder."""

import shutil
from pathlib import Path

import pytest

import sim2real_inverse
from sim2real_inverse.recordings.writing.command_count import CommandTally
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import origin_of, stand_in_origin
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.simulation.randomising.ranges import load_ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.robots import cli, cli_json, read_recordings


@pytest.fixture
def run(tmp_path):
    """A run of a two-joint arm, less all its segments but one, and with a prior beside it."""
    return Path(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "moved"))


def test_a_run_folder_opens_whole_and_can_be_resumed(run):
    robot = load_robot(run / "robot.yaml")
    folder = RunFolder(run)
    with folder.open(
        robot.config, origin_of(robot) | stand_in_origin(robot, "mujoco", Gap().digest())
    ):
        assert load_robot(folder.robot_file).config == robot.config
    assert ModelStore(folder.models, robot).accepted == [1]
    assert CommandTally(folder.commands_file).figures["recorded"] == 7743
    assert load_ranges(run / "ranges.yaml").delay == [0.0, 0.02731]
    (recording,) = read_recordings(folder.bags / "segment_000004", robot)
    assert len(recording) == 510
    assert recording.qpos.min(axis=0) == pytest.approx([0.2665, 0.3397])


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
