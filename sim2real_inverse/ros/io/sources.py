"""Sensors that are read now and then, and not on each message."""

from collections.abc import Callable, Iterator

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class


class Source:
    def __init__(
        self,
        node: SuiteNode,
        topic: str,
        kind: str,
        decode: Callable[[bytes], tuple[float, Array]],
        depth: int,
    ) -> None:
        self.topic, self.kind, self._decode, self._bus = topic, kind, decode, node.bus
        self._inbox = node.inbox(message_class(kind), topic, best_effort(depth))

    def take(self) -> Iterator[tuple[float, float, Array]]:
        """Each waiting sample's stamp, arrival and values."""
        for raw, arrival in self._inbox.take():
            try:
                stamp, values = self._decode(raw)
                yield stamp, arrival, values
            except InputError as error:
                self._bus.warn(f"ignored a message on {self.topic}: {error}", self.topic)


def base_sources(node: SuiteNode, depth: int) -> dict[str, Source]:
    """A floating base's IMU and then any odometry, by their keys in the robot file."""
    ros, driver = node.robot.config.ros, load_driver(node.robot.config)
    if not node.robot.base.floats:
        return {}
    sources = {"ros.imu": Source(node, ros.imu_topic, driver.imu_type, driver.read_imu, depth)}
    if ros.odometry is not None:
        odometry = (ros.odometry, standard.ODOMETRY, standard.decode_odometry)
        sources["ros.odometry"] = Source(node, *odometry, depth)
    return sources
