"""The processes that learn from a bag as they would from a robot."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sim2real_inverse.bags.loading import load_logs
from sim2real_inverse.bags.storage.files import refuse_output_in
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.run_folder import RunFolder
from sim2real_inverse.learning.store import open_model
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.leg_odometry import check_base_sensors
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.robot.policy_config import ComputedTorqueConfig
from sim2real_inverse.ros.graph import Graph, Process, private_environment

_NAMESPACE = "/sim2real_replay"


def replay_graph(
    robot: Path,
    bags: Sequence[Path] = (),
    run_dir: Path | None = None,
    model: Path | None = None,
    speed: float = 1.0,
) -> Graph:
    """With no bags, the nodes listen on the robot's own topics for another player."""
    if not 0 < speed < math.inf:
        raise InputError(f"the speed is a positive number, not {speed}")
    loaded = load_robot(robot)
    config = loaded.config
    if config.policy is None and not loaded.base_moves:
        # Learning needs no policy, but the nodes keep its pace.
        holding = ComputedTorqueConfig(type="computed_torque", rate=min(50.0, config.rate))
        config = config.model_copy(update={"policy": holding})
    load_policy(Robot(config))
    if loaded.floating:
        check_base_sensors(loaded)
    if bags:
        config = config.changed(ros=config.ros.with_standard_types())
    if model is not None:
        open_model(model, loaded)
    if run_dir is not None:
        refuse_output_in(bags, run_dir)
    load_logs(bags, loaded)
    folder = RunFolder.prepare(run_dir, config)
    files: dict[str, str | bool | float] = {"robot": str(folder.robot_file)}
    run = {**files, "run_dir": str(folder.path)}
    processes = [
        Process("inverse_dynamics", {**run, "replay": True}),
        Process("sim_policy", files),
        Process("explorer", run),
        Process("trainer", {**run, "model": str(model.absolute()) if model else ""}),
    ]
    if bags:
        paths = json.dumps([str(bag.absolute()) for bag in bags], ensure_ascii=False)
        playing: dict[str, str | bool | float] = {
            **run,
            "bags": paths,
            "speed": float(speed),
            "recorded_robot": str(robot.absolute()),
        }
        processes.append(Process("bag_player", playing, True))
        # Even on a live robot's domain, no topic is then shared with it or with its suite.
        remaps = {t: _NAMESPACE + t for t in (*config.ros.topics, "/clock", "/diagnostics")}
        processes = [replace(p, remaps={"__ns": _NAMESPACE, **remaps}) for p in processes]
    return Graph(folder, processes, private_environment(own_domain=True))
