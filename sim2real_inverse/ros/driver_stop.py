"""The service that stops the robot's driver."""

from typing import Any

from std_srvs.srv import Trigger

from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.node import SuiteNode


class DriverStop:
    def __init__(self, node: SuiteNode, simulated: bool) -> None:
        self._node, self._simulated = node, simulated
        self._name = "bridge/stop" if simulated else node.robot.config.safety.stop_service
        waived = self._name in (None, "none")
        self._client = None if waived else node.create_client(Trigger, self._name)
        self.waiting = False

    def check(self) -> None:
        """Raises unless the robot could be stopped, or the user has waived that."""
        if not self._simulated:
            self._node.robot.config.require_stop_service()
        if self._client is not None and not self._client.service_is_ready():
            raise InputError(f"safety.stop_service: no std_srvs/Trigger service at {self._name}")

    def stop(self) -> None:
        if self._client is None:
            return
        if self._client.service_is_ready():
            self.waiting = True
            self._client.call_async(Trigger.Request()).add_done_callback(self._on_answer)
        elif not self._simulated:
            self._node.get_logger().error(f"cannot stop the driver: {self._name} is gone")

    def _on_answer(self, future: Any) -> None:
        self.waiting = False
        if not future.result().success:
            self._node.get_logger().error(f"{self._name} failed: {future.result().message}")
