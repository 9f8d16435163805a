"""The processes that learn from a bag as they would from a robot."""

import json
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.storage.files import refuse_output_in
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.ros.launch.graph import Graph, Place, Process
from sim2real_inverse.ros.network.namespaces import NAMESPACE
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import REAL, origin_of, recorded_gap, with_recorded_gains
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.schema.policy import ComputedTorqueConfig
from sim2real_inverse.schema.ros import placed_under

_NAMESPACE = "/sim2real_replay"


def replay_graph(
    robot: Path,
    bags: Sequence[Path] = (),
    run_dir: Path | None = None,
    model: Path | None = None,
    speed: float = 1.0,
) -> Graph:
    """With no bags, the nodes wait for another player."""
    if not 0 < speed < math.inf:
        raise InputError(f"the speed is a positive number, not {speed}")
    loaded, notes = with_recorded_gains(load_robot(robot), bags)
    config = loaded.config
    if config.policy is None and not loaded.base.moves:
        # Learning needs no policy, but the nodes keep its pace.
        holding = ComputedTorqueConfig(type="computed_torque", rate=min(50.0, config.rate))
        config = config.model_copy(update={"policy": holding})
    load_policy(Robot(config))
    loaded.base.check_sensors()
    if bags:
        config = config.with_standard_types()
    if model is not None:
        open_model(model, loaded)
    if run_dir is not None:
        refuse_output_in(bags, run_dir)
    load_logs(bags, loaded)
    folder, origin = RunFolder.at(run_dir, config.name), origin_of(loaded) | REAL
    if (gap := recorded_gap(bags)) is not None:
        origin["gap"] = gap
    folder.check(origin)
    place = Place.apart("replay", _NAMESPACE if bags else NAMESPACE)
    place.open(folder, config.for_stand_in(place.prefix), origin)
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
    else:
        topics = (*config.ros.topics, "/clock")
        remaps = " ".join(f"{topic}:={placed_under(place.prefix, topic)}" for topic in topics)
        notes.append(f"to begin, on that domain: ros2 bag play BAG --clock --remap {remaps}")
    return Graph(folder, [replace(p, remaps=place.remaps) for p in processes], place, notes)
