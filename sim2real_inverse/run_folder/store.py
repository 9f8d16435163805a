"""A folder of numbered models, with a ledger of the gate's verdicts on them."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import write_atomically
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import OutdatedModelError, load_model, to_bytes
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.robot.model import Robot

PRIOR_FILE = "prior.safetensors"
_FORMAT = 1


class Ledger:
    """Numbered files, and the verdicts on them."""

    def __init__(self, folder: Path, prefix: str) -> None:
        self.folder, self._prefix = folder, prefix
        self._ledger = folder / "ledger.json"
        self.verdicts = self._read_ledger()

    def path(self, version: int) -> Path:
        """Of that version's file."""
        return self.folder / f"{self._prefix}{version:04}.safetensors"

    @property
    def newest(self) -> int:
        """The highest version ever stored, or zero."""
        numbers = (path.stem[len(self._prefix) :] for path in self.folder.glob(f"{self._prefix}*"))
        versions = [int(number) for number in numbers if number.isdecimal()]
        return max([0, *versions, *(verdict.version for verdict in self.verdicts)])

    @property
    def accepted(self) -> list[int]:
        """The versions that passed probation and were not rolled back, oldest first."""
        # A gate that restarts is offered old models again, and passes over all but the newest.
        last = {v.version: v.accepted for v in self.verdicts if not v.superseded}
        return sorted(version for version, accepted in last.items() if accepted)

    @property
    def suspended(self) -> int | None:
        """The version that was in use at a fault, unless it or another has been judged since."""
        decided = [verdict for verdict in self.verdicts if not verdict.superseded]
        return decided[-1].version if decided and decided[-1].suspended else None

    def record(self, verdict: Verdict) -> bool:
        """False if the ledger holds this verdict already."""
        if verdict in self.verdicts:
            return False
        self.verdicts.append(verdict)
        content = {"format": _FORMAT, "verdicts": [asdict(item) for item in self.verdicts]}
        write_atomically(self._ledger, json.dumps(content, indent=1).encode())
        return True

    def _read_ledger(self) -> list[Verdict]:
        if not self._ledger.exists():
            return []
        try:
            content = json.loads(self._ledger.read_bytes())
            if content["format"] != _FORMAT:
                raise ValueError(f"it has format {content['format']}; this release reads {_FORMAT}")
            return [_migrated(item) for item in content["verdicts"]]
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise InputError(f"cannot read {self._ledger}: {one_line(error)}") from None


class ModelStore(Ledger):
    def __init__(self, folder: Path, robot: Robot) -> None:
        super().__init__(folder, "model_")
        self._robot = robot

    def add(self, model: InverseModel) -> InverseModel:
        """Store a model under the next version, as one that has yet to prove itself."""
        numbered = replace(model, version=self.newest + 1, trusted=False)
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path(numbered.version), to_bytes(numbered, self._robot))
        return numbered

    def admit(self, model: InverseModel, reason: str) -> InverseModel:
        """Store a model as one that needs no probation."""
        version = self.add(model).version
        self.record(Verdict(version, True, reason))
        return self.load(version)

    def load(self, version: int) -> InverseModel:
        """It is trusted if the ledger has accepted it."""
        return load_model(self.path(version), self._robot, version in self.accepted)


def _migrated(stored: dict[str, Any]) -> Verdict:
    """The first release marked a superseded model by its reason alone."""
    return Verdict(**{"superseded": stored["reason"] == "replaced by a newer model"} | stored)


def open_model(path: Path, robot: Robot) -> InverseModel:
    """A model file; a run's last accepted model; the newest, if it has not failed; or a prior."""
    if not path.is_dir():
        return load_model(path, robot)
    store = ModelStore(path / "models" if (path / "models").is_dir() else path, robot)
    failed = {v.version for v in store.verdicts if not (v.accepted or v.superseded or v.suspended)}
    versions = {*store.accepted} | ({store.newest, store.suspended or 0} - failed - {0})
    if not versions and (path / PRIOR_FILE).is_file():
        return load_model(path / PRIOR_FILE, robot)
    refusals: list[InputError] = []
    # Accepted ones first. They may all be from before the robot's model was edited.
    for version in sorted(versions, key=lambda own: (own in store.accepted, own), reverse=True):
        try:
            return store.load(version)
        except OutdatedModelError as error:
            refusals.append(error)
    raise next(
        iter(refusals), InputError(f"{path} holds no usable model; name a .safetensors file")
    )
