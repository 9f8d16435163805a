"""The folder that training writes: a checkpoint, the policy, and a robot file that uses it."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import write_atomically
from sim2real_inverse.outputs import require_writable, write_output
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.provenance import first_difference, gains, portable
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.tools.training.actor_critic import ActorCritic
from sim2real_inverse.tools.training.robot_file import POLICY_FILE, ROBOT_FILE, write_robot_file

_FORMAT = 1
_KEY = "sim2real_inverse"


@dataclass
class Progress:
    steps: int = 0
    level: float = 0.0
    """How much of the ranges the curriculum has opened."""
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)


class TrainingFolder:
    def __init__(self, path: Path, config: RobotConfig, identity: dict[str, Any]) -> None:
        """`identity` is what must be the same for training to resume."""
        self.policy_file, self.robot_file = path / POLICY_FILE, path / ROBOT_FILE
        self._checkpoint = path / "checkpoint.safetensors"
        self._config, self._identity = config, identity
        self.progress = Progress()
        require_writable(path)
        self.resumes = self._checkpoint.exists()
        if self.resumes:
            self._read_progress()
        for file in (self.policy_file, self.robot_file):
            if os.path.lexists(file) and not self.resumes:
                raise InputError(
                    f"{file} exists, and is not from this training; choose another --out"
                )

    def save(self, policy: ActorCritic) -> None:
        """A checkpoint, with the optimiser's state."""
        self._checkpoint.parent.mkdir(parents=True, exist_ok=True)
        tensors = {f"policy.{name}": value for name, value in policy.state_dict().items()}
        for index, state in policy.optimizer.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": value for name, value in state.items()}
        metadata = {"format": _FORMAT, "identity": self._identity, **asdict(self.progress)}
        tensors = {name: value.contiguous() for name, value in tensors.items()}
        write_atomically(
            self._checkpoint, safetensors.torch.save(tensors, {_KEY: json.dumps(metadata)})
        )
        write_output(self.policy_file, policy.to_onnx())
        # The user may have edited it since.
        if not os.path.lexists(self.robot_file):
            write_robot_file(self._config, self.robot_file.parent)

    def restore(self, policy: ActorCritic) -> None:
        """Loads that checkpoint into the policy."""
        weights, adam = {}, policy.optimizer.state_dict()
        for key, value in safetensors.torch.load_file(self._checkpoint).items():
            kind, _, name = key.partition(".")
            if kind == "policy":
                weights[name] = value
            else:
                index, _, name = name.partition(".")
                adam["state"].setdefault(int(index), {})[name] = value
        try:
            policy.load_state_dict(weights)
        except RuntimeError:
            raise InputError(
                f"{self._checkpoint} is from training with another model; choose another --out"
            ) from None
        policy.optimizer.load_state_dict(adam)

    def _read_progress(self) -> None:
        path = self._checkpoint
        try:
            with safetensors.safe_open(path, "pt") as file:
                metadata = json.loads(file.metadata()[_KEY])
            if (found := metadata.pop("format")) != _FORMAT:
                raise InputError(f"{path} has format {found}; this release reads {_FORMAT}")
            stored = metadata.pop("identity")
            self.progress = Progress(**metadata)
        except (safetensors.SafetensorError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a whole checkpoint: {one_line(error)}") from None
        stored = portable(stored)
        if "gains" not in stored and self.robot_file.exists():
            # The first release's checkpoints left them to the robot file beside them.
            stored["gains"] = gains(load_robot(self.robot_file))
        for key in filter(stored.__contains__, self._identity):
            if change := first_difference(stored[key], self._identity[key], key):
                raise InputError(
                    f"{path} is from training on other inputs ({change}); choose another --out"
                )
