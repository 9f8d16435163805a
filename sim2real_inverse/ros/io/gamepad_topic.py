"""The robot file's gamepad. Each node reads it for itself, so `estop` passes through no other."""

import logging
import time
from collections.abc import Callable, Mapping

from sim2real_inverse.control.gamepad import Gamepad
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class
from sim2real_inverse.schema.gamepad import REMOTE, GamepadConfig
from sim2real_inverse.schema.ros import placed_under

_PERIOD = 0.01  # s between looks: far shorter than a press
_DEPTH = 50  # A `Joy` comes on each change, and the one with a press must not be pushed out.


class GamepadTopic:
    def __init__(
        self, node: SuiteNode, config: GamepadConfig, actions: Mapping[str, Callable[[], str]]
    ) -> None:
        """`actions` are those of the buttons that this node answers, by key."""
        robot, ros = node.robot, node.robot.config.ros
        self._bus, self._actions, self._looked = node.bus, actions, 0.0
        self.pad = Gamepad(config, command_range(robot), robot.config.safety.velocity_timeout)
        self._decode: Callable[[bytes], standard.PadState] = standard.decode_joy
        kind, topic, depth = standard.JOY, config.topic, _DEPTH
        if config.layout == REMOTE:
            driver = load_driver(robot.config)
            self._decode, kind = driver.read_remote, driver.state_type
            topic, depth = ros.joint_states, 1
        self._inboxes = {
            name: node.inbox(message_class(kind), name, best_effort(depth))
            for name in {topic, placed_under(ros.stand_in, topic)}
        }

    def poll(self) -> None:
        """Acts on the presses since the last call."""
        if time.monotonic() - self._looked < _PERIOD:
            return
        self._looked = time.monotonic()
        for topic, inbox in self._inboxes.items():
            for raw, arrival in inbox.take():
                try:
                    pressed = self.pad.presses(self._decode(raw), time.time() - arrival)
                except InputError as error:
                    self._bus.warn(f"ignored the gamepad on {topic}: {error}", "gamepad")
                    continue
                for key in filter(self._actions.__contains__, pressed):
                    self._act(key)

    def _act(self, key: str) -> None:
        try:
            self._bus.log(logging.INFO, f"{key}, from the gamepad: {self._actions[key]()}")
        except InputError as error:
            self._bus.log(logging.WARNING, f"{key}, from the gamepad, was refused: {error}")
