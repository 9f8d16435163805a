"""A camera's translators, in a folder among a run's models, with a ledger of their own."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.camera.translator import (
    Translator,
    from_bytes,
    to_bytes,
    translated_cameras,
)
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.store import Ledger, ModelStore, open_model


class TranslatorStore(Ledger):
    def __init__(self, models: Path, robot: Robot, camera: str) -> None:
        super().__init__(models / "cameras" / camera, "translator_")
        self._robot = robot

    @property
    def usable(self) -> int | None:
        """The newest version that has passed its trial, and has not been dropped since."""
        last = {verdict.version: verdict.accepted for verdict in self.verdicts}
        versions = range(self.newest, 0, -1)
        return next(
            (own for own in versions if last.get(own, True) and self.path(own).exists()), None
        )

    def add(self, translator: Translator) -> Translator:
        """Under the next version. One that has failed its trial is kept for its twin alone."""
        numbered = replace(translator, version=self.newest + 1)
        self.folder.mkdir(parents=True, exist_ok=True)
        if reason := objection(numbered.figures):
            self.record(Verdict(numbered.version, False, reason))
        write_atomically(self.path(numbered.version), to_bytes(numbered, self._robot))
        return numbered

    def load(self, version: int) -> Translator:
        """Raises for one that no longer fits the robot."""
        try:
            return from_bytes(self.path(version).read_bytes(), self._robot)
        except (InputError, OSError) as error:
            raise InputError(f"{self.path(version)}: {error}") from None


def open_translators(path: Path, robot: Robot, even_dropped: bool = False) -> list[Translator]:
    """The usable one of each camera, from a run's folder, its models, or beside one of those."""
    folder = path if path.is_dir() else path.parent
    models, found = folder / "models" if (folder / "models").is_dir() else folder, []
    for camera in translated_cameras(robot):
        store = TranslatorStore(models, robot, camera)
        if version := store.usable or even_dropped * store.newest:
            found.append(store.load(version))
    return found


class Learned(NamedTuple):
    """All that `--model` gives."""

    model: InverseModel | None
    translators: list[Translator] = []


def open_learned(path: Path, robot: Robot, even_dropped: bool = False) -> Learned:
    """A robot whose only gap was its camera's has translators, and no model."""
    translators = open_translators(path, robot, even_dropped)
    try:
        return Learned(open_model(path, robot), translators)
    except InputError:
        if path.is_dir() and translators and not ModelStore(path / "models", robot).accepted:
            return Learned(None, translators)
        raise
