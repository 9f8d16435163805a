"""The topics of the robot file's `objects`: poses, joint states and TF."""

import math
from collections.abc import Iterator
from functools import partial

from rclpy.qos import DurabilityPolicy, QoSProfile

from sim2real_inverse.arrays import Array
from sim2real_inverse.core.inputs import Observed, checked
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import Cursor
from sim2real_inverse.messages.transforms import TF_MESSAGE, FrameTree
from sim2real_inverse.robot.poses import FROM_XYZW, composed
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.ros.io.sources import Source
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import Inbox, best_effort, message_class
from sim2real_inverse.schema.ros import placed_under

_DEPTH = 30  # Messages from one plan to the next, on a topic that others share.


class ObjectTopics:
    def __init__(self, node: SuiteNode) -> None:
        self._node, self._objects, self._frames = (
            node,
            node.robot.config.tracked_objects,
            FrameTree(),
        )
        self._tf: list[tuple[Inbox, bool]] = []
        self._sources: dict[str, Source] = {}
        for name, own in self._objects.items():
            is_free = scene_of(node.robot).objects[name].is_free
            if own.tf is not None and is_free:
                self._listen_to_tf()
            elif own.topic is None:
                raise InputError(f"objects.{name}: the nodes need its topic" + ", or tf" * is_free)
            else:
                topic = placed_under(node.robot.config.ros.stand_in, own.topic)
                kind = own.type.replace("/", "/msg/") if is_free else standard.JOINT_STATE
                read = (
                    partial(self._pose, own.frame) if is_free else standard.JointStateReader([name])
                )
                self._sources[name] = Source(node, topic, kind, read, 1 if is_free else _DEPTH)

    def take(self) -> Iterator[Observed]:
        """The sightings that have come since the last call."""
        for inbox, is_static in self._tf:
            add = self._node.bus.guarded("/tf", partial(self._frames.add, is_static=is_static))
            for raw, _ in inbox.take():
                add(raw)
        for name in self._objects:
            try:
                for value, stamp in self._sightings(name):
                    yield checked(self._node.robot, name, value, stamp)
            except InputError as error:
                self._node.bus.warn(f"ignored a sighting of {name}: {error}", name)

    def _sightings(self, name: str) -> Iterator[tuple[Array, float]]:
        own = self._objects[name]
        if name not in self._sources:
            pose, stamp = self._frames.pose(own.tf or name, own.frame)
            yield pose, stamp if math.isfinite(stamp) else 0.0
            return
        for stamp, _, values in self._sources[name].take():
            if values.ndim == 1:
                yield values, stamp
            elif not math.isnan(values[0, 0]):
                yield values[0], stamp

    def _pose(self, within: str, raw: bytes) -> tuple[float, Array]:
        """A covariance comes after the pose, so both types read alike."""
        cursor = Cursor(raw)
        stamp, frame, pose = cursor.time(), cursor.text(), cursor.floats(7)[FROM_XYZW]
        if frame.lstrip("/") in ("", within):
            return stamp, pose
        try:
            self._listen_to_tf()
        except InputError as error:
            raise InputError(f"it is in the frame {frame}, not {within}, and {error}") from None
        return stamp, composed(self._frames.pose(frame, within)[0], pose)

    def _listen_to_tf(self) -> None:
        if not self._tf:
            kind, prefix = message_class(TF_MESSAGE), self._node.robot.config.ros.stand_in
            latched = QoSProfile(depth=_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._tf = [
                (self._node.inbox(kind, f"{prefix}/tf", best_effort(_DEPTH)), False),
                (self._node.inbox(kind, f"{prefix}/tf_static", latched), True),
            ]
