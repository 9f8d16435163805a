"""The `keyboard` node: calls the suite's services, and steers, for the keys on its input."""

import logging
import os
import select
from functools import partial
from typing import Any

import numpy as np
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.control.keyboard import HELP, KEYS, STEERING
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.policy.goals import goal_kinds
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class
from sim2real_inverse.schema.ros import placed_under

_STDIN, _PERIOD = 0, 0.02
_SHARE = 0.5  # Of the range of commands, since a key has no travel.


class Keyboard(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._calls = {
            does: self.create_client(SetBool if " " in does else Trigger, does.split()[0])
            for does in KEYS.values()
        }
        self._velocity = goal_kinds(self.robot.config).get("velocity")
        self._commands: Any = None
        self._is_listening = False

    def work(self) -> None:
        if not self._is_listening and all(s.service_is_ready() for s in self._calls.values()):
            self._is_listening = True
            # What was typed while the nodes came up is no longer meant.
            self._typed(0.0)
            self.bus.log(logging.INFO, HELP)
        for key in self._typed(_PERIOD):
            if key in KEYS:
                self._call(KEYS[key])
            elif key in STEERING and self._is_listening:
                self._steer(*STEERING[key])
        self.spin_once(0.0)

    def _typed(self, seconds: float) -> str:
        if not select.select([_STDIN], [], [], seconds)[0]:
            return ""
        typed = os.read(_STDIN, 4096).decode(errors="replace")
        self.finished = not typed
        return typed

    def _call(self, does: str) -> None:
        client = self._calls[does]
        if not ((self._is_listening or does.endswith("stop")) and client.service_is_ready()):
            self.bus.log(logging.WARNING, f"{does}: its node is not up")
            return
        on = does.endswith(" on")
        request = SetBool.Request(data=on) if " " in does else Trigger.Request()
        client.call_async(request).add_done_callback(partial(self._on_answer, does))

    def _on_answer(self, does: str, call: Any) -> None:
        answer = call.result()
        said = answer.message if answer.success else f"refused: {answer.message}"
        self.bus.log(logging.INFO if answer.success else logging.WARNING, f"{does}: {said}")

    def _steer(self, axis: int, end: int) -> None:
        """A key that is held repeats, and the command lapses once it is let go."""
        if (kind := self._velocity) is None:
            return
        if self._commands is None:
            # Only now, since a stand-in's task leaves the goals to any other publisher.
            topic = placed_under(self.robot.config.ros.stand_in, kind.topic)
            self._commands = self.create_publisher(message_class(kind.type), topic, 1)
        command = _SHARE * command_range(self.robot)[end] * np.eye(3)[axis]
        self._commands.publish(kind.encode(0.0, command))
