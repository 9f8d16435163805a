"""Whether the cameras' pictures come, can be read, and show anything."""

import time

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.checkup.topics import explain_silence
from sim2real_inverse.ros.io.camera_topics import CameraTopics
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, warning
from sim2real_inverse.vision.pictures import as_floats

_BLANK = 0.01  # The spread of a picture, in colour or in m, below which it shows nothing.
_SLOW = 0.6  # Of its `rate`.


class CameraCheck:
    def __init__(self, node: SuiteNode) -> None:
        self._node, self._cameras = node, node.robot.config.cameras
        self._arrivals: dict[str, list[float]] = {name: [] for name in self._cameras}
        self._newest: dict[str, Array] = {}
        self._refusals: dict[str, str] = {}
        self._topics: CameraTopics | None = None
        self._unheard = ""
        try:
            self._topics = CameraTopics(node, self._refusals.__setitem__)
        except InputError as refusal:
            self._unheard = str(refusal)

    def listen(self) -> None:
        """Takes what has come."""
        for observed in self._topics.take() if self._topics else ():
            self._arrivals[observed.name].append(time.monotonic())
            self._newest[observed.name] = observed.values

    def findings(self) -> list[Finding]:
        """One for each camera."""
        if self._unheard:
            return [error("cameras", self._unheard, "set it in the robot file")]
        return [self._judge(name) for name in self._cameras]

    def _judge(self, name: str) -> Finding:
        own, key, arrivals = self._cameras[name], f"cameras.{name}", self._arrivals[name]
        if not arrivals and name in self._refusals:
            return error("cameras", self._refusals[name], f"change {key}, or the camera's driver")
        if not arrivals:
            return explain_silence(self._node, f"{key}.topic", own.topic or "", own.message_type)
        waits = np.diff([*arrivals, time.monotonic()])
        if waits.max() > own.timeout:
            message = f"{own.topic} had no picture for {waits.max():.2f} s, which is a fault"
            return error("cameras", message, f"send smaller pictures, or raise {key}.timeout")
        if as_floats(self._newest[name]).std(axis=(0, 1)).max() < _BLANK:
            return warning("cameras", f"{own.topic} is blank", "see to the lens and the light")
        message = f"{own.topic} has {(rate := 1 / waits.mean()):.0f} pictures a second"
        if rate < _SLOW * own.rate:
            return warning("cameras", f"{message}, not {own.rate:g}", f"set {key}.rate")
        return fine("cameras", message)
