"""A translator at work, and its file: safetensors with JSON metadata."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import safetensors
import safetensors.numpy

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line, unknown
from sim2real_inverse.inverse_model.model_file import METADATA_KEY, metadata_of
from sim2real_inverse.policy.runtimes.onnx import onnx_session
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.vision.camera_twin import CameraTwin, Look
from sim2real_inverse.vision.pictures import as_floats, pooled
from sim2real_inverse.vision.stage import own_colours

_FORMAT = 1
_EXPOSURE = 1.15  # The most by which a picture's brightness is allowed for.
_BLOCKS, _CALMEST = 8, 0.8  # Along a side of the picture; and the share of them that counts.
_FINEST = 0.01  # Of a colour, or in m: the least difference that counts.


class Familiar(NamedTuple):
    """What the pictures that it was made from have in common, at half their size."""

    usual: Array
    spread: Array
    watched: Array
    """Where the robot, the objects and their shadows rarely are."""
    limit: Array

    @staticmethod
    def of(pictures: Array, twins: Array) -> "Familiar":
        """`twins` are the twin's pictures, of many more states than the real ones show."""
        small, possible = (
            np.array([_halved(as_floats(p)) for p in own[:: 1 + len(own) // 500]])
            for own in (pictures, twins)
        )
        usual = np.median(small, axis=0)
        often = (np.abs(possible - np.median(possible, axis=0)).max(-1, keepdims=True) > 0.06).mean(
            0
        )
        watched = often <= max(0.02, np.quantile(often, 0.25))
        loose = Familiar(
            usual, np.median(np.abs(small - usual), axis=0) + _FINEST, watched, np.ones(1)
        )
        most = np.quantile([*map(loose.novelty, pictures)], 0.98)
        return loose._replace(limit=np.array([1.35 * most + 0.05]))

    def novelty(self, picture: Array) -> float:
        """Above 1, it is unlike them."""
        small = _halved(as_floats(picture))
        if picture.dtype == np.uint8:
            gain = np.median(((small + _FINEST) / (self.usual + _FINEST))[self.watched[..., 0]])
            small = small / np.clip(gain, 1 / _EXPOSURE, _EXPOSURE)
        distances = np.minimum(np.abs(small - self.usual) / self.spread, 6.0)
        rows, columns = (
            np.indices(distances.shape[:2]) * _BLOCKS // np.reshape(distances.shape[:2], (2, 1, 1))
        )
        blocks, watched = (rows * _BLOCKS + columns).ravel(), self.watched.ravel()
        counts = np.bincount(blocks, watched)
        means = (
            np.bincount(blocks, watched * distances.mean(axis=2).ravel())[counts > 0]
            / counts[counts > 0]
        )
        # A link, a shadow or a hand that is somewhere new spoils only a few blocks.
        return float(np.sort(means)[: max(1, round(_CALMEST * len(means)))].mean() / self.limit[0])


def _halved(values: Array) -> Array:
    return pooled(values[: len(values) // 2 * 2, : values.shape[1] // 2 * 2], 2)


@dataclass(frozen=True)
class Translator:
    camera: str
    twin: CameraTwin
    network: bytes
    """An ONNX file."""
    familiar: Familiar
    version: int = 0
    figures: dict[str, float] = field(default_factory=dict)
    """From its trial."""

    @cached_property
    def _session(self) -> Any:
        return onnx_session(self.network)

    def __call__(self, picture: Array) -> Array:
        """From a stored picture to the floats that a policy takes."""
        given = np.ascontiguousarray(as_floats(picture).transpose(2, 0, 1)[None])
        values = self._session.run(None, {"picture": given})[0][0].transpose(1, 2, 0)
        return np.clip(values, 0.0, 1.0 if picture.dtype == np.uint8 else None)


def to_bytes(translator: Translator, robot: Robot) -> bytes:
    """With what it takes to tell whether it still fits a robot."""
    twin = translator.twin
    tensors = {
        "network": np.frombuffer(translator.network, np.uint8),
        "view": twin.view,
        "sigma": twin.sigma,
    }
    for prefix, values in (("look", twin.look), ("familiar", translator.familiar)):
        tensors |= {
            f"{prefix}.{key}": np.array(own, np.float32, order="C", ndmin=1)
            for key, own in values._asdict().items()
        }
    metadata = {
        "format": _FORMAT,
        "camera": translator.camera,
        "version": translator.version,
        "simulator": _simulator(robot, translator.camera),
        "figures": translator.figures,
    }
    return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(metadata)})


def from_bytes(content: bytes, robot: Robot) -> Translator:
    """Refuses one that is corrupt, or that was made for another simulator's pictures."""
    try:
        tensors, metadata = safetensors.numpy.load(content), metadata_of(content)
        if metadata["format"] != _FORMAT:
            raise InputError(f"it has format {metadata['format']}; this release reads {_FORMAT}")
        if (name := metadata["camera"]) not in translated_cameras(robot):
            raise unknown("camera to translate", name, translated_cameras(robot))
        if metadata["simulator"] != _simulator(robot, name):
            raise InputError(
                f"the camera {name} or the model's looks have changed since it was made"
            )
        if not all(np.isfinite(values).all() for values in tensors.values()):
            raise InputError("it holds values that are not finite")
        parts: dict[str, Any] = {key: tensors[f"look.{key}"] for key in Look._fields}
        parts |= {key: parts[key].item() for key in ("shadows", "blur", "noise")}
        look = Look(**parts)._replace(shadows=bool(parts["shadows"]))
        familiar = Familiar(*(tensors[f"familiar.{key}"] for key in Familiar._fields))
        translator = Translator(
            name,
            CameraTwin(tensors["view"], tensors["sigma"], look),
            tensors["network"].tobytes(),
            familiar._replace(watched=familiar.watched > 0),
            int(metadata["version"]),
            metadata["figures"],
        )
        own = robot.config.cameras[name]
        blank = np.zeros(own.shape, np.float32 if own.depth else np.uint8)
        if translator(blank).shape != own.shape or not np.isfinite(translator(blank)).all():
            raise InputError("its network gives no picture")
    except InputError:
        raise
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InputError(f"it is not a whole translator: {one_line(error)[:200]}") from None
    return translator


def translated_cameras(robot: Robot) -> list[str]:
    """Those that the model has. A moving base is not located, so its view cannot be rendered."""
    return [
        name for name, own in robot.config.cameras.items() if own.camera and not robot.base.moves
    ]


def _simulator(robot: Robot, name: str) -> str:
    own, model = robot.config.cameras[name], robot.model
    camera = model.camera(own.camera)
    parts = [
        own.shape,
        [own.far * own.depth],
        camera.pos,
        camera.quat,
        camera.fovy,
        own_colours(model),
    ]
    parts += [robot.shapes["size"], robot.shapes["pos"], model.light_pos, model.light_diffuse]
    rounded = np.rint(1e4 * np.concatenate([np.ravel(part) for part in parts]) + 0.1).astype(
        np.int64
    )
    return hashlib.sha256(rounded.tobytes()).hexdigest()[:16]
