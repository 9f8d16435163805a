"""A picture is rows, columns and channels: bytes of red, green and blue, or a depth in metres, with
zero where there is none."""

from typing import Any, NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.images import CameraInfo, decompressed
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.cameras import CameraConfig

_MOST_SAMPLES = 4  # Along a pixel's side, so that a large picture costs no more than a small one.
_MILLIMETRES = 100.0  # A median depth beyond this is in no camera's range of metres.


def as_floats(picture: Array) -> Array:
    """Colours from 0 to 1, as a policy takes them."""
    return picture * np.float32(1 / 255) if picture.dtype == np.uint8 else picture


def as_stored(values: Array, camera: CameraConfig) -> Array:
    """The inverse of `as_floats`, within the camera's range."""
    if camera.depth:
        return np.clip(values, 0.0, camera.far).astype(np.float32)
    return np.rint(255 * np.clip(values, 0.0, 1.0)).astype(np.uint8)


def pooled(values: Array, factor: int) -> Array:
    """The mean of each square of so many pixels a side."""
    rows = sum(values[start::factor].astype(np.float32) for start in range(factor))
    return np.divide(sum(np.asarray(rows)[:, start::factor] for start in range(factor)), factor**2)


def focal_length(fovy: float, height: int) -> float:
    """In pixels, for a field of view in degrees."""
    return float(height / 2 / np.tan(np.radians(fovy) / 2))


class _Lookup(NamedTuple):
    shape: tuple[int, ...]
    factor: int
    rows: Array
    columns: Array


class Resampler:
    """From whatever a camera gives to what the policy takes. A wider picture loses its sides."""

    def __init__(self, robot: Robot, name: str) -> None:
        self._name, self._camera = name, (own := robot.config.cameras[name])
        self._fovy = float(robot.model.camera(own.camera).fovy[0]) if own.camera else None
        self._info: CameraInfo | None = None
        self._lookup: _Lookup | None = None
        self.has_info = False

    def calibrate(self, info: CameraInfo) -> None:
        """One of an uncalibrated camera changes nothing."""
        self.has_info = True
        # A rectified topic shares its CameraInfo with the raw one.
        info = info.rectified() if "image_rect" in (self._camera.topic or "") else info
        if min(info.focal) > 0 and info != self._info:
            self._info, self._lookup = info, None

    def __call__(self, given: Any) -> Array:
        """`given` is an array, or the bytes of a JPEG or PNG file. It is not kept."""
        picture = self._checked(decompressed(given) if isinstance(given, bytes) else given)
        if self._lookup is None or self._lookup.shape != picture.shape[:2]:
            self._lookup = self._look_up(*picture.shape[:2])
        _, factor, rows, columns = self._lookup
        samples = picture[rows, columns]
        return self._depths(samples) if self._camera.depth else self._colours(samples, factor)

    def _checked(self, given: Any) -> Array:
        try:
            picture = np.asarray(given)
        except ValueError:
            picture = np.empty(0)
        picture = picture[..., None] if picture.ndim == 2 else picture
        if picture.ndim == 3 and picture.shape[0] <= 4 < picture.shape[2]:
            picture = picture.transpose(1, 2, 0)
        channels = (1,) if self._camera.depth else (1, 3, 4)
        is_picture = (
            picture.ndim == 3 and picture.shape[2] in channels and min(picture.shape[:2]) > 4
        )
        if not is_picture or picture.dtype.kind not in "uif":
            kind = "depths" if self._camera.depth else "colours"
            raise InputError(
                f"the camera {self._name} takes rows and columns of {kind}, not an array of"
                f" {picture.dtype} with the shape {picture.shape}"
            )
        return picture

    def _look_up(self, height: int, width: int) -> _Lookup:
        wanted = np.array(self._camera.shape[:2])
        ratio = min([height, width] / wanted)
        # A mean of depths would put points in the air, at every edge.
        factor = 1 if self._camera.depth else int(np.clip(round(ratio), 1, _MOST_SAMPLES))
        down, across = np.meshgrid(
            *((np.arange(factor * side) + 0.5) / factor - side / 2 for side in wanted),
            indexing="ij",
        )
        if (info := self._info) is None:
            rows, columns = ratio * down + height / 2, ratio * across + width / 2
        else:
            own = info.focal[1] * height / info.size[1] / ratio
            focal = own if self._fovy is None else focal_length(self._fovy, wanted[0])
            columns, rows = info.project(across / focal, down / focal)
            rows, columns = rows * height / info.size[1], columns * width / info.size[0]
        within = np.clip(rows, 0, height - 1), np.clip(columns, 0, width - 1)
        return _Lookup((height, width), factor, within[0].astype(int), within[1].astype(int))

    def _depths(self, samples: Array) -> Array:
        if samples.dtype == np.uint8:
            raise InputError(f"the camera {self._name} takes depths, which do not fit in a byte")
        metres = samples * (1.0 if samples.dtype.kind == "f" else 0.001)
        if np.median(np.nan_to_num(metres, posinf=0.0)) > _MILLIMETRES:
            raise InputError(f"the depths of {self._name} are floats, and so in m; are they in mm?")
        return as_stored(np.nan_to_num(metres, posinf=self._camera.far, neginf=0.0), self._camera)

    def _colours(self, samples: Array, factor: int) -> Array:
        most = 1.0 if samples.dtype.kind == "f" else 65535 if samples.dtype.itemsize == 2 else 255
        if not 0 <= samples.min() <= samples.max() <= 1.001 * most:
            raise InputError(
                f"the colours of {self._name} are {samples.dtype}, and so go from 0 to {most:g},"
                f" not from {samples.min():g} to {samples.max():g}"
            )
        colours = pooled(samples[..., :3], factor) / most
        return as_stored(np.broadcast_to(colours, self._camera.shape), self._camera)
