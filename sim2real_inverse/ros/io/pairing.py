"""A workstation learns only from the robot that its own robot file and run folder describe."""

import json
from collections.abc import Callable

from std_msgs.msg import String

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.provenance import Record, first_difference
from sim2real_inverse.ros.nodes.node import SuiteNode, latched
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import origin_of

_TOPIC = "origin"


def announce_origin(node: SuiteNode, folder: RunFolder, simulated: bool) -> None:
    origin = folder.origin | origin_of(node.robot) | {"simulated": simulated}
    node.create_publisher(String, _TOPIC, latched()).publish(String(data=json.dumps(origin)))


def await_origin(node: SuiteNode, folder: RunFolder, on_paired: Callable[[], None]) -> None:
    """Any other robot ends the node, with the cause."""

    def pair(message: String) -> None:
        theirs: Record = json.loads(message.data)
        for key, own in origin_of(node.robot).items():
            if change := first_difference(theirs.get(key), own, key):
                raise InputError(f"this robot file is not the robot's, whose {change} here")
        folder.adopt(theirs)
        on_paired()

    node.create_subscription(String, _TOPIC, pair, latched())
