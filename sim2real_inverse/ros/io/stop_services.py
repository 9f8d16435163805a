"""The ROS services that stop a driver."""

from collections.abc import Callable
from typing import Any

from sim2real_inverse.control.safety.driver_stop import StopService
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class
from sim2real_inverse.schema.robot_file import RobotConfig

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


class _ControllerManager(Driver):
    stop_type = "controller_manager_msgs/srv/SwitchController"

    def __init__(self, config: RobotConfig) -> None:
        super().__init__(config)
        self.ours = config.safety.stop_deactivates or [config.ros.command.topic.split("/")[-2]]
        if not all(self.ours):
            raise InputError("safety.stop_deactivates is needed: ros.command.topic names no owner")
        self.holding = config.safety.stop_activates

    def switch(self, activate: list[str], deactivate: list[str]) -> dict[str, Any]:
        # A strict switch fails whole if one controller is already as wanted.
        return {
            "activate_controllers": activate,
            "deactivate_controllers": deactivate,
            "strictness": message_class(self.stop_type).Request.BEST_EFFORT,
        }

    def stop_request(self) -> dict[str, Any]:
        return self.switch(self.holding, self.ours)

    def stop_refusal(self, response: Any) -> str:
        return "" if response.ok else getattr(response, "message", "") or "no reason given"


class ControllerSwitch(ServiceCall):
    """Stops a ros2_control robot by switching its controllers."""

    def __init__(self, node: SuiteNode, name: str) -> None:
        self._node, self._manager = node, _ControllerManager(node.robot.config)
        super().__init__(node, name, self._manager)
        self._lister = node.create_client(
            message_class("controller_manager_msgs/srv/ListControllers"),
            name.removesuffix("switch_controller") + "list_controllers",
        )
        self._listing: Any = None
        self._loaded: list[str] | None = None
        self._timer = node.create_timer(1.0, self._list)

    def check(self) -> None:
        """A best-effort switch can report success for a name that it does not know."""
        super().check()
        if self._loaded is None and self._lister.service_is_ready():
            raise InputError("the controller manager has not listed its controllers yet")
        for name in (*self._manager.ours, *self._manager.holding):
            if self._loaded is not None and name not in self._loaded:
                raise InputError(
                    f"safety.stop_service: {unknown('controller', name, self._loaded)}"
                )

    def ask(self, answer: Callable[[str], None]) -> None:
        self._timer.reset()
        super().ask(answer)

    def resume(self) -> None:
        self._timer.cancel()
        call = self._call(self._manager.switch(self._manager.ours, self._manager.holding))
        call.add_done_callback(self._on_resumed)

    def _on_resumed(self, call: Any) -> None:
        if not call.result().ok:
            self._node.get_logger().error(f"could not activate {', '.join(self._manager.ours)}")

    def _list(self) -> None:
        if self._listing is not None:
            self._lister.remove_pending_request(self._listing)
        if self._lister.service_is_ready():
            self._listing = self._lister.call_async(self._lister.srv_type.Request())
            self._listing.add_done_callback(self._on_listed)

    def _on_listed(self, call: Any) -> None:
        self._loaded = [controller.name for controller in call.result().controller]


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
