"""A digest of all that a benchmark's result depends on, so that a stale one is never reused."""

import hashlib
import secrets
from functools import cache
from importlib.metadata import version
from pathlib import Path

import mujoco
import numpy as np

from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import network_bytes
from sim2real_inverse.schema.policy import entry_points

_LIBRARIES = ("mujoco", "numpy", "onnxruntime", "scipy", "torch")


def inputs_digest(robot: Robot, *others: bytes) -> str:
    """Of the robot, the suite's own code, its libraries, and the `others`."""
    if entry_points(robot.config.policy):
        # A user's code may read anything at all.
        return secrets.token_hex()
    compiled = np.empty(mujoco.mj_sizeModel(robot.model), np.uint8)
    mujoco.mj_saveModel(robot.model, buffer=compiled)
    files = map(network_bytes, robot.config.files)
    return _digest(_code(), robot.config.to_yaml().encode(), compiled.tobytes(), *files, *others)


@cache
def _code() -> bytes:
    sources = map(Path.read_bytes, sorted(Path(__file__).parents[1].rglob("*.py")))
    return _digest(*sources, *(version(name).encode() for name in _LIBRARIES)).encode()


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
