"""A workstation learns only from the robot that its own robot file and run folder describe."""

import json
from collections.abc import Callable

from std_msgs.msg import String

from sim2real_inverse.core import topics
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.provenance import Record, first_difference
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import qos_of
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import origin_of

_ORIGIN = topics.json_topic("origin", dict)


def announce_origin(node: SuiteNode, folder: RunFolder) -> None:
    """For any workstation to compare with its own."""
    origin = folder.origin | origin_of(node.robot) | {"simulated": node.simulated}
    node.bus.publisher(_ORIGIN)(origin)


def await_origin(node: SuiteNode, folder: RunFolder, on_paired: Callable[[], None]) -> None:
    """Any other robot ends the node, with the cause."""

    def pair(message: String) -> None:
        theirs: Record = json.loads(message.data)
        for key, own in origin_of(node.robot).items():
            if change := first_difference(theirs.get(key), own, key):
                raise InputError(f"this robot file is not the robot's, whose {change} here")
        folder.adopt(theirs)
        on_paired()

    node.create_subscription(String, _ORIGIN.name, pair, qos_of(_ORIGIN))
