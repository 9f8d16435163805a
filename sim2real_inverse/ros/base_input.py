"""A floating base's orientation and velocity, from the IMU and odometry topics."""

from collections.abc import Callable

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.node import Inbox, SuiteNode, best_effort

_DEPTH = 50
_IMPOSSIBLE = 1e3
# Stamps further than this from the joint states' are on another clock, or absent.
_SAME_CLOCK = 1.0


class _Sensor:
    def __init__(self, topic: str, inbox: Inbox, decode: Callable[[bytes], tuple[float, Array]]):
        self._topic, self._inbox, self._decode = topic, inbox, decode
        self._samples: list[tuple[float, Array]] = []
        self._heard = -np.inf
        self.latest = b""

    def at(self, stamps: Array, now: float, timeout: float) -> Array:
        """The latest sample at each of the joint states' stamps."""
        for raw, arrival in self._inbox.take():
            stamp, values = self._decode(raw)
            if np.abs(values).max() < _IMPOSSIBLE:
                stamp = stamp or arrival
                if self._samples and stamp < self._samples[-1][0]:
                    self._samples.clear()
                self._samples.append((stamp, values))
                self._heard, self.latest = now, raw
        del self._samples[: -2 * _DEPTH]
        if not abs(now - self._heard) <= timeout:
            raise InputError(f"no usable messages on {self._topic}")
        own, values = (np.array(part) for part in zip(*self._samples, strict=True))
        if abs(own[-1] - stamps[-1]) > _SAME_CLOCK:
            return np.repeat(values[-1:], len(stamps), axis=0)
        latest: Array = values[np.maximum(0, own.searchsorted(stamps) - 1)]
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

    @property
    def acceleration(self) -> Array | None:
        """The IMU's latest, once `at` has succeeded."""
        return messages.imu_acceleration(self._sensors[0].latest)

    def at(self, times: Array, clock_offset: float) -> Array:
        """Rows for `model_state`."""
        stamps, now = times - clock_offset + self._robot.dt / 2, float(times[-1])
        timeout = self._robot.config.safety.timeout
        rows = np.hstack([sensor.at(stamps, now, timeout) for sensor in self._sensors])
        if np.abs(np.linalg.norm(rows[:, :4], axis=1) - 1).max() > 0.1:
            raise InputError(f"the orientation on {self._imu} is not a unit quaternion")
        return rows
