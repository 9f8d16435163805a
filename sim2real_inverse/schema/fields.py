"""Field types that config files share."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError

_ROS_NAME = re.compile(r"/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {value}")
    return value


def as_list(value: Any) -> Any:
    """One value stands for a list of it."""
    return value if isinstance(value, (list, tuple)) else [value]


def _existing(path: Path, info: ValidationInfo, may_be_folder: bool = False) -> Path:
    folder = (info.context or {}).get("folder", Path.cwd())
    resolved: Path = (folder / path.expanduser()).resolve()
    if not (resolved.is_file() or may_be_folder and resolved.is_dir()):
        raise ValueError(f"no file at {resolved} (paths are relative to {folder})")
    return resolved


def _under_its_name(path: Path, info: ValidationInfo) -> Path:
    """A link is not followed, since the name says whether the file may run code."""
    _existing(path, info)
    return _existing(path.parent, info, may_be_folder=True) / path.name


def _bounds(value: Any) -> Any:
    return [-value, value] if type(value) in (int, float) else value


def _ordered(bounds: list[float]) -> list[float]:
    if not bounds[0] < bounds[1]:
        raise ValueError("should be a positive size, or [least, most]")
    return bounds


def _entry_point(entry: str, info: ValidationInfo) -> str:
    source, _, name = entry.rpartition(":")
    if not (source and name.isidentifier()):
        raise ValueError(f"{entry!r} is not FILE.py:FUNCTION or MODULE:FUNCTION")
    return f"{_existing(Path(source), info)}:{name}" if source.endswith(".py") else entry


def is_description_topic(model: Path) -> bool:
    """Whether `model` names a topic, and not a file."""
    return model.is_absolute() and model.name == "robot_description" and not model.is_file()


def _model_source(path: Path, info: ValidationInfo) -> Path:
    return Path(ros_name(str(path))) if is_description_topic(path) else _existing(path, info)


def ros_name(name: str) -> str:
    """Made absolute. Raises `ValueError` for one that ROS would refuse."""
    if not _ROS_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits, _ and single /")
    return "/" + name.lstrip("/")


Number = Annotated[float, BeforeValidator(_no_bool)]
Integer = Annotated[int, BeforeValidator(_no_bool)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
PerJoint = Annotated[list[Number], BeforeValidator(as_list)]
PositivePerJoint = Annotated[list[Positive], BeforeValidator(as_list)]
LimitPerJoint = Annotated[
    list[Annotated[float, Field(gt=0, allow_inf_nan=True), BeforeValidator(_no_bool)]],
    BeforeValidator(as_list),
]
EndPerJoint = Annotated[
    list[Annotated[float, Field(allow_inf_nan=True), BeforeValidator(_no_bool)]],
    BeforeValidator(as_list),
]
NonNegativePerJoint = Annotated[list[NonNegative], BeforeValidator(as_list)]
NamedFile = Annotated[Path, AfterValidator(_under_its_name)]
ExistingPath = Annotated[Path, AfterValidator(lambda path, info: _existing(path, info, True))]
ModelSource = Annotated[Path, AfterValidator(_model_source)]
EntryPoint = Annotated[str, AfterValidator(_entry_point)]
Bounds = Annotated[
    list[Number],
    BeforeValidator(_bounds),
    Field(min_length=2, max_length=2),
    AfterValidator(_ordered),
]
RosName = Annotated[str, AfterValidator(ros_name)]
ServiceName = Annotated[
    str, AfterValidator(lambda name: name if name == "none" else ros_name(name))
]


def per_joint(
    values: list[float] | None, joints: list[str], key: str, default: Array | float = 0
) -> Array:
    """Spread one number over all joints, or check that there is one for each."""
    if values is None:
        return np.zeros(len(joints)) + default
    if len(values) not in (1, len(joints)):
        raise InputError(
            f"{key} has {len(values)} values; give one, or {len(joints)} for {', '.join(joints)}"
        )
    return np.broadcast_to(np.array(values, dtype=float), len(joints)).copy()
