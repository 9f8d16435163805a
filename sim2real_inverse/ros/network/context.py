"""Bringing ROS up in one of the suite's processes."""

import time
from contextlib import suppress
from pathlib import Path

import rclpy
from rclpy.signals import SignalHandlerOptions

from sim2real_inverse.ros.network.confinement import confine

DISCOVERY_TIME = 3.5
"""Seconds until a new node has met all others. Fast DDS announces each one every 3 s."""
_MAKING_TIME = 2.0  # s. A port is given its size microseconds after it is made.


def init_ros(network: bool, args: list[str] | None = None) -> None:
    """`args` default to the command line."""
    if not network:
        confine()
    remove_half_made_ports()
    rclpy.init(args=args, signal_handler_options=SignalHandlerOptions.NO)


def remove_half_made_ports() -> None:
    """A process that ends while Fast DDS makes a shared-memory port leaves it empty. The next
    node to get that port would wait for it in silence."""
    for port in Path("/dev/shm").glob("fast*_port*[0-9]"):
        # It may have gone meanwhile, or be another user's.
        with suppress(FileNotFoundError, PermissionError):
            status = port.stat()
            if not status.st_size and time.time() - status.st_mtime > _MAKING_TIME:
                port.unlink()
