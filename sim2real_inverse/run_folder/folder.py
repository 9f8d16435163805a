"""The folder in which a run keeps its robot file, bags, models and report."""

import fcntl
import hashlib
import itertools
import json
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import write_atomically
from sim2real_inverse.outputs import check_outputs, set_aside
from sim2real_inverse.recordings.writing.segments import numbered_segments, segment_path
from sim2real_inverse.robot.provenance import Record, first_difference
from sim2real_inverse.run_folder.origin import gains_in_robot_files
from sim2real_inverse.schema.robot_file import RobotConfig, is_resolved

_FORMAT = 1
_MARKER, _USUAL = "run.json", Path("runs")
_BESIDE_OWN = "robot.resolved.yaml"
# The rest of an origin may change until something has been recorded or accepted under it.
_IDENTITY = ("format", "robot", "joints", "mode", "rate", "simulated")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def robot_file(self) -> Path:
        """With its defaults written out."""
        return self.path / (_BESIDE_OWN if (self.path / _BESIDE_OWN).exists() else "robot.yaml")

    @property
    def bags(self) -> Path:
        """Holds the segments."""
        return self.path / "bags"

    @property
    def models(self) -> Path:
        """Holds the models and their ledger."""
        return self.path / "models"

    @property
    def report(self) -> Path:
        """Holds summaries and plots."""
        return self.path / "report"

    @property
    def faults(self) -> Path:
        """Holds the last seconds before each fault."""
        return self.path / "faults"

    @property
    def journal(self) -> Path:
        """What `watch` shows."""
        return self.path / "log" / "journal.jsonl"

    @property
    def training_file(self) -> Path:
        """What `train` read, and its scores."""
        return self.path / "training.json"

    @property
    def commands_file(self) -> Path:
        """The count of commands."""
        return self.path / "commands.json"

    @staticmethod
    def around(path: Path) -> "RunFolder | None":
        """The run folder at `path`, or the one that has it among its models."""
        places = (path, *path.absolute().parents[: 2 * (path.suffix == ".safetensors")])
        return next((RunFolder(p) for p in places if (p / _MARKER).is_file()), None)

    @staticmethod
    def usual_ones() -> "list[RunFolder]":
        """Those in `runs/`, from the one that was last begun."""
        markers = sorted(_USUAL.glob(f"*/{_MARKER}"), key=lambda own: -own.stat().st_mtime)
        return [RunFolder(marker.parent) for marker in markers]

    @staticmethod
    def at(path: Path | None, robot_name: str) -> "RunFolder":
        """Default: a new one in `runs/`. Nothing is written yet."""
        return RunFolder((path or _new_folder(robot_name)).absolute())

    @property
    def origin(self) -> Record:
        """What its data comes from. Empty for a folder that no run has used."""
        marker = self.path / _MARKER
        try:
            return dict(json.loads(marker.read_bytes())) if marker.exists() else {}
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot read {marker}: {one_line(error)}") from None

    def check(self, origin: Record) -> None:
        """Raises what `open` would, and changes nothing."""
        with self._lock():
            self._check(origin)

    @contextmanager
    def open(self, config: RobotConfig, origin: Record, urdf: str | None = None) -> Iterator[None]:
        """Makes or resumes the folder, and keeps any other run out of it meanwhile.

        `urdf` is a model that came from a topic, and is kept here.
        """
        self.check(origin)
        with ExitStack() as held:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                held.enter_context(self._lock())
                self._fill(config, origin, urdf)
            except OSError as error:
                raise InputError(
                    f"cannot use the run folder {self.path}: {error.strerror}"
                ) from None
            yield

    def _fill(self, config: RobotConfig, origin: Record, urdf: str | None) -> None:
        is_new = not self.origin
        self.adopt(origin)
        if urdf is not None:
            digest = hashlib.sha256(urdf.encode()).hexdigest()[:8]
            model = self.path / f"robot_description.{digest}.urdf"
            write_atomically(model, urdf.encode())
            config = config.changed(model=model)
        self._store_robot_file(config, is_new)
        self.bags.mkdir(exist_ok=True)
        self.models.mkdir(exist_ok=True)

    def adopt(self, origin: Record) -> None:
        """Notes what the data to come is from, unless what is here came from something else."""
        self._check_origin(origin)
        content = {"format": _FORMAT} | self.origin | origin
        write_atomically(self.path / _MARKER, json.dumps(content, indent=1).encode())

    @contextmanager
    def _lock(self) -> Iterator[None]:
        if not self.path.is_dir():
            yield
            return
        folder = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"another run is already using {self.path}") from None
            yield
        finally:
            os.close(folder)

    def _check(self, origin: Record) -> None:
        own = (_MARKER, self.training_file, self.commands_file, self.models / "ledger.json")
        for file in (*own, segment_path(self.bags, 0)):
            check_outputs([self.path / file])
        beside = self.path / _BESIDE_OWN
        if beside.exists() and not (self.origin and is_resolved(beside)):
            raise InputError(f"{beside} exists, and is not as a run left it; choose another folder")
        self._check_origin(origin)

    def _check_origin(self, origin: Record) -> None:
        """Data from another robot, gain or gap would teach the wrong dynamics."""
        stored, has_segments = self.origin, bool(numbered_segments(self.bags))
        if has_segments and "kp" not in stored:
            stored = gains_in_robot_files(self.path) | stored
        is_used = has_segments or (self.models / "ledger.json").exists()
        for key, own in ({"format": _FORMAT} | origin).items():
            if key in stored and (is_used or key in _IDENTITY):
                if change := first_difference(stored[key], own, key):
                    raise InputError(
                        f"{self.path} holds another run: its {change}; choose another folder"
                    )

    def _store_robot_file(self, config: RobotConfig, is_new: bool) -> None:
        file, content = self.robot_file, self._as_stored(config)
        if file.exists() and (is_new or not is_resolved(file)):
            # That one is the user's, and is left alone.
            file = self.path / _BESIDE_OWN
        elif file.exists() and file.read_bytes() != content:
            set_aside(file, "robot")
        write_atomically(file, content)

    def _as_stored(self, config: RobotConfig) -> bytes:
        """A model that lies in the folder goes with it when the folder is moved."""
        if config.model is not None and config.model.parent.resolve() == self.path.resolve():
            config = config.changed(model=Path(config.model.name))
        return config.to_yaml().encode()


def _new_folder(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else "_" for letter in name)
    stem = f"{safe}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (_USUAL / (f"{stem}-{number}" if number else stem) for number in itertools.count())
    return next(path for path in paths if not path.exists())
