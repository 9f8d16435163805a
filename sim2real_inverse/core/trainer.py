"""The trainer: learns from finished segments, stores the models, and offers them to the gate."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.camera_trainer import CameraTrainer
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.learning.briefing import origin
from sim2real_inverse.learning.camera.translator import translated_cameras
from sim2real_inverse.recordings.loading import load_bag
from sim2real_inverse.recordings.writing.segments import finished_segments
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.store import ModelStore
from sim2real_inverse.run_folder.translators import Learned

if TYPE_CHECKING:
    from sim2real_inverse.learning.learner import Learner

NICENESS = 12  # Any nicer, and a busy machine would never learn at all.
PERIOD = 0.1  # s between looks for a new segment, and for a new model


class Trainer:
    """`fit` is slow, and touches neither the bus nor the store, so it may have a thread."""

    def __init__(
        self, robot: Robot, bus: Bus, folder: RunFolder, method: str = "inverse", seed: int = 0
    ) -> None:
        self._robot, self._bus, self._folder, self._seed = robot, bus, folder, seed
        self._store = ModelStore(folder.models, robot)
        self._tries_models = method != "direct"
        self.learning = True
        self.incumbent: InverseModel | None = None
        self.problem = ""
        self.seconds, self.segments_learned, self.fits = 0.0, 0, 0
        # On a restart, older segments would only be read to be forgotten.
        remembered = round(robot.config.learning.memory_time / robot.config.learning.segment_time)
        self._last_read = max([0, *list(finished_segments(folder.bags))[: -remembered - 1]])
        self._fitted: InverseModel | None = None
        self._newest: InverseModel | None = None
        self._on_probation: int | None = None
        self._too_bold: list[Detuning] = []
        self._gate_instance = self._state = ""
        self._threads: list[threading.Thread] = []
        names = translated_cameras(robot) * self._tries_models
        self.cameras = {name: CameraTrainer(robot, name, bus, folder, seed) for name in names}
        self._send_model = bus.publisher(topics.MODEL)
        for version in self._store.accepted[1 - topics.MODEL.depth :]:
            if (model := self._load(version)) is not None:
                self._use(model, f"resumed with model {version}")
        if (version := self._store.suspended or 0) and (model := self._load(version)) is not None:
            self._on_probation = version if self._tries_models else None
            self._send_model(to_bytes(model, robot))
        bus.subscribe(topics.GATE, self._on_gate)
        bus.subscribe(topics.STATE, partial(setattr, self, "_state"))

    @cached_property
    def learner(self) -> "Learner":
        """Made when it is first needed, since torch takes seconds to import."""
        from sim2real_inverse.learning.learner import Learner

        return Learner(self._robot, self._seed)

    def begin_with(self, given: Learned) -> None:
        """What was learned elsewhere goes on probation, but for a prior that passed its check."""
        for translator in given.translators if self.cameras else ():
            self.cameras[translator.camera].begin_with(translator)
        if (model := given.model) is None:
            return
        is_ready = model.trusted and self._tries_models and not self._robot.needs_approval
        if model.prior is not None and self.incumbent is not None:
            self._bus.log(logging.INFO, "the prior is not needed: this run already has a model")
        elif model.prior is not None and is_ready:
            self.admit(model, "a prior that passed its check in simulation")
        else:
            self._offer(model)

    def admit(self, model: InverseModel, reason: str) -> None:
        """Stores a model, and puts it in use with no probation."""
        stored = self._store.admit(model, reason)
        self._use(stored, f"model {stored.version}: {reason}")

    def new_recordings(self) -> Iterator[Recording]:
        """From the segments that have been finished since the last call."""
        for number, path in finished_segments(self._folder.bags, self._last_read).items():
            self._last_read = number
            try:
                yield from load_bag(path, self._robot).recordings
            except InputError as error:
                self._bus.log(logging.WARNING, f"skipped a segment: {error}")

    def fit(self) -> None:
        """Reads what is new, and fits what that is enough for."""
        self._fit_model()
        self._fit_cameras()

    def _fit_cameras(self) -> None:
        for camera in self.cameras.values() if self.learning else ():
            camera.fit()

    def _fit_model(self) -> None:
        if not self.learning:
            return
        learner = self.learner
        for recording in self.new_recordings():
            changes = learner.changes
            learner.add(recording)
            if learner.changes > changes:
                self._bus.log(logging.WARNING, "the robot or its load has changed; learning anew")
            self.seconds = learner.seconds
        if self._fitted is not None:
            return
        # In shadow no candidate is ever tried, so a better one takes its place.
        in_shadow = self._state == State.SHADOW.value
        on_probation = self._on_probation is not None and not in_shadow
        # Only now, or a verdict that came during the reading would let as bold a model follow.
        while self._too_bold:
            learner.caution.beyond(self._too_bold.pop())
        if learner.due(on_probation):
            self._fitted = learner.propose((in_shadow and self._newest) or self.incumbent)
            self.fits += 1
        else:
            self.segments_learned = self._last_read

    def fit_in_background(self) -> None:
        """From now on, in threads that end with the process. A translator takes minutes, for which
        a model must not wait."""

        def for_ever(fit: Callable[[], None]) -> None:
            while True:
                fit()
                time.sleep(PERIOD)

        for fit in [self._fit_model, self._fit_cameras][
            len(self._threads) : 1 + bool(self.cameras)
        ]:
            self._threads.append(threading.Thread(target=for_ever, args=(fit,), daemon=True))
            self._threads[-1].start()

    def deliver(self) -> None:
        """Stores and offers the model that has been fitted, if there is one."""
        if not all(thread.is_alive() for thread in self._threads):
            raise RuntimeError("training has stopped on the error above; control goes on")
        for camera in self.cameras.values() if self.learning else ():
            camera.deliver()
        if self.learning and self._fitted is not None:
            self._try_to_offer(replace(self._fitted, gap=self._folder.origin.get("gap")))
            self._fitted = None

    def _try_to_offer(self, model: InverseModel) -> None:
        try:
            self._offer(model)
            self.problem = ""
        except OSError as error:
            self.problem = f"cannot store a model: {error}"
            self._bus.warn(f"{self.problem}; control goes on", "store")

    def _offer(self, model: InverseModel) -> None:
        self._newest = stored = self._store.add(model)
        if self._tries_models:
            self._on_probation = stored.version
        self._send_model(to_bytes(stored, self._robot))
        self._bus.log(logging.INFO, f"model {stored.version}: {origin(stored)}")

    def _use(self, model: InverseModel, news: str) -> None:
        self.incumbent = model
        self._send_model(to_bytes(model, self._robot))
        self._bus.log(logging.INFO, news)

    def _load(self, version: int) -> InverseModel | None:
        try:
            return self._store.load(version)
        except InputError as error:
            self._bus.warn(str(error))
            return None

    def _on_gate(self, status: GateStatus) -> None:
        restarted = self._gate_instance not in ("", status.instance)
        self._gate_instance = status.instance
        if restarted and self.incumbent is not None:
            # The robot's side has forgotten what it accepted, so that model stands again.
            model, self.incumbent = self.incumbent, None
            self._try_to_offer(model)
        too_bold: list[int] = []
        try:
            for name in self.cameras.keys() & status.cameras.keys():
                self.cameras[name].hear(status.cameras[name])
            for verdict in filter(self._store.record, status.verdicts):
                said = f"model {verdict.version} {verdict.outcome}: {verdict.reason}"
                self._bus.log(logging.INFO, said)
                too_bold += [verdict.version] * verdict.too_bold
        except OSError as error:
            raise InputError(f"cannot record its verdicts: {error}") from None
        if status.verdicts:
            self.incumbent = self._load(status.incumbent) if status.accepted else None
        for failed in filter(None, map(self._load, too_bold)):
            # Beside an incumbent that is as bold and does well, it was only a poorer fit.
            if self.incumbent is None or failed.detuning.is_bolder(self.incumbent.detuning):
                self._too_bold.append(failed.detuning)
        if any(verdict.version == self._on_probation for verdict in status.verdicts):
            self._on_probation = status.candidate
