"""The `sim_policy` node: runs the policy in MuJoCo and publishes the states that should follow."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from rclpy.qos import QoSProfile

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.base_input import base_input
from sim2real_inverse.core import topics
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.policy.goals import GoalKind, goal_kind, goal_kinds
from sim2real_inverse.ros.io.camera_topics import CameraTopics
from sim2real_inverse.ros.io.desired_pose import DesiredPose
from sim2real_inverse.ros.io.gamepad_topic import GamepadTopic
from sim2real_inverse.ros.io.input_topics import InputTopics
from sim2real_inverse.ros.io.object_topics import ObjectTopics
from sim2real_inverse.ros.io.sources import base_sources
from sim2real_inverse.ros.network.context import DISCOVERY_TIME
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import message_class, qos_of
from sim2real_inverse.schema.ros import placed_under

_SENSOR_DEPTH = 50  # Samples from one plan to the next, from an IMU at 1 kHz, twice over.


class SimPolicy(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        # `start` waits for a plan. Any sooner, a goal could be lost, or a rival go unseen.
        self._ready_at = time.monotonic() + DISCOVERY_TIME * (not self.robot.config.ros.stand_in)
        robot, ros = self.robot, self.robot.config.ros
        method = self.setting("method", "inverse", "`direct` never uses a learned model.")
        self._sources = base_sources(self, _SENSOR_DEPTH)
        base = base_input(robot, ros.imu or ros.joint_states, ros.odometry or "")
        self._core = Planner(robot, self.bus, base, method)
        self._inputs, self._core.inputs.are_optional = InputTopics(self), bool(ros.stand_in)
        self._objects = ObjectTopics(self)
        self._cameras = CameraTopics(self, lambda name, why: self.bus.warn(why, name))
        models, repertoire, pad = self._core.models, self._core.repertoire, robot.config.gamepad
        # The recorder reads a copy: were it a subscriber too, a goal could be sent to it alone.
        self._recorded = goal_kind(robot.config)
        own = topics.goal_topic(self._recorded)
        self._copies = self.create_publisher(message_class(own.type), own.name, qos_of(own))
        buttons = {"next_policy": repertoire.select_next, "approve": models.approve}
        for service, action in buttons.items():
            self.serve_trigger(service, action)
        for policy in repertoire.skills if robot.config.policies else ():
            self.serve_trigger(f"policies/{policy}", partial(repertoire.select, policy))
        buttons["correct"] = self._toggle_correction
        self._gamepad = None if pad is None else GamepadTopic(self, pad, buttons)
        self._is_steered = bool(pad and pad.axes)
        for kind in goal_kinds(robot.config).values():
            if not (self._is_steered and kind.lapses):
                self._listen_for_goals(kind, qos_of(own, newest=kind.lapses))
        self._after_each_plan, self._desired_pose = self._serve_action(), DesiredPose(self)
        self.bus.subscribe(topics.TICKS, self._on_ticks, newest=2)
        self.serve_trigger("rollback", models.rollback)
        self.serve_switch("correct", partial(setattr, models, "corrects"))
        self._reported: tuple[float, list[str]] = (0.0, [])

    def _serve_action(self) -> Callable[[], None]:
        """Only where ros2_control's messages are installed, as they are wherever MoveIt is."""
        if goal_kind(self.robot.config).name != "trajectory" or not find_spec("control_msgs"):
            return lambda: None
        from sim2real_inverse.ros.io.trajectory_action import TrajectoryAction

        return TrajectoryAction(self, self._core).update

    def _on_ticks(self, rows: Array) -> None:
        for sensor, source in zip(self._core.base.sensors, self._sources.values(), strict=True):
            if samples := [[stamp, at, *values.tolist()] for stamp, at, values in source.take()]:
                sensor.add(np.array(samples))
        for observed in (*self._inputs.take(), *self._objects.take(), *self._cameras.take()):
            self._core.observe(observed)
        self._read_gamepad()
        if time.monotonic() >= self._ready_at:
            self._core.update(rows)
            self._after_each_plan()
            self._desired_pose.show(self._core.plan)
            at, news = self._reported
            if self._core.news != news or time.monotonic() - at > 1:
                self._report()

    def _report(self) -> None:
        core, contact = self._core, self._core.contact
        self._reported = time.monotonic(), core.news
        self.report(
            "; ".join(core.news) or "planning",
            "WARN" if core.news else "OK",
            policy=core.repertoire.active.name,
            contact=contact.is_touching,
            contact_force=contact.force,
            blocked=", ".join(contact.blocked),
            load_change=contact.load_change,
            model_withheld=bool(core.models.withheld),
        )

    def _read_gamepad(self) -> None:
        if self._gamepad is not None:
            pad, skill = self._gamepad.pad, self._core.repertoire.active
            pad.command_range = command_range(skill.robot)
            self._gamepad.poll()
            command = pad.take_command()
            if self._is_steered and skill.kind.lapses and command is not None:
                self._on_goal(skill.kind, skill.kind.encode(0.0, command))

    def _toggle_correction(self) -> str:
        models = self._core.models
        models.corrects = not models.corrects
        return "on" if models.corrects else "off"

    def _listen_for_goals(self, kind: GoalKind, qos: QoSProfile) -> None:
        """A stand-in also takes goals under its own prefix, where no real robot hears them."""
        stand_in = self.robot.config.ros.stand_in
        for name in {kind.topic, placed_under(stand_in, kind.topic) if stand_in else kind.topic}:
            self.bus.listen(kind.type, name, partial(self._on_goal, kind), qos)

    def _on_goal(self, kind: GoalKind, raw: bytes) -> None:
        self._core.repertoire.offer(kind.name, kind.decode(raw))
        if kind.name == self._recorded.name:
            self._copies.publish(raw)
