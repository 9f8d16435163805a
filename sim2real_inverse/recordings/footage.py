"""A camera's pictures from a bag, each with the robot's motion around it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import images, standard
from sim2real_inverse.recordings.loading import load_bag
from sim2real_inverse.recordings.storage.files import find_bags, is_dataset, is_table, scan_bag
from sim2real_inverse.recordings.storage.scan import HEAD_BYTES, Scan, Topic
from sim2real_inverse.recordings.streams import PICTURES
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.vision.pictures import Resampler

AGES = np.linspace(-0.06, 0.4, 47)
"""Seconds before a picture's arrival, at which the robot's pose is kept."""
_WHOLE = 1 << 31  # Bytes of a message to keep.
_INTERVAL = 0.09  # s: any closer, and pictures are nearly copies of each other
_MOST_PICTURES = 4000


@dataclass(frozen=True)
class Footage:
    pictures: Array
    poses: Array
    """For each picture, a `qpos` at each of the `AGES`."""
    seconds: float

    @staticmethod
    def join(parts: Sequence["Footage"]) -> "Footage":
        """One after the other."""
        pictures, poses = (
            np.concatenate([vars(own)[key] for own in parts]) for key in ("pictures", "poses")
        )
        return Footage(pictures, poses, sum(own.seconds for own in parts))

    def __len__(self) -> int:
        return len(self.pictures)

    def __getitem__(self, rows: Any) -> "Footage":
        pictures = self.pictures[rows]
        return Footage(pictures, self.poses[rows], self.seconds * len(pictures) / len(self))

    def qpos(self, delay: float) -> Array:
        """At each exposure, if it was so many seconds before the picture arrived."""
        place, share = divmod(np.interp(delay, AGES, np.arange(len(AGES)) * (1 - 1e-9)), 1)
        return np.add(
            (1 - share) * self.poses[:, int(place)], share * self.poses[:, int(place) + 1]
        )


def load_footage(paths: Sequence[Path], robot: Robot, name: str) -> Footage | None:
    """None if the bags hold no picture of this camera beside the robot's motion."""
    parts: list[Footage] = []
    for bag in (bag for path in paths for bag in find_bags(path)):
        if not (is_table(bag) or is_dataset(bag)) and sum(map(len, parts)) < _MOST_PICTURES:
            times, pictures = _Reader(robot, name).read(bag)
            for recording in load_bag(bag, robot).recordings if len(times) else ():
                parts += footage_beside(recording, times, pictures)
    return Footage.join(parts) if parts else None


def footage_beside(recording: Recording, times: Array, pictures: Array) -> list[Footage]:
    moments = times[:, None] - AGES
    rows = (moments[:, -1] >= recording.time[0]) & (moments[:, 0] <= recording.time[-1])
    poses = np.dstack([np.interp(moments[rows], recording.time, own) for own in recording.qpos.T])
    return [Footage(pictures[rows], poses, float(np.ptp(recording.time)))] * bool(rows.any())


class _Reader:
    """Of a run's own topic, or else of the camera's."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._own, self._name = robot.config.cameras[name], name
        self._states = (
            getattr(robot.config.log.position, "topic", None) or robot.config.ros.joint_states
        )
        self._resample, self._is_own = Resampler(robot, name), False
        self._rows: list[tuple[float, float, Array]] = []
        self._clock: list[tuple[float, float]] = []

    def read(self, bag: Path) -> tuple[Array, Array]:
        """The times of arrival, on the joint states' clock; and the pictures."""
        if self._own.info is not None:
            scan_bag(
                bag, Scan(lambda topic: _WHOLE * (topic.name == self._own.info), self._calibrate)
            )
        scan_bag(bag, Scan(self._keep, self._take))
        if not self._rows:
            return np.empty(0), np.empty(0)
        logged, stamps, pictures = map(np.array, zip(*self._rows, strict=True))
        if self._is_own:
            return stamps, pictures
        if (np.diff(stamps) > 0).all():
            # The stamps have no jitter, whichever clock they are on.
            logged = stamps + np.median(logged - stamps)
        if len(clock := np.array([row for row in self._clock if row[1] > 0])):
            logged = logged + np.interp(logged, clock[:, 0], clock[:, 1] - clock[:, 0])
        return logged, pictures

    def _has_pictures(self, topic: Topic) -> bool:
        is_named = topic.name == self._own.topic or topic.name.endswith(
            f"/sim2real/{PICTURES}{self._name}"
        )
        return is_named and topic.type in (images.IMAGE, images.COMPRESSED_IMAGE)

    def _keep(self, topic: Topic) -> int:
        return _WHOLE if self._has_pictures(topic) else HEAD_BYTES * (topic.name == self._states)

    def _calibrate(self, topic: Topic, times: Array, messages: list[bytes]) -> None:
        if topic.name == self._own.info and topic.type == images.CAMERA_INFO:
            self._resample.calibrate(images.decode_camera_info(_as_cdr(topic, messages[0])))

    def _take(self, topic: Topic, times: Array, messages: list[bytes]) -> None:
        if topic.name == self._states and topic.type == standard.JOINT_STATE:
            # ROS 1 has a sequence number where ROS 2 has its preamble.
            heads = (
                b"\0\1\0\0" + raw[4:] if topic.encoding == "ros1" else raw for raw in messages[::20]
            )
            self._clock += zip(times[::20], map(standard.stamp_of, heads), strict=True)
        for logged, raw in zip(times, messages, strict=True) if self._has_pictures(topic) else ():
            is_due = not self._rows or abs(logged - self._rows[-1][0]) >= _INTERVAL
            if is_due and len(self._rows) < _MOST_PICTURES:
                self._is_own = topic.name != self._own.topic
                try:
                    stamp, picture = images.decode_picture(topic.type, _as_cdr(topic, raw))
                except InputError as error:
                    raise InputError(f"a picture on {topic.name}: {error}") from None
                if self._is_own and picture.shape != self._own.shape:
                    raise InputError(f"it was recorded with another cameras.{self._name}.size")
                self._rows.append(
                    (logged, stamp, picture if self._is_own else self._resample(picture))
                )


def _as_cdr(topic: Topic, raw: bytes) -> bytes:
    return bytes(_types().ros1_to_cdr(raw, topic.type)) if topic.encoding == "ros1" else raw


@cache
def _types() -> Any:
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)
