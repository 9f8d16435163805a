"""The folder in which a run keeps its robot file, bags, models and report."""

import hashlib
import itertools
import json
import time
from dataclasses import dataclass
from pathlib import Path

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import write_atomically
from sim2real_inverse.robot.config import RobotConfig

_FORMAT = 1
_MARKER = "run.json"
_BESIDE_OWN = "robot.resolved.yaml"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def robot_file(self) -> Path:
        return self.path / (_BESIDE_OWN if (self.path / _BESIDE_OWN).exists() else "robot.yaml")

    @property
    def bags(self) -> Path:
        return self.path / "bags"

    @property
    def models(self) -> Path:
        return self.path / "models"

    @property
    def report(self) -> Path:
        return self.path / "report"

    @property
    def faults(self) -> Path:
        return self.path / "faults"

    @property
    def training_file(self) -> Path:
        return self.path / "training.json"

    @property
    def commands_file(self) -> Path:
        return self.path / "commands.json"

    @staticmethod
    def around(path: Path) -> "RunFolder | None":
        """The run folder at `path`, or the one that has it among its models."""
        places = (path, *path.absolute().parents[: 2 * (path.suffix == ".safetensors")])
        return next((RunFolder(p) for p in places if (p / _MARKER).is_file()), None)

    @staticmethod
    def prepare(
        path: Path | None, config: RobotConfig, simulated: bool = False, urdf: str | None = None
    ) -> "RunFolder":
        """Make a folder, or reopen one that holds the same robot. Default: a new one in `runs/`.

        `urdf` is a model that came from a topic, and is kept here.
        """
        try:
            folder = RunFolder((path or _new_folder(config.name)).absolute())
            if urdf is not None:
                digest = hashlib.sha256(urdf.encode()).hexdigest()[:8]
                config = config.changed(model=folder.path / f"robot_description.{digest}.urdf")
            folder._claim(config, simulated)
            if urdf is not None and config.model is not None:
                write_atomically(config.model, urdf.encode())
            folder._store_robot_file(config)
        except OSError as error:
            raise InputError(
                f"cannot use the run folder {error.filename}: {error.strerror}"
            ) from None
        return folder

    def _claim(self, config: RobotConfig, simulated: bool) -> None:
        """Data from another robot, or from its stand-in, would teach the wrong dynamics."""
        marker = self.path / _MARKER
        identity = {
            "format": _FORMAT,
            "robot": config.name,
            "joints": config.joints,
            "mode": config.actuation.mode,
            "rate": config.rate,
            "simulated": simulated,
        }
        if not marker.exists():
            self.path.mkdir(parents=True, exist_ok=True)
            if self.robot_file.exists():
                # That one is the user's, and is left alone.
                write_atomically(self.path / _BESIDE_OWN, self._as_stored(config))
            write_atomically(marker, json.dumps(identity, indent=1).encode())
        try:
            stored = dict(json.loads(marker.read_bytes()))
        except (ValueError, TypeError) as error:
            raise InputError(f"cannot read {marker}: {one_line(error)}") from None
        for key, own in identity.items():
            if stored.get(key) != own:
                raise InputError(
                    f"{self.path} holds another run: its {key} is {stored.get(key)}, not {own};"
                    " choose another folder"
                )
        self.bags.mkdir(exist_ok=True)
        self.models.mkdir(exist_ok=True)

    def _store_robot_file(self, config: RobotConfig) -> None:
        content = self._as_stored(config)
        if self.robot_file.exists() and self.robot_file.read_bytes() != content:
            earlier = (self.path / f"robot.{number}.yaml" for number in itertools.count(1))
            self.robot_file.rename(next(path for path in earlier if not path.exists()))
        write_atomically(self.robot_file, content)

    def _as_stored(self, config: RobotConfig) -> bytes:
        """A model that lies in the folder goes with it when the folder is moved."""
        if config.model is not None and config.model.parent.resolve() == self.path.resolve():
            config = config.changed(model=Path(config.model.name))
        return config.to_yaml().encode()


def _new_folder(name: str) -> Path:
    safe = "".join(letter if letter.isalnum() else "_" for letter in name)
    stem = f"{safe}-{time.strftime('%Y%m%d-%H%M%S')}"
    paths = (Path("runs", f"{stem}-{number}" if number else stem) for number in itertools.count())
    return next(path for path in paths if not path.exists())
