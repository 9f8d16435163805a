"""A floating base's orientation and velocity, from the IMU and from odometry or the legs."""

from collections.abc import Callable

import numpy as np
from nav_msgs.msg import Odometry

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.drivers.states import StateFormat
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.robot.leg_odometry import LegOdometry
from sim2real_inverse.robot.recording import model_state
from sim2real_inverse.robot.sensor_checks import (
    NO_ORIENTATION,
    ORIENTATION_WINDOW,
    false_orientation,
    has_orientation,
)
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import Inbox, SuiteNode, best_effort

_DEPTH = 50
_MOST_SAMPLES = 2000
_CHECK_PERIOD = 0.1  # s, in which a robot that topples tilts by a few degrees.
_IMPOSSIBLE = 1e3
# Stamps further than this from the joint states' are on another clock, or absent.
_SAME_CLOCK = 1.0


class _Sensor:
    def __init__(self, topic: str, inbox: Inbox, decode: Callable[[bytes], tuple[float, Array]]):
        self._topic, self._inbox, self._decode = topic, inbox, decode
        self._heard = -np.inf
        self.recent = np.empty((0, 0))
        """A row a sample: its stamp or else its arrival, its stamp, its arrival and its values."""

    def at(self, stamps: Array, now: float, timeout: float) -> Array:
        """The latest sample at each of the joint states' stamps."""
        self._collect(now)
        if not abs(now - self._heard) <= timeout:
            raise InputError(f"no usable messages on {self._topic}")
        own, values = self.recent[:, 0], self.recent[:, 3:]
        if abs(own[-1] - stamps[-1]) > _SAME_CLOCK:
            return np.repeat(values[-1:], len(stamps), axis=0)
        return values[np.maximum(0, own.searchsorted(stamps) - 1)]

    def _collect(self, now: float) -> None:
        rows = []
        for raw, arrival in self._inbox.take():
            stamp, values = self._decode(raw)
            if np.abs(values).max() < _IMPOSSIBLE:
                rows.append([stamp or arrival, stamp, arrival, *values.tolist()])
        if rows:
            recent = np.vstack([self.recent, rows]) if len(self.recent) else np.array(rows)
            reset = np.flatnonzero(np.diff(recent[:, 0]) < 0).max(initial=-1) + 1
            recent = recent[reset:][-_MOST_SAMPLES:]
            self.recent = recent[recent[:, 0] >= recent[-1, 0] - ORIENTATION_WINDOW]
            self._heard = now


class BaseInput:
    def __init__(self, node: SuiteNode) -> None:
        self._robot, ros = node.robot, node.robot.config.ros
        form = StateFormat(node.robot.config)
        sources = [(ros.imu_topic, wire.message_class(form.imu_type), form.decode_imu)]
        if ros.odometry is not None:
            sources.append((ros.odometry, Odometry, standard.decode_odometry))
        self._sensors = [
            _Sensor(topic, node.inbox(message_type, topic, best_effort(_DEPTH)), decode)
            for topic, message_type, decode in sources
        ]
        self._legs = LegOdometry(node.robot) if node.robot.estimates_velocity else None
        self._checked, self._contradiction = -np.inf, ""

    def contradiction(self, now: float) -> str:
        """What the IMU's other readings say against its orientation, once `at` has succeeded."""
        if not 0 <= now - self._checked < _CHECK_PERIOD:
            recent, safety = self._sensors[0].recent, self._robot.config.safety
            self._checked = now
            self._contradiction = false_orientation(
                recent[:, 1], recent[:, 2], recent[:, 3:], safety.check_gravity
            )
        return self._contradiction

    def at(self, ticks: Ticks) -> tuple[Array, Array, Array]:
        """Rows of the base's measurements, of `qpos` and of `qvel`."""
        robot, now = self._robot, float(ticks.time[-1])
        stamps = ticks.time - ticks.clock_offset[-1] + robot.dt / 2
        imu, *odometry = (s.at(stamps, now, robot.config.safety.timeout) for s in self._sensors)
        rows = np.hstack([imu[:, :7], *odometry, np.zeros((len(ticks), 3))])[:, :10]
        if not has_orientation(imu).all():
            raise InputError(f"{robot.config.ros.imu_topic} {NO_ORIENTATION}")
        qpos, qvel = model_state(robot, ticks.q, ticks.dq, rows)
        if self._legs is not None:
            self._legs.fill(ticks.time, qpos, qvel)
        return rows, qpos, qvel
