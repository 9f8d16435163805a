"""What a run's data comes from: which robot, under which gains, and with which gap."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model_file import stored_identity
from sim2real_inverse.recordings.storage.files import find_bags, storage_files
from sim2real_inverse.recordings.writing.segments import segment_origin
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import Record, first_difference, gains, physics
from sim2real_inverse.schema.robot_file import is_resolved
from sim2real_inverse.schema.yaml_file import read_yaml

REAL: Record = {"simulated": False, "gap": None}


def origin_of(robot: Robot) -> Record:
    """As far as the robot file tells."""
    driver = Calibration(robot.config)
    return {
        "robot": robot.config.name,
        "joints": robot.joints,
        "mode": robot.config.actuation.mode,
        "rate": robot.config.rate,
        **gains(robot),
        "ros.joints": {"scale": driver.scale[0].tolist(), "offset": driver.offset[0].tolist()},
    }


def stand_in_origin(robot: Robot, sim: str, gap_digest: str) -> Record:
    """A stand-in is the model and the gap together, so a change to either makes another robot."""
    return {"simulated": True, "sim": sim, "gap": gap_digest, "model": physics(robot)}


def with_recorded_gains(
    robot: Robot, paths: Sequence[Path], assumed: Record | None = None
) -> tuple[Robot, list[str]]:
    """The robot as it was when a run recorded these bags, and a note where that is another.

    `assumed` is the origin of bags that tell none.
    """
    own, mode = gains(robot), robot.config.actuation.mode
    usual = _in_order(assumed, robot.joints) or own
    found: list[tuple[Path, Record]] = []
    folders: dict[Path, Record] = {}
    for bag in (bag for path in paths for bag in find_bags(path)):
        if (origin := segment_origin(bag)) == {}:
            folder = (bag if bag.is_dir() else bag.parent).resolve().parent.parent
            if folder not in folders:
                folders[folder] = gains_in_robot_files(folder)
            origin = folders[folder]
        if origin and origin["mode"] != mode:
            raise InputError(f"{bag} holds {origin['mode']} commands, and actuation.mode is {mode}")
        found.append((bag, _in_order(origin, robot.joints) or usual))
    for bag, other in found:
        if change := first_difference(found[0][1], other):
            raise InputError(
                f"{found[0][0]} and {bag} were recorded under different gains ({change});"
                " use one at a time"
            )
    if not found or not (change := first_difference(found[0][1], own)):
        return robot, []
    actuation = robot.config.actuation.model_copy(update=found[0][1])
    note = f"the bags were read with the gains that they were recorded under: {change}"
    return Robot(robot.config.changed(actuation=actuation)), [note]


def bag_digests(paths: Sequence[Path]) -> list[str]:
    """Of each bag's messages, to notice one that was replaced."""
    digests = []
    for bag in (bag for path in paths for bag in find_bags(path)):
        digest = hashlib.sha256()
        for file in storage_files(bag):
            with file.open("rb") as stream:
                while block := stream.read(1 << 20):
                    digest.update(block)
        digests.append(digest.hexdigest())
    return digests


def recorded_gap(paths: Sequence[Path]) -> str | None:
    """The digest of the gap of the first stand-in among these bags."""
    origins = (segment_origin(bag) or {} for path in paths for bag in find_bags(path))
    return next((origin["gap"] for origin in origins if origin.get("gap") is not None), None)


def gains_in_robot_files(folder: Path) -> Record:
    """The first release's segments do not name their gains, but their run's robot files do.

    Gains that were left to the MJCF are in the run's models alone.
    """
    found: dict[str, Record] = {}
    for file in sorted(folder.glob("robot*.yaml")) if (folder / "run.json").is_file() else []:
        if file.name == "robot.yaml" and file.with_name("robot.resolved.yaml").exists():
            continue
        if is_resolved(file):
            content = read_yaml(file, "robot file")
            joints, actuation = content["joints"], content["actuation"]
            found[file.name] = {"joints": joints, "mode": actuation["mode"]} | {
                key: np.broadcast_to(actuation[key], len(joints)).tolist()
                for key in ("kp", "kd")
                if key in actuation
            }
    if found and not any("kp" in own for own in found.values()):
        for file in sorted(folder.glob("models/model_*.safetensors"))[:1]:
            found[file.name] = stored_identity(file)
    stated = [(name, own) for name, own in found.items() if "kp" in own] or [
        (name, own) for name, own in found.items() if own
    ]
    for name, own in stated:
        if first_difference(stated[0][1], own):
            raise InputError(
                f"{stated[0][0]} and {name} in {folder} give different gains, and its segments do"
                " not say which they were recorded under; move out the robot files and the"
                " segments of all gains but one"
            )
    return stated[0][1] if stated else {}


def _in_order(origin: Record | None, joints: list[str]) -> Record | None:
    if not origin or "kp" not in origin or not set(joints) <= set(origin["joints"]):
        return None
    return {key: [origin[key][origin["joints"].index(j)] for j in joints] for key in ("kp", "kd")}
