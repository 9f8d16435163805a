"""The `explorer` node: adds exploration to some commands, and records what happens."""

import os
from typing import Any

from std_msgs.msg import Float64, String, UInt8MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.control.exploration import Exploration
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.io.pairing import await_origin
from sim2real_inverse.ros.nodes.node import SuiteNode, latched
from sim2real_inverse.ros.recorder import Recorder
from sim2real_inverse.run_folder.origin import origin_of

_STOPPING_PATIENCE = 3.5


class Explorer(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(5)
        self._folder = folder = self.run_folder("Bags go in its bags/ folder.")
        self._exploring = self.setting("explore", False, "Explore from the start.")
        self._recording = self.setting("record", True, "Record from the start.")
        self._recorder = Recorder(self, folder)
        self._exploration = Exploration(self.robot)
        self._models: dict[int, InverseModel] = {}
        self._gate = wire.NO_MODELS
        self._state = ""
        self._is_paired = False
        if self.setting("remote", False, "The controller has another run folder."):
            await_origin(self, folder, self._pair)
        else:
            self._pair()

        self._schedules = self.create_publisher(JointTrajectory, "exploration", 2)
        self.listen(String, "state", self._on_state, latched(), raw=False)
        self.listen(String, "gate", self._on_gate, latched())
        self.listen(Float64, "deviation", self._on_deviation, 10, raw=False)
        self.listen(UInt8MultiArray, "model", self._on_model, latched(wire.MODEL_DEPTH))
        self.serve_switch("explore", lambda on: setattr(self, "_exploring", on))
        self.serve_switch("record", lambda on: setattr(self, "_recording", on))
        self.create_timer(0.05, lambda: self._step())
        self.create_timer(1.0, self._report)

    def _pair(self) -> None:
        self._recorder.describe_source(self._folder.origin | origin_of(self.robot))
        self._is_paired = True

    def _on_state(self, message: Any) -> None:
        self._state = message.data

    def _on_gate(self, raw: bytes) -> None:
        self._gate = wire.GateStatus.decode(raw)

    def _on_model(self, raw: bytes) -> None:
        model = wire.decode_model(raw, self.robot)
        kept = {*self._gate.accepted, *sorted(self._models)[-wire.MODEL_DEPTH :]}
        self._models = {v: m for v, m in self._models.items() if v in kept} | {model.version: model}

    def _on_deviation(self, message: Any) -> None:
        exploring = self._exploration.current is not None
        if exploring and self._exploration.ends_episode(self._recorder.now, message.data):
            self.warn(
                f"the robot strayed {message.data:.2f} rad from the simulator; resting", "stray"
            )
            self._step(end_segment=True)

    def _step(self, end_segment: bool = False) -> None:
        if not self._is_paired:
            return
        self._record(end_segment)
        # Probation compares models as they will be used, which is without exploration.
        allowed = self._exploring and self._state == "running" and self._gate.candidate is None
        allowed &= not self._recorder.problem
        incumbent = self._models.get(self._gate.incumbent)
        before = self._exploration.current
        schedule = self._exploration.update(self._recorder.now, allowed, incumbent)
        if schedule is not before:
            self._schedules.publish(wire.encode_schedule(schedule, self.robot))

    def _record(self, end_segment: bool) -> None:
        self._recorder.collect(self._recording, end_segment)
        if self._recorder.problem:
            self.warn(f"cannot record: {self._recorder.problem}; control goes on", "record", 30)

    def _report(self) -> None:
        problem = self._recorder.problem
        self.report(
            f"cannot record: {problem}" if problem else "recording" if self._recording else "off",
            "WARN" if problem else "OK",
            exploring=self._exploration.current is not None,
            **self._recorder.figures,
        )

    def wind_down(self) -> None:
        self._exploring = False
        if self.crashed or not self._is_paired:
            # What is waiting may be another robot's.
            return
        # The controller brakes on its way out, and those commands belong in the bag too.
        self.work_until(lambda: not self._recorder.hears_commands, _STOPPING_PATIENCE)
        self._record(end_segment=True)
