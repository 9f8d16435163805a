"""Stopping a ros2_control robot by switching its controllers."""

from typing import Any

from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.ros.nodes.node import SuiteNode


class ControllerSwitch:
    def __init__(self, node: SuiteNode) -> None:
        try:
            from controller_manager_msgs.srv import ListControllers, SwitchController
        except ImportError:
            raise InputError(
                "safety.stop_service: a controller switch needs the ROS package"
                " controller_manager_msgs"
            ) from None
        config, self._node = node.robot.config, node
        service = str(config.safety.stop_service)
        owner = config.ros.command.topic.split("/")[-2]
        self._ours = config.safety.stop_deactivates or [owner]
        if not all(self._ours):
            raise InputError("safety.stop_deactivates is needed: ros.command.topic names no owner")
        self._holding = config.safety.stop_activates
        self.client = node.create_client(SwitchController, service)
        listing = service.removesuffix("switch_controller") + "list_controllers"
        self._lister = node.create_client(ListControllers, listing)
        self._listing: Any = None
        self._loaded: list[str] | None = None
        self._timer = node.create_timer(1.0, self._list)

    def check(self) -> None:
        """A best-effort switch can report success for a name that it does not know."""
        if self._loaded is None and self._lister.service_is_ready():
            raise InputError("the controller manager has not listed its controllers yet")
        for name in (*self._ours, *self._holding):
            if self._loaded is not None and name not in self._loaded:
                raise InputError(
                    f"safety.stop_service: {unknown('controller', name, self._loaded)}"
                )

    def stop_request(self) -> Any:
        self._timer.reset()
        return self._request(self._holding, self._ours)

    def resume(self) -> None:
        self._timer.cancel()
        call = self.client.call_async(self._request(self._ours, self._holding))
        call.add_done_callback(self._on_resumed)

    def _request(self, activate: list[str], deactivate: list[str]) -> Any:
        request = self.client.srv_type.Request
        # A strict switch fails whole if one controller is already as wanted.
        return request(
            activate_controllers=activate,
            deactivate_controllers=deactivate,
            strictness=request.BEST_EFFORT,
        )

    def _on_resumed(self, call: Any) -> None:
        if not call.result().ok:
            self._node.get_logger().error(f"could not activate {', '.join(self._ours)}")

    def _list(self) -> None:
        if self._listing is not None:
            self._lister.remove_pending_request(self._listing)
        if self._lister.service_is_ready():
            self._listing = self._lister.call_async(self._lister.srv_type.Request())
            self._listing.add_done_callback(self._on_listed)

    def _on_listed(self, call: Any) -> None:
        self._loaded = [controller.name for controller in call.result().controller]
