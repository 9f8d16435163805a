"""What the user gave to `import`, and what the importers gather from it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError, one_line, unknown
from sim2real_inverse.policy.terms import TERMS
from sim2real_inverse.robot.description.mechanism import ONE_AXIS, mimic_ratios
from sim2real_inverse.robot.description.mjcf import load_spec

Content = dict[str, Any]
Value = TypeVar("Value")


@dataclass
class Request:
    """A flag always overrules the file."""

    file: Path
    model: Path
    policy: Path | None = None
    motion: Path | None = None
    joints: list[str] | None = None
    policy_rate: float | None = None
    kp: list[float] | None = None
    kd: list[float] | None = None
    descriptors: Path | None = None
    quaternion: str | None = None
    phase_period: float | None = None
    base_site: str | None = None
    terms: dict[str, str] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def compiled(self) -> mujoco.MjModel:
        """The robot's model, as its file has it."""
        if not self.model.is_file():
            raise InputError(f"--model: no file at {self.model}")
        try:
            return load_spec(self.model)[0].compile()
        except ValueError as error:
            raise InputError(
                f"--model: MuJoCo cannot load {self.model}: {one_line(error)}"
            ) from None

    @cached_property
    def model_joints(self) -> list[str]:
        """Its hinges and slides."""
        model = self.compiled
        return [model.joint(i).name for i in range(model.njnt) if model.jnt_type[i] in ONE_AXIS]

    @cached_property
    def robot_joints(self) -> list[str]:
        """Those of them in the tree that has the most, which leaves out a cabinet's."""
        model = self.compiled
        roots = [model.body_rootid[model.joint(name).bodyid[0]] for name in self.model_joints]
        own = max(roots, key=roots.count, default=0)
        return [name for name, root in zip(self.model_joints, roots, strict=True) if root == own]

    def ratios(self, leader: str, joints: list[str]) -> list[float]:
        """How far each of these moves with one joint, by the model's mimics."""
        ratios = mimic_ratios(self.compiled, self.compiled.joint(leader).id)
        return [float(ratios[self.compiled.joint(name).id]) for name in joints]

    def without_followers(self, joints: list[str]) -> list[str]:
        """Less each that the model couples to an earlier one, as a second finger."""
        return [name for at, name in enumerate(joints) if not any(self.ratios(name, joints[:at]))]

    def of_joints(self, field: str, joints: list[str]) -> list[float]:
        """The model's own `armature`, `damping` or `frictionloss`."""
        return [float(getattr(self.compiled.joint(joint), field)[0]) for joint in joints]

    def floats(self, policy: Content) -> bool:
        """Whether the model's base is free, or this policy observes a base that moves."""
        observed = {term["name"] for term in policy["observations"]}
        is_felt = any(TERMS[name].needs_imu for name in observed & TERMS.keys())
        return self.is_free or is_felt or "velocity_command" in observed

    @property
    def is_free(self) -> bool:
        """Whether the robot has a free joint. An object's does not count."""
        model = self.compiled
        roots = model.body_rootid[model.jnt_bodyid]
        free = roots[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
        return bool(np.isin(free, roots[np.isin(model.jnt_type, ONE_AXIS)]).any())

    def note(self, text: str) -> None:
        """Once."""
        self.notes += [text] * (text not in self.notes)

    def account(self, where: str, content: Content, *known: str) -> None:
        """Refuses each key that is set, unless it is among the words that are `known`: those that
        are used, and those that cannot change what the policy does."""
        words = " ".join(known).split()
        for key, value in content.items():
            if value and key not in words:
                self.refuse(
                    key, f"{where} has the key {key}, which may change what the policy does"
                )

    def refuse(self, key: str, why: str) -> None:
        """Raises, unless the user has said to ignore that key."""
        if key not in self.ignored:
            raise InputError(f"{self.file.name}: {why}. To import without it, give --ignore {key}")
        self.note(f"{key} is ignored")

    def known(self, names: list[str], origin: str) -> list[str]:
        """The names, if the model has them all. `origin` says where they came from."""
        for name in names:
            if name not in self.model_joints:
                raise InputError(f"{origin}: {unknown('joint', name, self.model_joints)}")
        return names

    def matched(self, names: list[str], origin: str) -> list[str]:
        """As `known`, but a name that the model lacks may stand for the one of its other joints
        that differs in a single word, as `FR_foot_joint` does from `FR_wheel_joint`."""
        spare = [joint for joint in self.model_joints if joint not in names]
        lacking = [name for name in names if name not in self.model_joints]
        found = {name: [joint for joint in spare if _alike(name, joint)] for name in lacking}
        taken = {name: own[0] for name, own in found.items() if len(own) == 1}
        if len(set(taken.values())) == len(lacking) > 0:
            self.note("it calls " + ", ".join(f"{own} {name}" for name, own in taken.items()))
            names = [taken.get(name, name) for name in names]
        return self.known(names, origin)

    def body(self, name: str, origin: str) -> str:
        """The name, if the model has such a body."""
        names = [self.compiled.body(index).name for index in range(1, self.compiled.nbody)]
        if name not in names:
            raise InputError(f"{origin}: {unknown('body', name, names)}")
        return name

    def motion_file(self, *places: Path) -> Path:
        """`--motion`, or else the first of these that exists."""
        found = next((place for place in places if place.is_file()), None)
        motion = self.need("--motion", found, "where its reference motion is")
        if not motion.is_file():
            raise InputError(f"--motion: no file at {motion}")
        return motion.parent.resolve() / motion.name

    def need(self, flag: str, said: Value | None, what: str) -> Value:
        """The flag's value, or else what the file `said`."""
        given = getattr(self, flag.removeprefix("--").replace("-", "_"))
        if given is None and said is None:
            raise InputError(f"{self.file.name} does not say {what}; give {flag}")
        return said if given is None else given  # type: ignore[return-value]

    def weights(self, *places: Path) -> Path:
        """`places` are where the file says that they are, or where its tool puts them."""
        found = next((place for place in places if place.is_file()), None)
        what = f"where the network is (there is no {places[0]})" if places else "where it is"
        weights = self.need("--policy", found, what)
        if not weights.is_file():
            raise InputError(f"--policy: no file at {weights}")
        return weights.parent.resolve() / weights.name

    def term(self, label: str, name: str | None, **options: Any) -> Content:
        """The term that the file calls `label`, and that is `name` here if it is known."""
        name = self.terms.get(label, name)
        if name is None:
            raise InputError(
                f"{self.file.name}: the policy observes {label}, which is not known or cannot be"
                f" measured; give --term {label}=FILE.py:FUNCTION to compute it, or"
                f" --term {label}=NAME if it is one of: {', '.join(_PLAIN_TERMS)}"
            )
        if label in self.terms:
            options = {key: options.get(key) for key in ("scale", "clip", "history")}
        if ":" in name:
            source, _, function = name.rpartition(":")
            source = str(Path(source).resolve()) if source.endswith(".py") else source
            name, options["entry"] = "python", f"{source}:{function}"
        if name in ("gait_phase", "progress"):
            options["period"] = self.need("--phase-period", options.get("period"), "the period")
        return {"name": name, **options}


_PLAIN_TERMS = [name for name, kind in TERMS.items() if set(kind.required) <= {"period"}]


def _alike(name: str, other: str) -> bool:
    words, others = (own.casefold().removesuffix("_joint").split("_") for own in (name, other))
    return len(words) == len(others) and sum(map(str.__ne__, words, others)) <= min(
        1, len(words) - 1
    )


@dataclass
class Found:
    """Lists of numbers are in the order of `joints`, or hold one value for all."""

    joints: list[str]
    home: list[float]
    kp: list[float] | None
    kd: list[float] | None
    rate: float | None
    policy: Content
    motors: list[int] | None = None
    """Each joint's place in the robot's commands."""
    actuation: Content = field(default_factory=dict)
    limits: Content = field(default_factory=dict)
    """Those that are meant for the real robot, and not only for training."""
    ranges: dict[str, list[float]] = field(default_factory=dict)
    """Each joint's least and greatest position."""
    others: Content = field(default_factory=dict)
    imu_site: str | None = None
    """The link that the real robot's IMU is on, if that is not the base."""
    has_own_servos: bool = False
    """Whether the gains are those of the model's actuators."""


class Importer(ABC):
    """A format of config file that another package adds."""

    @abstractmethod
    def matches(self, content: Content) -> bool:
        """Whether a YAML or JSON file's content is of this format."""

    @abstractmethod
    def convert(self, request: Request, content: Content) -> Found:
        """What the file says. A key that it lacks may simply raise `KeyError`."""
