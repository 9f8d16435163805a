"""The topics of the robot file's `cameras`."""

from collections.abc import Callable, Iterator

from sim2real_inverse.core.inputs import Observed
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import images
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import Inbox, best_effort, message_class
from sim2real_inverse.schema.ros import placed_under
from sim2real_inverse.vision.pictures import Resampler


class CameraTopics:
    """Only the newest picture is decoded, once a plan, and never in the control loop's process."""

    def __init__(self, node: SuiteNode, refuse: Callable[[str, str], None]) -> None:
        """`refuse` is told a camera's name, and why a picture of it is of no use."""
        self._refuse, self._cameras = refuse, node.robot.config.cameras
        self._resamplers = {name: Resampler(node.robot, name) for name in self._cameras}
        self._pictures: dict[str, Inbox] = {}
        self._infos: dict[str, Inbox] = {}

        def inbox(kind: str, topic: str) -> Inbox:
            within = placed_under(node.robot.config.ros.stand_in, topic)
            return node.inbox(message_class(kind), within, best_effort(1))

        for name, own in self._cameras.items():
            if own.topic is None:
                raise InputError(f"cameras.{name}: the nodes need its topic")
            self._pictures[name] = inbox(own.message_type, own.topic)
            if own.info is not None:
                self._infos[name] = inbox(images.CAMERA_INFO, own.info)

    def take(self) -> Iterator[Observed]:
        """What has come since the last call, at the policy's size."""
        for name, own in self._cameras.items():
            resample = self._resamplers[name]
            try:
                for raw, _ in self._infos[name].take() if own.info else ():
                    resample.calibrate(images.decode_camera_info(raw))
                for raw, _ in self._pictures[name].take():
                    if own.info and not resample.has_info:
                        raise InputError(f"no CameraInfo has come on {own.info}")
                    stamp, picture = images.decode_picture(own.message_type, raw)
                    yield Observed(name, resample(picture), stamp)
            except InputError as error:
                self._refuse(name, f"ignored a picture on {own.topic}: {error}")
