"""A floating base's orientation and velocity, from the IMU and odometry topics."""

import time
from collections.abc import Callable

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.node import Inbox, SuiteNode, best_effort

_DEPTH = 50
# Stamps further than this from the joint states' are on another clock, or absent.
_SAME_CLOCK = 1.0


class _Sensor:
    def __init__(self, topic: str, inbox: Inbox, decode: Callable[[bytes], tuple[float, Array]]):
        self._topic, self._inbox, self._decode = topic, inbox, decode
        self._samples: list[tuple[float, Array]] = []
        self._heard = -np.inf

    def at(self, times: Array, timeout: float) -> Array:
        """The latest sample at each time."""
        fresh = [self._decode(raw) for raw, _ in self._inbox.take()]
        fresh = [sample for sample in fresh if np.isfinite(sample[1]).all()]
        if fresh:
            self._samples, self._heard = self._samples[-_DEPTH:] + fresh, time.monotonic()
        if time.monotonic() - self._heard > timeout:
            raise InputError(f"no usable messages on {self._topic}")
        stamps, values = (np.array(part) for part in zip(*self._samples, strict=True))
        if abs(stamps[-1] - times[-1]) > _SAME_CLOCK:
            return np.repeat(values[-1:], len(times), axis=0)
        latest: Array = values[np.maximum(0, stamps.searchsorted(times) - 1)]
        return latest


class BaseInput:
    def __init__(self, node: SuiteNode) -> None:
        self._robot = node.robot
        self._imu, odometry = node.robot.config.ros.base_topics()
        self._sensors = [
            _Sensor(topic, node.inbox(message_type, topic, best_effort(_DEPTH)), decode)
            for topic, message_type, decode in (
                (self._imu, Imu, messages.decode_imu),
                (odometry, Odometry, messages.decode_odometry),
            )
        ]

    def at(self, times: Array) -> Array:
        """Rows for `model_state`."""
        later, timeout = times + self._robot.dt / 2, self._robot.config.safety.timeout
        rows = np.hstack([sensor.at(later, timeout) for sensor in self._sensors])
        if np.abs(np.linalg.norm(rows[:, :4], axis=1) - 1).max() > 0.1:
            raise InputError(f"the orientation on {self._imu} is not a unit quaternion")
        return rows
