"""Watching a translator in use, which takes the robot to poses that its trial never saw."""

from collections import deque

import numpy as np
from scipy import ndimage

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.vision.camera_twin import DELAY
from sim2real_inverse.vision.pictures import as_floats
from sim2real_inverse.vision.stage import Stage
from sim2real_inverse.vision.twin_renderer import TwinRenderer

_SECONDS, _A_SECOND = 10, 2  # That it goes by, and the pictures in each.


class KnownScene:
    """All that the simulator can show without knowing where the objects are."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._stage, self._outlines = Stage(robot, name), TwinRenderer(robot, name, 1)

    def __call__(self, qpos: Array) -> tuple[Array, Array]:
        """Its picture, and where that is at the robot."""
        self._stage.pose(qpos, hidden := self._outlines.hidden)
        on_robot = np.append(self._stage.on_robot, False)[self._outlines.geoms(qpos, hidden)]
        return as_floats(self._stage.picture()), ndimage.binary_dilation(on_robot)


def robot_error(picture: Array, known: Array, at_robot: Array) -> float:
    """The background is learned by heart, so it is the robot that tells."""
    return float(np.minimum(np.abs(picture - known), 0.3)[at_robot | ~at_robot.any()].mean())


def beyond(picture: Array, known: Array, at_robot: Array) -> Array:
    """Where it shows something else, beside the robot."""
    differs = np.linalg.norm(picture - known, axis=-1) > (0.12 if picture.shape[-1] > 1 else 0.02)
    return np.logical_and(differs, ~at_robot)


class Audit:
    def __init__(self, robot: Robot, translator: Translator) -> None:
        self.translator, self._known = translator, KnownScene(robot, translator.camera)
        self._rows: deque[tuple[float, float]] = deque(maxlen=_SECONDS * _A_SECOND)

    def objection(self, footage: Footage) -> str:
        """Why it must be dropped, if it must, with these pictures as the newest."""
        sample = footage[:: max(1, round(len(footage) / (_A_SECOND * footage.seconds)))]
        for picture, qpos in zip(
            sample.pictures, sample.qpos(self.translator.twin.view[DELAY]), strict=True
        ):
            own, known = self.translator(picture), self._known(qpos)
            gain = robot_error(as_floats(picture), *known) - robot_error(own, *known)
            self._rows.append((gain, float(beyond(own, *known).mean())))
        gain, unknown = np.median(self._rows, axis=0)
        if len(self._rows) < _SECONDS * _A_SECOND:
            return ""
        if unknown > self.translator.figures["most_unknown"]:
            return "it shows much that the simulator's scene does not have"
        return "the real pictures are nearer to the simulator's without it" * int(gain < 0)
