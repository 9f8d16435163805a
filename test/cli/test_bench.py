import json
import os
from pathlib import Path

import pytest

from support.robots import cli, cli_json

pytestmark = pytest.mark.benchmark


def test_the_short_transfer_benchmark_closes_the_gap_and_resumes(tmp_path):
    command = ("bench", "transfer", "--short", "--gap", "arm/severe", "--out", tmp_path)
    result = cli_json(*command)
    rows = {(row["gap"], row["method"]): row for row in result["rows"]}
    assert rows["arm/severe", "inverse"]["gap_closed"] > 0.9
    assert rows["none", "inverse"]["minus_direct"][1] < 0.03 * rows["none", "direct"]["error"]
    assert (tmp_path / "transfer.png").read_bytes().startswith(b"\x89PNG")

    lost, *kept = sorted((tmp_path / "jobs").iterdir())
    written = [path.stat().st_mtime_ns for path in kept]
    lost.unlink()
    resumed = cli(*command, "--json")
    assert json.loads(resumed.stdout) == result and "3 of 4 results come from" in resumed.stderr
    assert [path.stat().st_mtime_ns for path in kept] == written


def test_the_short_paper_benchmark_cancels_a_motor_bias(tmp_path):
    pytest.importorskip("gymnasium", reason="the paper's models come with Gymnasium")
    # Each task takes most of a minute, so only the harder runs where its expert is at hand.
    options, least = ["--task", "reacher"], 0.6
    if data := os.environ.get("SIM2REAL_TEST_DATA"):
        options, least = ["--task", "half_cheetah", "--experts", Path(data) / "gym"], 0.9
    rows = cli_json("bench", "paper", "--short", "--out", tmp_path, *options)["rows"]
    scores = {row["method"]: row["score"] for row in rows if row["condition"] == "s=0.6 r=1"}
    assert scores["direct"] < least < scores["inverse"]


def test_the_short_gauntlet_runs_on_a_cluster(tmp_path):
    distributed = pytest.importorskip("distributed", reason="the extra `cluster` is absent")
    options = ("bench", "gauntlet", "--short", "--draws", 1, "--out", tmp_path, "--cluster")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        result = cli_json(*options, address := cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > 0
    assert result["share_worse"] == 0 and result["median_gap_closed"] > 0.75
    assert (tmp_path / "gauntlet.png").read_bytes().startswith(b"\x89PNG")
    refused = cli(*options, address.replace("tcp", "typo"))
    assert refused.returncode and "no Dask scheduler" in refused.stderr


def test_the_load_benchmark_reads_every_tick():
    (row,) = cli_json("bench", "load", "--minutes", 0.1)["rows"]
    assert row["ticks"] == 3000 and row["speed_up"] > 0
