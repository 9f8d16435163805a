"""The exported network, as torques on a twin's joints."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.runtimes.onnx import open_onnx
from sim2real_inverse.robot.model import Robot

# One for each process, since a session cannot be sent to a worker.
_opened = lru_cache(maxsize=2)(lambda path, changed: open_onnx(path))


class LearnedForces:
    """Those of steady motion. Its own acceleration would feed back into a simulated joint."""

    def __init__(self, path: Path, robot: Robot) -> None:
        self._file = path, path.stat().st_mtime_ns
        session = _opened(*self._file)
        joints = session.get_modelmeta().custom_metadata_map.get("joints")
        if joints is None or json.loads(joints) != robot.joints:
            raise InputError(f"{path} is not the network that `export` wrote for these joints")
        self._motion = np.zeros((1, *session.get_inputs()[0].shape[1:]), np.float32)

    def __call__(self, q: Array, dq: Array) -> Array:
        self._motion[0, :, 0], self._motion[0, :, 1] = q, dq
        # The network gives what the drives have to overcome.
        return np.negative(_opened(*self._file).run(None, {"motion": self._motion})[0][0])
