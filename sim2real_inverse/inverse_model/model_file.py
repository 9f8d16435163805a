"""A model's file format: safetensors with JSON metadata."""

import hashlib
import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.inverse_model.detuning import MOST_SMOOTHING, Detuning
from sim2real_inverse.inverse_model.fallback import Fallback
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.prior_network import Prior, check_prior
from sim2real_inverse.inverse_model.residual_network import (
    HISTORY_SECONDS,
    ResidualNetwork,
    motion_features,
)
from sim2real_inverse.inverse_model.sensor_errors import LONGEST_LAG, MOST_ANGLE, SensorErrors
from sim2real_inverse.inverse_model.terms import COMMAND_MEMORY, spare_inertia
from sim2real_inverse.inverse_model.twin import Twin, find_term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import (
    Record,
    first_difference,
    gains,
    joint_losses,
    mechanics,
    policy_digest,
    portable,
)

_FORMAT = 1
METADATA_KEY = "sim2real_inverse"
# The first release's files do not list their terms. A prior's outputs are in this order.
_FIRST_TERMS = (
    "delay lag strength friction damping armature gravity added_mass added_moment added_inertia"
)


class OutdatedModelError(InputError):
    """It is whole, and was learned against a simulator that has been edited since."""


def to_bytes(model: InverseModel, robot: Robot) -> bytes:
    """The model's file, with what it takes to tell whether it still fits a robot."""
    tensors = _twin_tensors("twin", model.twin)
    if model.uncertainty is not None:
        tensors |= _twin_tensors("uncertainty", model.uncertainty)
    if model.network is not None:
        tensors |= {f"network.{name}": value for name, value in model.network.weights.items()}
    if model.prior is not None:
        tensors |= {f"prior.{name}": value for name, value in model.prior.weights.items()}
    if model.sensors is not None:
        tensors |= {
            f"sensors.{name}": np.atleast_1d(own) for name, own in asdict(model.sensors).items()
        }
    if model.fallback is not None:
        tensors |= {f"fallback.{name}": own for name, own in asdict(model.fallback).items()}
    metadata = {
        "format": _FORMAT,
        "version": model.version,
        "trusted": model.trusted,
        "robot": _identity(robot) | gains(robot),
        "actuators_only": not robot.has_model,
        "policy": _describe_policy(robot),
        "policy_files": None if model.prior is None else policy_digest(robot.config),
        "simulator": _simulator(model, robot),
        "terms": list(model.twin.values if model.prior is None else model.prior.terms),
        "gap": model.gap,
        "detuning": asdict(model.detuning),
        "bodies": [robot.model.body(int(body)).name for body in model.twin.bodies],
        "training": model.training,
    }
    contiguous = {name: np.ascontiguousarray(value) for name, value in tensors.items()}
    return safetensors.numpy.save(contiguous, {METADATA_KEY: json.dumps(metadata)})


def from_bytes(content: bytes, robot: Robot, is_accepted: bool = False) -> InverseModel:
    """Refuses a model that is corrupt, not finite, or made for another robot.

    `is_accepted` says that a ledger vouches for it.
    """
    try:
        tensors = safetensors.numpy.load(content)
        metadata = metadata_of(content)
        _check_identity(metadata, robot)
        if not all(np.isfinite(value).all() for value in tensors.values()):
            raise InputError("the model holds values that are not finite")
        weights = _section("network", tensors)
        prior, terms = _section("prior", tensors), metadata.get("terms") or _FIRST_TERMS.split()
        is_fitted = bool(_section("uncertainty", tensors))
        model = InverseModel(
            version=int(metadata["version"]),
            twin=_read_twin("twin", tensors, terms),
            uncertainty=_read_twin("uncertainty", tensors, terms) if is_fitted else None,
            network=ResidualNetwork(weights) if weights else None,
            trusted=is_accepted or bool(metadata["trusted"]),
            training={name: float(value) for name, value in metadata["training"].items()},
            prior=Prior(prior, tuple(terms)) if prior else None,
            gap=metadata.get("gap"),
            sensors=_read_sensors(_section("sensors", tensors)),
            detuning=Detuning(**metadata.get("detuning", {})),
            fallback=Fallback(**plain) if (plain := _section("fallback", tensors)) else None,
        )
        if robot.has_model and not metadata["actuators_only"]:
            _check_simulator(metadata.get("simulator"), model, robot)
        # A twin holds under any gains and any policy, but it has not been tried under these.
        has_other_gains = any(metadata["robot"][key] != own for key, own in gains(robot).items())
        if has_other_gains or (model.prior is not None and not _has_same_policy(metadata, robot)):
            model = replace(model, trusted=False)
        if metadata["actuators_only"] and robot.has_model:
            model, metadata["bodies"] = _timing_alone(model, robot), []
        model = _on_bodies(model, metadata["bodies"], robot)
        _check_usable(model, robot)
    except (safetensors.SafetensorError, LookupError, TypeError, ValueError, AttributeError) as e:
        raise InputError(f"not a whole sim2real_inverse model: {one_line(e)}") from None
    return model


