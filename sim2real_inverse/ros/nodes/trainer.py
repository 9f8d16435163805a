"""The `trainer` node: learns from finished segments and delivers candidate models."""

import os
import queue
import threading
import time
from dataclasses import replace
from pathlib import Path

from std_msgs.msg import String, UInt8MultiArray

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.gate import Verdict
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.nodes.node import SuiteNode, latched
from sim2real_inverse.run_folder.store import ModelStore, open_model

# Any nicer, and a busy machine would never learn at all.
NICENESS = 12
_RESTORED_MODELS = wire.MODEL_DEPTH - 1


class Trainer(SuiteNode):
    """Training runs in a thread of its own, which touches neither ROS nor the store."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(NICENESS)
        self._folder = self.run_folder("Holds bags/ and models/.")
        self._learning = self.setting("learn", True, "Learn from the start.")
        self._tries_models = (
            self.setting("method", "inverse", "`direct` tries no model.") != "direct"
        )
        first = self.setting("model", "", "A model to try first.")
        self._store = ModelStore(self._folder.models, self.robot)
        self._candidates: queue.Queue[InverseModel] = queue.Queue()
        self._incumbent: InverseModel | None = None
        self._on_probation: int | None = None
        self._gate_instance = self._state = self._problem = ""
        self._newest: InverseModel | None = None
        self._seconds, self._segments_learned, self._fits = 0.0, 0, 0

        self._models = self.create_publisher(UInt8MultiArray, "model", latched(wire.MODEL_DEPTH))
        for version in self._store.accepted[-_RESTORED_MODELS:]:
            if (model := self._load(version)) is not None:
                self._incumbent = model
                self._publish(model)
                self.get_logger().info(f"resumed with model {version}")
        if first:
            self._begin_with(open_model(Path(first), self.robot))
        self.listen(String, "gate", self._on_gate, latched())
        self.listen(String, "state", lambda m: setattr(self, "_state", m.data), latched(), False)
        self.create_timer(1.0, self._report)
        self.serve_switch("learn", lambda on: setattr(self, "_learning", on))
        self.create_timer(0.1, self._deliver_waiting)
        self._worker = threading.Thread(target=self._train, daemon=True)
        self._worker.start()

    def _begin_with(self, model: InverseModel) -> None:
        if model.prior is not None and self._incumbent is not None:
            self.get_logger().info("the prior is not needed: this run already has a model")
        elif model.prior is not None and model.trusted and self._tries_models:
            self._incumbent = self._store.admit(model)
            self._publish(self._incumbent)
            self.get_logger().info(f"model {self._incumbent.version}: the prior")
        else:
            self._deliver(model)

    def _train(self) -> None:
        # torch takes seconds to import, which the services should not wait for.
        from sim2real_inverse.learning.online import OnlineLearning

        online = OnlineLearning(self.robot, self._folder.bags, self.get_logger().warning)
        while not self.finished:
            if self._learning:
                online.read_new_segments()
                self._seconds = online.learner.seconds
                if not self._candidates.unfinished_tasks:
                    self._fits = online.fits
                    # In shadow no candidate is ever tried, so a better one takes its place.
                    if self._state == "shadow":
                        model = online.propose(self._newest or self._incumbent, False)
                    else:
                        model = online.propose(self._incumbent, self._on_probation is not None)
                    if model is None:
                        self._segments_learned = online.last_read
                    else:
                        self._candidates.put(model)
            time.sleep(0.1)

    def _deliver_waiting(self) -> None:
        if not self._worker.is_alive():
            raise RuntimeError("training has stopped on the error above; control goes on")
        if self._learning and not self._candidates.empty():
            gap = self._folder.origin.get("gap")
            self._try_to_deliver(replace(self._candidates.get(), gap=gap))
            self._candidates.task_done()

    def _try_to_deliver(self, model: InverseModel) -> None:
        try:
            self._deliver(model)
            self._problem = ""
        except OSError as error:
            self._problem = f"cannot store a model: {error}"
            self.warn(f"{self._problem}; control goes on", "store")

    def _report(self) -> None:
        self.report(
            self._problem or ("learning" if self._learning else "off"),
            "WARN" if self._problem else "OK",
            data_seconds=self._seconds,
            segments_learned=self._segments_learned,
            fits=self._fits,
            model_in_use=0 if self._incumbent is None else self._incumbent.version,
        )

    def _deliver(self, model: InverseModel) -> None:
        self._newest = stored = self._store.add(model)
        if self._tries_models:
            self._on_probation = stored.version
        self._publish(stored)
        seconds = stored.training.get("seconds", 0)
        self.get_logger().info(f"model {stored.version}: learned from {seconds:.0f} s of data")

    def _publish(self, model: InverseModel) -> None:
        self._models.publish(wire.encode_model(model, self.robot))

    def _load(self, version: int) -> InverseModel | None:
        try:
            return self._store.load(version)
        except InputError as error:
            self.warn(str(error))
            return None

    def _on_gate(self, raw: bytes) -> None:
        status = wire.GateStatus.decode(raw)
        restarted = self._gate_instance not in ("", status.instance)
        self._gate_instance = status.instance
        if restarted and self._incumbent is not None:
            # The robot's side has forgotten what it accepted, so that model stands again.
            model, self._incumbent = self._incumbent, None
            self._try_to_deliver(model)
        try:
            verdicts = [Verdict(**given) for given in status.verdicts]
            for verdict in filter(self._store.record, verdicts):
                outcome = "accepted" if verdict.accepted else "dropped"
                self.get_logger().info(f"model {verdict.version} {outcome}: {verdict.reason}")
        except (TypeError, OSError) as error:
            raise InputError(f"cannot record its verdicts: {error}") from None
        if verdicts:
            self._incumbent = self._load(status.incumbent) if status.accepted else None
        if any(verdict.version == self._on_probation for verdict in verdicts):
            self._on_probation = None

    def wind_down(self) -> None:
        self.finished = True
