"""A short-lived node, for a verb that has to look at the live graph."""

import os
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from sim2real_inverse.ros.node import NAMESPACE


class Visitor:
    """It has a context of its own, so it also works inside `ros2 launch`."""

    def __init__(self, name: str) -> None:
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = self.add_node(f"{name}_{os.getpid()}")
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)

    def add_node(self, name: str) -> rclpy.node.Node:
        return rclpy.create_node(
            name, namespace=NAMESPACE, context=self._context, start_parameter_services=False
        )

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self._executor.spin_once(0.0)
        while (left := end - time.monotonic()) > 0:
            self._executor.spin_once(left)

    def __enter__(self) -> "Visitor":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