def load_model(path: Path, robot: Robot, is_accepted: bool = False) -> InverseModel:
    """As `from_bytes`, with the path in any error."""
    try:
        return from_bytes(path.read_bytes(), robot, is_accepted)
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from None
    except InputError as error:
        raise type(error)(f"{path}: {error}") from None


def stored_identity(path: Path) -> Record:
    """The joints, mode and gains that a model was learned under. Empty where it does not tell."""
    try:
        metadata = metadata_of(path.read_bytes())
        return {} if metadata["actuators_only"] else dict(metadata["robot"])
    except (ValueError, LookupError):
        return {}


def metadata_of(content: bytes) -> Record:
    """The JSON in a file's header."""
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return dict(json.loads(header["__metadata__"][METADATA_KEY]))


def _on_bodies(model: InverseModel, names: list[str], robot: Robot) -> InverseModel:
    """Bodies are found by name, since a table or a camera that is added changes their numbers."""
    own = [robot.model.body(body).name for body in range(robot.model.nbody)]
    if not set(names) <= set(own):
        raise InputError(f"the model was made for another robot, with the bodies {names}")
    stored = zip(names, model.twin.bodies, strict=True)
    bodies = np.array([own.index(name) if name else body for name, body in stored], dtype=np.int64)
    if [own[body] for body in bodies] != names:
        raise InputError("the model was made for another robot, whose bodies have no names")
    spread = model.uncertainty and replace(model.uncertainty, bodies=bodies)
    return replace(model, twin=replace(model.twin, bodies=bodies), uncertainty=spread)


def _timing_alone(model: InverseModel, robot: Robot) -> InverseModel:
    """What was learned with no robot model stands in for gravity and inertia too, which this robot
    would then count twice."""
    twin = Twin.of_source(robot, []).changed(delay=model.twin.delay, lag=model.twin.lag)
    return InverseModel(
        model.version,
        twin,
        training={"seconds": model.training["seconds"]},
        detuning=model.detuning,
    )


def _identity(robot: Robot) -> dict[str, Any]:
    """What a model is only valid for."""
    return {
        "name": robot.config.name,
        "joints": robot.joints,
        "rate": robot.config.rate,
        "mode": robot.config.actuation.mode,
        "gravity_compensated": robot.config.actuation.gravity_compensated,
    }


def _describe_policy(robot: Robot) -> dict[str, Any] | None:
    """A twin describes the robot, whatever drives it. A prior knows one policy's motions."""
    policy = robot.config.policy
    if policy is None:
        return None
    described = portable(policy.model_dump(mode="json", exclude={"known_pairs", "normalizer"}))
    if policy.type == "network":
        described["file"] = policy.file.name
        described["sha256"] = hashlib.sha256(policy.file.read_bytes()).hexdigest()
    return described


def _has_same_policy(metadata: Record, robot: Robot) -> bool:
    """As the one that a prior was checked under. The first release stored no digest."""
    has_same_files = metadata.get("policy_files") in (None, policy_digest(robot.config))
    return has_same_files and portable(metadata["policy"]) == _describe_policy(robot)


