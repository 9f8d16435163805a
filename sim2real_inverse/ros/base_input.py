"""A floating base's orientation and velocity, from the IMU and from odometry or the legs."""

from collections.abc import Callable

import numpy as np
from nav_msgs.msg import Odometry

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags.codecs import messages
from sim2real_inverse.bags.codecs.states import StateFormat
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.leg_odometry import LegOdometry
from sim2real_inverse.robot.recording import model_state
from sim2real_inverse.ros import wire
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
        self._robot, ros = node.robot, node.robot.config.ros
        self._format = form = StateFormat(node.robot.config)
        sources = [(ros.imu_topic, wire.message_class(form.imu_type), form.decode_imu)]
        if ros.odometry is not None:
            sources.append((ros.odometry, Odometry, messages.decode_odometry))
        self._sensors = [
            _Sensor(topic, node.inbox(message_type, topic, best_effort(_DEPTH)), decode)
            for topic, message_type, decode in sources
        ]
        self._legs = LegOdometry(node.robot) if node.robot.estimates_velocity else None

    @property
    def acceleration(self) -> Array | None:
        """The IMU's latest, once `at` has succeeded."""
        return self._format.acceleration(self._sensors[0].latest)

    def at(self, ticks: Ticks) -> tuple[Array, Array, Array]:
        """Rows of the base's measurements, of `qpos` and of `qvel`."""
        robot, now = self._robot, float(ticks.time[-1])
        stamps = ticks.time - ticks.clock_offset[-1] + robot.dt / 2
        parts = [sensor.at(stamps, now, robot.config.safety.timeout) for sensor in self._sensors]
        rows = np.hstack([*parts, np.zeros((len(ticks), 3))])[:, :10]
        if np.abs(np.linalg.norm(rows[:, :4], axis=1) - 1).max() > 0.1:
            imu = robot.config.ros.imu_topic
            raise InputError(f"the orientation on {imu} is not a unit quaternion")
        qpos, qvel = model_state(robot, ticks.q, ticks.dq, rows)
        if self._legs is not None:
            self._legs.fill(ticks.time, qpos, qvel)
        return rows, qpos, qvel
