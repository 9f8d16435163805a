"""The trainer's work on one camera: collecting its pictures, and offering translators."""

import logging
from contextlib import suppress
from pathlib import Path

import numpy as np

from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.audit import Audit
from sim2real_inverse.learning.camera.gate import CameraStatus
from sim2real_inverse.learning.camera.translator import Translator, to_bytes
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.recordings.footage import Footage, load_footage
from sim2real_inverse.recordings.writing.segments import finished_segments
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.translators import TranslatorStore

_MOST_PATIENCE = 16  # Times `learning.picture_time`, between attempts that come to nothing.


class CameraTrainer:
    """As the `Trainer`: `fit` is slow, and `deliver` alone touches the store."""

    def __init__(self, robot: Robot, name: str, bus: Bus, folder: RunFolder, seed: int) -> None:
        self._robot, self._name, self._bus, self._seed = robot, name, bus, seed
        self._send = bus.publisher(topics.translators(name))
        self._bags, self._store = folder.bags, TranslatorStore(folder.models, robot, name)
        # The camera may have been moved since an earlier run.
        self._last_read = max(finished_segments(self._bags), default=0)
        self._parts: list[Footage] = []
        self._offered: Translator | None = None
        self._fitted: Translator | None = None
        self._audit: Audit | None = None
        self._failed: Verdict | None = None
        self._patience, self._seconds = 1, 0.0
        self.is_fitting = False
        if (version := self._store.usable) is not None:
            try:
                self._offer(self._store.load(version))
            except InputError as error:
                bus.warn(str(error))

    @property
    def is_busy(self) -> bool:
        """Whether a translator is on its way."""
        return self.is_fitting or self._fitted is not None

    def begin_with(self, translator: Translator) -> None:
        """One from elsewhere, unless this run has its own."""
        if self._offered is None:
            self._offer(self._store.add(translator))

    def fit(self) -> None:
        """Learns a translator, once there are enough pictures that none has been made for."""
        for number, path in finished_segments(self._bags, self._last_read).items():
            self._last_read = number
            try:
                self._take(path)
            except InputError as error:
                self._bus.warn(f"skipped a segment's pictures: {error}", self._name, 60)
        wanted = self._robot.config.learning.picture_time
        if self._seconds < self._patience * wanted or self._fitted is not None:
            return
        self.is_fitting = True
        # torch takes seconds to import.
        from sim2real_inverse.learning.camera.adapting import learn_translator

        footage, self._parts, self._seconds = Footage.join(self._parts), [], 0.0
        self._patience = min(2 * self._patience, _MOST_PATIENCE)
        self._bus.log(
            logging.INFO, f"fitting the camera {self._name} to {footage.seconds:.0f} s of pictures"
        )
        try:
            self._fitted = learn_translator(self._robot, self._name, footage, self._seed)
        except InputError as error:
            self._bus.log(logging.WARNING, f"no translator: {error}")
        self.is_fitting = False

    def deliver(self) -> None:
        """Stores what has been learned, and offers it if it has passed its trial."""
        if (failed := self._failed) is not None:
            self._failed = self._offered = None
            self._send(b"")
            with suppress(OSError):
                self.hear(CameraStatus(verdicts=[failed]))
        if self._fitted is None:
            return
        try:
            stored = self._store.add(self._fitted)
            reason = objection(stored.figures)
            outcome = f" dropped: {reason}" if reason else ": passed its trial"
            self._bus.log(logging.INFO, f"translator {stored.version} of {self._name}{outcome}")
            if not reason:
                self._patience = 1
                self._offer(stored)
        except OSError as error:
            self._bus.warn(f"cannot store a translator: {error}; control goes on", "store")
        self._fitted = None

    def hear(self, status: CameraStatus) -> None:
        """Of its gate."""
        for verdict in status.verdicts:
            is_dropped = any(
                own.version == verdict.version and not own.accepted for own in self._store.verdicts
            )
            if not is_dropped and self._store.record(verdict):
                said = f"translator {verdict.version} of {self._name} {verdict.outcome}"
                self._bus.log(logging.INFO, f"{said}: {verdict.reason}")
                if (
                    not verdict.accepted
                    and self._offered
                    and self._offered.version == verdict.version
                ):
                    self._offered, self._patience = None, _MOST_PATIENCE // 4
                    # Else a planner that starts again would be offered it.
                    self._send(b"")

    def _offer(self, translator: Translator) -> None:
        self._offered = translator
        self._send(to_bytes(translator, self._robot))

    def _take(self, segment: Path) -> None:
        if (footage := load_footage([segment], self._robot, self._name)) is None:
            return
        if (own := self._offered) and np.median(
            [*map(own.familiar.novelty, footage.pictures)]
        ) <= 1:
            self._parts, self._seconds = [], 0.0
            if self._audit is None or self._audit.translator is not own:
                self._audit = Audit(self._robot, own)
            if reason := self._audit.objection(footage):
                self._failed = Verdict(own.version, False, reason)
            return
        self._parts.append(footage)
        self._seconds += footage.seconds
        while (
            sum(part.seconds for part in self._parts[1:])
            >= self._robot.config.learning.picture_time
        ):
            del self._parts[0]
