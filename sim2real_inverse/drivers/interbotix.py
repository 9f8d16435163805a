"""The commands of Interbotix's `xs_sdk`, which drives ALOHA's arms, as bytes."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.messages.cdr import Builder
from sim2real_inverse.robot.drives import Gains

_GROUP = "arm"  # Every X-Series arm's motor file calls its joints so.


class InterbotixGroup(Driver):
    """`JointGroupCommand`: a group's name, and a float32 for each of its joints."""

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        return Builder().text(_GROUP).count(len(command)).verbatim(_singles(command)).done()


class InterbotixSingle(Driver):
    """`JointSingleCommand`: a motor's name, and one float32."""

    def write_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        return (
            Builder().text(self.names[0]).count(int.from_bytes(_singles(command), "little")).done()
        )


def _singles(values: Array) -> bytes:
    return np.asarray(values, "<f4").tobytes()
