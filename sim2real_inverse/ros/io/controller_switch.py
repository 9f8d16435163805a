"""Stopping and resuming a ros2_control robot, by switching its controllers.

A best-effort switch answers `ok` when only part of it happened, and a strict one fails whole if a
controller is already as wanted. So each switch is strict, is worked out from a fresh list of the
controllers, and is believed only once the next list shows it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from sim2real_inverse.control.safety.driver_stop import StopService
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class

_LIST_PERIOD = 0.2  # s between lists while the robot is commanded
_IDLE_LISTS = 5  # Only one in so many is made otherwise.
_MOST_CALLS = 12  # That wait for an answer: all those of the driver's patience.
_ACTIVE, _INACTIVE = "active", "inactive"

Answer = Callable[[str], None]


class ControllerSwitch(StopService):
    in_flight = 0.0  # A controller that is off takes no command.
    can_be_undone = True

    def __init__(self, node: SuiteNode, name: str) -> None:
        config, self.name = node.robot.config, name
        self._ours = config.safety.stop_deactivates or [config.ros.command.topic.split("/")[-2]]
        if not all(self._ours):
            raise InputError("safety.stop_deactivates is needed: ros.command.topic names no owner")
        self._holders = config.safety.stop_activates
        self._switcher = node.create_client(
            message_class("controller_manager_msgs/srv/SwitchController"), name
        )
        self._lister = node.create_client(
            message_class("controller_manager_msgs/srv/ListControllers"),
            name.removesuffix("switch_controller") + "list_controllers",
        )
        self._states: dict[str, str] | None = None
        self._calls: list[tuple[Any, Any]] = []
        self._is_wanted = self._was_on = False
        self._refusal, self._looks = "", 0
        node.create_timer(_LIST_PERIOD, self._look)

    @property
    def deafness(self) -> str:
        if not (off := self._not_in(_ACTIVE, self._ours)):
            return ""
        return f"{', '.join(off)} is not active{self._refusal and f' ({self._refusal})'}"

    def check(self) -> None:
        for client in (self._switcher, self._lister):
            if not client.service_is_ready():
                kind = client.srv_type.__name__
                raise InputError(f"safety.stop_service: no {kind} service at {client.srv_name}")
        if self._states is None:
            raise InputError("the controller manager has not listed its controllers yet")
        for name in (*self._ours, *self._holders):
            if name not in self._states:
                raise InputError(
                    f"safety.stop_service: {unknown('controller', name, self._states)}"
                )
            if self._states[name] not in (_ACTIVE, _INACTIVE):
                raise InputError(
                    f"safety.stop_service: {name} is {self._states[name]}; configure it"
                )

    def ask(self, answer: Answer) -> None:
        self._is_wanted = False
        self._switch(self._holders, self._ours, lambda why: answer(why and f"refuses: {why}"))

    def cancel(self) -> None:
        while self._calls:
            client, call = self._calls.pop()
            client.remove_pending_request(call)

    def resume(self) -> None:
        self._is_wanted, self._was_on, self._refusal = True, False, ""
        self._switch(self._ours, self._holders, partial(setattr, self, "_refusal"))

    def _look(self) -> None:
        self._looks += 1
        # Once it has been on, whoever turned it off is to turn it on, as UR's driver does at Play.
        if self._is_wanted and not self._was_on:
            self._switch(self._ours, self._holders, partial(setattr, self, "_refusal"))
        elif self._is_wanted or self._states is None or self._looks % _IDLE_LISTS == 0:
            self._list(lambda: None)

    def _switch(self, on: list[str], off: list[str], answer: Answer) -> None:
        def confirm() -> None:
            wrong = [*self._not_in(_ACTIVE, on), *set(off) - set(self._not_in(_ACTIVE, off))]
            answer(", ".join(f"{name} is {self._state(name)}" for name in wrong))

        def on_switched(response: Any) -> None:
            if response.ok:
                self._list(confirm)
            else:
                answer(getattr(response, "message", "") or "no reason given")

        def request() -> None:
            activate = self._not_in(_ACTIVE, on)
            deactivate = [name for name in off if self._state(name) == _ACTIVE]
            if not (activate or deactivate):
                answer("")
                return
            fields = {"activate_controllers": activate, "deactivate_controllers": deactivate}
            strict = self._switcher.srv_type.Request.STRICT
            self._call(self._switcher, on_switched, strictness=strict, **fields)

        if self._lister.service_is_ready() and self._switcher.service_is_ready():
            self._list(request)
        else:
            answer("the controller manager is gone")

    def _list(self, then: Callable[[], None]) -> None:
        def on_listed(response: Any) -> None:
            self._states = {item.name: item.state for item in response.controller}
            self._was_on |= not self._not_in(_ACTIVE, self._ours)
            then()

        if self._lister.service_is_ready():
            self._call(self._lister, on_listed)

    def _call(self, client: Any, on_response: Callable[[Any], None], **fields: Any) -> None:
        def on_done(done: Any) -> None:
            if (client, done) in self._calls:
                self._calls.remove((client, done))
                on_response(done.result())

        self._calls.append((client, call := client.call_async(client.srv_type.Request(**fields))))
        call.add_done_callback(on_done)
        if len(self._calls) > _MOST_CALLS:
            client, lost = self._calls.pop(0)
            client.remove_pending_request(lost)

    def _state(self, name: str) -> str:
        return (self._states or {}).get(name, "not loaded")

    def _not_in(self, state: str, names: list[str]) -> list[str]:
        return [name for name in names if self._state(name) != state]
