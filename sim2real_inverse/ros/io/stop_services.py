"""The ROS services that stop a driver."""

from collections.abc import Callable
from typing import Any

from sim2real_inverse.control.safety.driver_stop import StopService
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.io.controller_switch import ControllerSwitch
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class

_MOST_CALLS = 6  # That wait for an answer: all those of the driver's patience.


class ServiceCall(StopService):
    """Of the type, and with the request, that the driver states."""

    in_flight = 0.1  # s, more than DDS takes on a busy machine

    def __init__(self, node: SuiteNode, name: str, driver: Driver) -> None:
        self.name, self._driver = name, driver
        self._client = node.create_client(message_class(driver.stop_type), name)
        self._calls: list[Any] = []

    def check(self) -> None:
        if not self._client.service_is_ready():
            kind = self._client.srv_type.__name__
            raise InputError(f"safety.stop_service: no {kind} service at {self.name}")

    def ask(self, answer: Callable[[str], None]) -> None:
        def on_response(call: Any) -> None:
            if call in self._calls:
                refusal = self._driver.stop_refusal(call.result())
                answer(refusal and f"refuses: {refusal}")

        if not self._client.service_is_ready():
            answer("is gone")
            return
        self._calls.append(self._call(self._driver.stop_request()))
        self._calls[-1].add_done_callback(on_response)
        if len(self._calls) > _MOST_CALLS:
            self._client.remove_pending_request(self._calls.pop(0))

    def cancel(self) -> None:
        while self._calls:
            self._client.remove_pending_request(self._calls.pop())

    def _call(self, fields: dict[str, Any]) -> Any:
        return self._client.call_async(self._client.srv_type.Request(**fields))


def stop_service_for(node: SuiteNode) -> StopService | None:
    """The stand-in's brakes, or what `safety.stop_service` names."""
    config = node.robot.config
    if node.simulated:
        return ServiceCall(node, "bridge/stop", Driver(config))
    if (name := config.safety.stop_service or "none") == "none":
        return None
    if config.safety.switches_controllers:
        return ControllerSwitch(node, name)
    return ServiceCall(node, name, load_driver(config))
