"""A robot whose joints are spread over several topics: a gripper's own, or a second arm's."""

import math
import time
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.joint_input import STALE_TIME
from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.ros.io.sources import Source
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class
from sim2real_inverse.schema.ros import GRIPPER_COMMAND, PartConfig

_GRIPPER_PATIENCE = 0.5  # s: a gripper's states come at 10 to 30 Hz, and feed nothing back
_GOAL_PERIOD = 0.1  # s between a gripper's goals, each of which interrupts the last
_GOAL_STEP = 0.02  # Of its range: any less is no new goal.
_SETTLED = 0.5  # s
_DEPTH = 4


def _places(robot: Robot, joints: list[str]) -> Array:
    return np.array([robot.joints.index(name) for name in joints])


class _OtherStates:
    """The newest from one more topic, for as long as it is fresh."""

    def __init__(self, node: SuiteNode, topic: str, joints: list[str]) -> None:
        reader = Driver(node.robot.config.only(joints))
        self._source = Source(node, topic, reader.state_type, reader.decode_state, _DEPTH)
        self._joints = _places(node.robot, joints)
        self._patience = np.where(node.robot.grippers[self._joints], _GRIPPER_PATIENCE, STALE_TIME)
        self._patience = np.maximum(self._patience, 3 * node.robot.dt)
        self._values, self._until = np.full((3, len(joints)), np.nan), np.zeros(len(joints))

    def fill_in(self, values: Array) -> None:
        now = time.time()
        for _, arrival, own in self._source.take():
            given = np.isfinite(own[0])
            self._values[:, given], self._until[given] = (
                own[:, given],
                (arrival + self._patience)[given],
            )
        values[:, self._joints] = np.where(now < self._until, self._values, np.nan)


class PartedDriver(Driver):
    """Reads the states of all parts, and writes the commands of `ros.command`'s joints alone."""

    def __init__(self, node: SuiteNode) -> None:
        super().__init__(config := node.robot.config)
        sources = config.state_topics
        own = sources.pop(config.ros.joint_states)
        self._reader, self._read = Driver(config.only(own)), _places(node.robot, own)
        self._others = [_OtherStates(node, *source) for source in sources.items()]
        self._main = load_driver(config.only(config.main_joints))
        self._commanded, self.states = _places(node.robot, config.main_joints), self._reader.states

    def decode_state(self, raw: bytes) -> tuple[float, Array]:
        values = np.full((3, len(self.names)), np.nan)
        stamp, values[:, self._read] = self._reader.decode_state(raw)
        for other in self._others:
            other.fill_in(values)
        return stamp, values

    def encode_command(self, stamp: float, command: Array, gains: Gains) -> bytes:
        return self._main.encode_command(stamp, command[self._commanded], gains)

    def decode_command(self, raw: bytes) -> Array:
        raise InputError("commands that are spread over ros.parts are not read")


class _TopicOutput:
    def __init__(self, node: SuiteNode, part: PartConfig) -> None:
        self._driver = load_driver(node.robot.config.only(part.joints, part))
        self._joints, self._topic = _places(node.robot, part.joints), part.topic
        self._publisher = node.create_publisher(
            message_class(self._driver.command_type), part.topic, 1
        )

    def send(self, stamp: float, command: Array, gains: Gains) -> None:
        self._publisher.publish(self._driver.encode_command(stamp, command[self._joints], gains))

    @property
    def deafness(self) -> str:
        return f"nothing subscribes to {self._topic}" * (
            not self._publisher.get_subscription_count()
        )


class _ActionOutput:
    """A `GripperCommand` goal whenever the command has changed. Its result is not waited for."""

    def __init__(self, node: SuiteNode, part: PartConfig) -> None:
        from rclpy.action import ActionClient

        robot, self._name = node.robot, part.topic
        (self._joint,) = _places(robot, part.joints)
        self._driver = Driver(robot.config.only(part.joints))
        self._kind: Any = message_class(GRIPPER_COMMAND.replace("/", "/action/"))
        self._client = ActionClient(node, self._kind, part.topic)
        node.closing.callback(self._client.destroy)
        span, effort = robot.limits.upper - robot.limits.lower, robot.drives.effort[self._joint]
        self._step = _GOAL_STEP * min(span[self._joint], 1.0)
        self._effort = float(np.nan_to_num(effort, posinf=0.0))
        self._goal = self._last = math.inf
        self._sent_at = self._changed_at = -math.inf

    def send(self, stamp: float, command: Array, gains: Gains) -> None:
        wanted, now = command[self._joint], time.monotonic()
        # A small change waits until the command has settled, so that the last goal is exact.
        if wanted != self._last:
            self._last, self._changed_at = wanted, now
        least = self._step * (now - self._changed_at < _SETTLED)
        if abs(wanted - self._goal) > least and now - self._sent_at >= _GOAL_PERIOD:
            self._goal, self._sent_at, goal = wanted, now, self._kind.Goal()
            goal.command.position = self._driver.in_own_terms(np.array([wanted])).item()
            goal.command.max_effort = self._effort
            self._client.send_goal_async(goal)

    @property
    def deafness(self) -> str:
        self._goal = math.inf
        return f"nothing serves the action {self._name}" * (not self._client.server_is_ready())


def driver_on(node: SuiteNode) -> Driver:
    """The robot's, with its subscriptions to any other parts' states."""
    return PartedDriver(node) if node.robot.config.ros.parts else load_driver(node.robot.config)


def part_outputs(node: SuiteNode) -> list[_TopicOutput | _ActionOutput]:
    """One for each of `ros.parts`. `deafness` says why it would not be heard, before a start."""
    return [
        (_ActionOutput if part.type == GRIPPER_COMMAND else _TopicOutput)(node, part)
        for part in node.robot.config.ros.parts
    ]
