"""Setting the benchmark up, and boiling its figures down."""

import json
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from sim2real_inverse.errors import InputError, require_extra
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.resources import built_in_robot
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.ros.launch.graph import Graph, Place, Process
from sim2real_inverse.ros.launch.processes import run_graph
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import origin_of
from sim2real_inverse.schema.ros import CommandConfig
from sim2real_inverse.schema.safety import SafetyConfig
from sim2real_inverse.simulation.tasks import task_for

_NEVER = 1e6  # A threshold that no motion reaches.
# A replay does not answer to commands, which would trip these.
_REPLAYED = SafetyConfig(stop_service="none", max_stray=_NEVER, max_oscillation=_NEVER)
_FAULTED = "the controller faulted, so its figures mean nothing; is the machine idle?"


def loop_cost(robot_file: Path, rounds: int, short: bool) -> dict[str, Any]:
    """Medians over the rounds. Ratios are taken within a round."""
    measured = _run("race", robot_file, _REPLAYED, repeats=rounds, window=0.5 if short else 4.0)[
        "rounds"
    ]
    if any(turn["inverse_dynamics"]["faulted"] for turn in measured):
        raise InputError(_FAULTED)

    def ratio(key: str, top: str, bottom: str) -> float:
        return float(median(turn[top][key] / turn[bottom][key] for turn in measured))

    def mean_late(name: str) -> float:
        return float(np.mean([turn[name]["late_share_busy"] for turn in measured]))

    medians = {
        name: {key: median(turn[name][key] for turn in measured) for key in figures}
        for name, figures in measured[0].items()
    }
    return {
        "cpu_over_floor": ratio("cpu_us", "inverse_dynamics", "floor"),
        "cpu_over_message_echo": ratio("cpu_us", "inverse_dynamics", "message_echo"),
        "cpu_over_usual": ratio("cpu_us", "inverse_dynamics", "usual"),
        "round_trip_over_floor": ratio("round_trip_us", "inverse_dynamics", "floor"),
        "step_over_floor": ratio("cpu_us", "step", "floor"),
        "extra_late_points": 100 * (mean_late("inverse_dynamics") - mean_late("floor")),
        "plan_late_beyond_floor_ms": max(
            turn["inverse_dynamics"]["plan_late_ms"] - turn["floor"]["worst_trip_ms"]
            for turn in measured
        ),
        "memory_mb": max(turn["inverse_dynamics"]["memory_mb"] for turn in measured),
        "medians": medians,
        "rounds": measured,
    }


def watch_cost(robot_file: Path, rounds: int) -> dict[str, dict[str, float]]:
    """For each state of `watch`: late ticks in percent, and the points by which they are more than
    with none in the same round, with that figure's standard error."""
    require_extra("viser", "watch", "--watch")
    measured = _run("watched", robot_file, _REPLAYED, repeats=rounds, window=3.0)
    if measured["faulted"]:
        raise InputError(_FAULTED)
    turns = measured["rounds"]
    late = {key: 100 * np.array([turn[key] for turn in turns]) for key in turns[0]}
    return {
        key: {
            "late": float(own.mean()),
            "more": float(np.mean(own - late["none"])),
            "standard_error": float(np.std(own - late["none"]) / max(1, rounds - 1) ** 0.5),
        }
        for key, own in late.items()
    }


def reactions(trials: int) -> dict[str, Any]:
    """For each way to lose the controller: how soon the safe action came, and its effect."""
    measured = _run(
        "reactions", built_in_robot("arm"), SafetyConfig(stop_service="none"), repeats=trials
    )
    events = {}
    for event, rows in measured["trials"].items():
        column = {key: [row[key] for row in rows] for key in rows[0]}
        events[event] = {
            "trials": len(rows),
            "median_ms": median(column["latency_ms"]),
            "p95_ms": float(np.percentile(column["latency_ms"], 95)),
            "speed_before": median(column["speed_before"]),
            "worst_speed_after": max(column["speed_after"]),
            "worst_travel": max(column["travel"]),
        }
    return {"cover_time": measured["cover_time"], "events": events}


def _run(rig: str, robot_file: Path, safety: SafetyConfig, **settings: float) -> Any:
    robot = load_robot(robot_file)
    load_policy(robot), task_for(robot)
    # A stamped command shows which state it answers.
    ros = robot.config.ros.as_recorded().model_copy(
        update={"command": CommandConfig(type="sensor_msgs/JointState")}
    )
    config = robot.config.changed(driver=None, ros=ros, safety=safety, policies={})
    with tempfile.TemporaryDirectory(prefix="sim2real_bench_") as scratch:
        folder, place = RunFolder(Path(scratch)), Place.apart("bench", "/sim2real_bench/sim2real")
        place.open(folder, config.for_stand_in(place.prefix), origin_of(robot))
        parameters = {"robot": str(folder.robot_file), "run_dir": scratch}
        process = Process(rig, {**parameters, **settings}, ends_run=True, remaps=place.remaps)
        if run_graph(Graph(folder, [process], place), quiet=True):
            raise InputError("the benchmark did not finish")
        return json.loads(Path(scratch, f"{rig}.json").read_text())
