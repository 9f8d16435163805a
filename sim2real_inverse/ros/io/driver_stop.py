"""The service that stops the robot's driver."""

import time
from typing import Any

from std_srvs.srv import Trigger

from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.io.controller_switch import ControllerSwitch
from sim2real_inverse.ros.nodes.node import SuiteNode

_RETRY_TIME = 0.5
_PATIENCE = 3.0
# A command that was sent before a request may still arrive after it, for this long.
_IN_FLIGHT = 0.1


class DriverStop:
    """Asks again and again until the driver agrees, since a request or its answer can be lost."""

    def __init__(self, node: SuiteNode, simulated: bool, has_driver: bool) -> None:
        self._node, self._simulated, safety = node, simulated, node.robot.config.safety
        self._name = "bridge/stop" if simulated else safety.stop_service or "none"
        self._switch, self._client = None, None
        if not has_driver:
            self._name = "none"
        elif safety.switches_controllers and not simulated:
            self._switch = ControllerSwitch(node)
            self._client = self._switch.client
        elif self._name != "none":
            self._client = node.create_client(Trigger, self._name)
        self._calls: list[Any] = []
        self._began = self._asked = self._next = self._final = 0.0
        self._refusal = ""
        self._bridging: bool | None = None
        self.waiting = False

    @property
    def failure(self) -> str:
        """Why the driver has still not stopped, once it has had time to."""
        late = self.waiting and time.monotonic() - self._began > _PATIENCE
        return f"cannot stop the driver: {self._name} {self._refusal}" if late else ""

    def check(self) -> None:
        """Raises unless the robot could be stopped, or the user has waived that."""
        if not self._simulated:
            self._node.robot.config.require_stop_service()
        if self._client is not None and not self._client.service_is_ready():
            kind = self._client.srv_type.__name__
            raise InputError(f"safety.stop_service: no {kind} service at {self._name}")
        if self._switch is not None:
            self._switch.check()

    def resume(self) -> None:
        """Called at `start`, so that no stop from before is still on its way."""
        self.give_up()
        if self._switch is not None:
            self._switch.resume()

    def stop(self, after_last_command: bool = False) -> None:
        """Any command wakes a driver that only brakes, so after the last it is asked twice."""
        self.give_up()
        if self._client is not None:
            self.waiting, self._began = True, time.monotonic()
            self._final = self._began + _IN_FLIGHT * after_last_command
            self._ask()

    def poll(self) -> None:
        """Call a few times a second."""
        if self.waiting and time.monotonic() > self._next:
            self._ask()
        if failure := self.failure:
            self._node.warn(failure, "driver")

    def ends_bridge(self, bridging: bool) -> bool:
        """Open-loop torque is only a bridge to the driver's stop. True once that has come."""
        if not bridging or self._client is None:
            self._bridging = None
        elif self._bridging is None:
            self._bridging = True
            self.stop()
        elif self._bridging and not self.waiting:
            self._bridging = False
            self.stop(after_last_command=True)
        return self._bridging is False

    def _ask(self) -> None:
        assert self._client is not None
        self._asked = time.monotonic()
        self._next = self._asked + _RETRY_TIME
        if not self._client.service_is_ready():
            self._refusal = "is gone"
            return
        self._refusal = self._refusal if self._calls else "does not answer"
        request = Trigger.Request() if self._switch is None else self._switch.stop_request()
        self._calls.append(self._client.call_async(request))
        self._calls[-1].add_done_callback(self._on_answer)
        if len(self._calls) > _PATIENCE / _RETRY_TIME:
            self._client.remove_pending_request(self._calls.pop(0))

    def _on_answer(self, call: Any) -> None:
        if call in self._calls:
            answer = call.result()
            if answer.success if self._switch is None else answer.ok:
                self.give_up()
                self.waiting, self._next = self._asked < self._final, self._final
            else:
                self._refusal = f"refuses: {getattr(answer, 'message', '') or 'no reason given'}"

    def give_up(self) -> None:
        for call in self._calls:
            assert self._client is not None
            self._client.remove_pending_request(call)
        self._calls, self.waiting = [], False
