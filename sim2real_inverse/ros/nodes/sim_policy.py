"""The `sim_policy` node: runs the policy in MuJoCo and publishes the states that should follow."""

import time
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.sensing.base_input import base_input
from sim2real_inverse.core import topics
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.policy.goals import GoalKind, goal_kind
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
        self._listen_for_goals(goal_kind(robot.config))
        self._after_each_plan = self._serve_action()
        self.bus.subscribe(topics.TICKS, self._on_ticks, newest=2)
        self.serve_trigger("rollback", self._core.models.rollback)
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
        for observed in (*self._inputs.take(), *self._objects.take()):
            self._core.observe(observed)
        if time.monotonic() >= self._ready_at:
            self._core.update(rows)
            self._after_each_plan()
            at, news = self._reported
            if self._core.news != news or time.monotonic() - at > 1:
                self._report()

    def _report(self) -> None:
        core, contact = self._core, self._core.contact
        self._reported = time.monotonic(), core.news
        self.report(
            "; ".join(core.news) or "planning",
            "WARN" if core.news else "OK",
            contact=contact.is_touching,
            contact_force=contact.force,
            blocked=", ".join(contact.blocked),
            load_change=contact.load_change,
            model_withheld=bool(core.models.withheld),
        )

    def _listen_for_goals(self, kind: GoalKind) -> None:
        """A stand-in also takes goals under its own prefix, where no real robot hears them."""
        # The recorder reads a copy: were it a subscriber too, a goal could be sent to it alone.
        own, stand_in = topics.goal_topic(kind), self.robot.config.ros.stand_in
        copies = self.create_publisher(message_class(kind.type), own.name, qos_of(own))

        def on_goal(raw: bytes) -> None:
            self._core.goals.offer(kind.decode(raw))
            copies.publish(raw)

        for name in {kind.topic, placed_under(stand_in, kind.topic) if stand_in else kind.topic}:
            self.bus.listen(kind.type, name, on_goal, qos_of(own, newest=kind.lapses))
