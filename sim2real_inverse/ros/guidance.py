"""What the other nodes send to the controller: plans, exploration and models."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor

from std_msgs.msg import String, UInt8MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.control.loop_meter import LoopMeter
from sim2real_inverse.control.plan import DIRECT
from sim2real_inverse.control.safety.state_machine import Controller
from sim2real_inverse.control.tracking.feedforward import Corrector
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import SuiteNode, best_effort, latched

TOPICS = (
    (JointTrajectory, "desired_states", best_effort(1)),
    (JointTrajectory, "twin_efforts", best_effort(1)),
    (JointTrajectory, "exploration", 2),
    (UInt8MultiArray, "model", latched(wire.MODEL_DEPTH)),
    (String, "gate", latched()),
)


class Guidance:
    def __init__(self, node: SuiteNode, controller: Controller, meter: LoopMeter) -> None:
        self._node, self._robot = node, node.robot
        self._controller, self._meter = controller, meter
        self._read_path = standard.PathReader()
        self._desired: standard.JointPath | None = None
        self._efforts: standard.JointPath | None = None
        self._last_plan = -math.inf
        # Checking a model and building its twin take several ticks.
        self._loader = ThreadPoolExecutor(1)
        self._loading: list[Future[Corrector]] = []
        callbacks = (self._on_desired, self._on_efforts, self._on_exploration, self._on_model)
        for (kind, topic, qos), callback in zip(TOPICS, (*callbacks, self._on_gate), strict=True):
            node.listen(kind, topic, callback, qos)

    @property
    def has_recent_plan(self) -> bool:
        return time.monotonic() - self._last_plan <= self._robot.config.safety.timeout

    def adopt_models(self) -> None:
        """Call between ticks."""
        while self._loading and self._loading[0].done():
            try:
                self._controller.correction.add(self._loading.pop(0).result())
            except InputError as error:
                self._node.warn(f"refused a model: {error}")

    def _on_desired(self, raw: bytes) -> None:
        self._desired = self._read_path(raw)
        self._adopt_plan()

    def _on_efforts(self, raw: bytes) -> None:
        self._efforts = self._read_path(raw)
        self._adopt_plan()

    def _adopt_plan(self) -> None:
        desired, self._desired = self._desired, None
        plan = None if desired is None else wire.decode_plan(desired, self._efforts, self._robot)
        if plan is None:
            self._desired = desired
            return
        if self._loading:
            self.adopt_models()
        self._controller.set_plan(plan)
        self._last_plan = time.monotonic()
        self._meter.plans += 1

    def _on_exploration(self, raw: bytes) -> None:
        self._controller.exploration = wire.decode_schedule(raw, self._robot)

    def _on_model(self, raw: bytes) -> None:
        if len(self._loading) > 2 * wire.MODEL_DEPTH:
            raise InputError("models are arriving faster than they can be checked")
        self._loading.append(
            self._loader.submit(lambda: Corrector(self._robot, wire.decode_model(raw, self._robot)))
        )

    def _on_gate(self, raw: bytes) -> None:
        status = wire.GateStatus.decode(raw)
        self._controller.correction.keep_only({*status.accepted, status.candidate or DIRECT})