def _check_identity(metadata: dict[str, Any], robot: Robot) -> None:
    if metadata["format"] != _FORMAT:
        raise InputError(f"the model has format {metadata['format']}; this release reads {_FORMAT}")
    for key, own in _identity(robot).items():
        if metadata["robot"][key] != own:
            raise InputError(
                f"the model was made for another robot: its {key} is {metadata['robot'][key]},"
                f" and this robot's is {own}"
            )


def _simulator(model: InverseModel, robot: Robot) -> Record:
    is_fitted = model.uncertainty is not None and model.prior is None
    return mechanics(robot) | ({} if is_fitted else joint_losses(robot))


def _check_simulator(stored: Record | None, model: InverseModel, robot: Robot) -> None:
    """A twin is a difference from the simulator, so a load added to both would count twice."""
    if stored is not None and (change := first_difference(stored, _simulator(model, robot))):
        raise OutdatedModelError(
            f"the robot's MJCF or URDF has changed since this was learned: the {change};"
            " train again, which can use the same recordings"
        )


def _check_usable(model: InverseModel, robot: Robot) -> None:
    twin = model.twin
    for name, values in twin.values.items():
        if np.shape(values) != np.shape(find_term(name).nominal(robot, twin.bodies)):
            raise ValueError(f"{name} has the wrong shape")
    masses = robot.model.body_mass[twin.bodies] + twin.added_mass
    times = np.array([twin.delay, twin.lag])
    inertias = spare_inertia(robot, twin.bodies) + twin.added_inertia
    frictions = (twin.values[term.name].ravel() for term in twin.dry_terms)
    amounts = np.concatenate([*frictions, twin.damping, twin.armature, inertias])
    if (
        model.version < 1
        or np.r_[twin.strength, masses].min() <= 0
        or min(*amounts, *times) < 0
        or times.sum() > COMMAND_MEMORY
    ):
        raise InputError("the model's twin is not physical")
    if (sensors := model.sensors) is not None and not (
        (sensors.zero_offset.shape, sensors.imu_tilt.shape) == ((robot.size,), (2,))
        and np.abs(sensors.angles).max() <= MOST_ANGLE
        and 0 <= sensors.velocity_lag <= LONGEST_LAG
    ):
        raise InputError("the model's sensor errors are not physical")
    if not (0 <= model.detuning.smoothing <= MOST_SMOOTHING and 0 <= model.detuning.gain <= 1):
        raise InputError("the model's detuning is out of range")
    if model.network is not None:
        still = np.zeros((2, robot.size))
        force = model.network(motion_features(still, still, still, [still] * len(HISTORY_SECONDS)))
        if force.shape != still.shape or not np.isfinite(force).all():
            raise ValueError("the network does not fit the robot")
    if model.fallback is not None:
        model.fallback.check(robot.size, 3 + len(HISTORY_SECONDS))
    if model.prior is not None:
        values = sum(np.size(model.twin.values[name]) for name in model.prior.terms)
        check_prior(model.prior.weights, robot, values)


def _twin_tensors(prefix: str, twin: Twin) -> dict[str, Array]:
    parts = {**twin.values, "bodies": twin.bodies}
    return {f"{prefix}.{name}": np.atleast_1d(values) for name, values in parts.items()}


def _read_twin(prefix: str, tensors: dict[str, Array], terms: list[str]) -> Twin:
    stored = _section(prefix, tensors)
    twin = Twin({name: stored[name] for name in terms}, stored["bodies"])
    return twin.changed(delay=twin.delay.item(), lag=twin.lag.item())


def _read_sensors(stored: dict[str, Array]) -> SensorErrors | None:
    if not stored:
        return None
    return SensorErrors(stored["zero_offset"], stored["imu_tilt"], stored["velocity_lag"].item())


def _section(prefix: str, tensors: dict[str, Array]) -> dict[str, Array]:
    start = f"{prefix}."
    return {name[len(start) :]: value for name, value in tensors.items() if name.startswith(start)}
