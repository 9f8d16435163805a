"""`Image`, `CompressedImage` and `CameraInfo`, as bytes on one side and arrays on the other."""

import io
import struct
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line, unknown
from sim2real_inverse.messages.cdr import Builder, Cursor

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
_MOST_PIXELS = 40_000_000
_DEPTH_HEADER = struct.Struct("<iff")  # Of compressedDepth: a format, and two quantisation values.
_BAYER = {f"bayer_{cell}8": cell for cell in ("rggb", "bggr", "gbrg", "grbg")}
# Where the two lumas, U and V are among the four bytes of two pixels.
_YUV = dict.fromkeys(("yuv422", "uyvy"), [1, 3, 0, 2]) | dict.fromkeys(
    ("yuv422_yuy2", "yuyv"), [0, 2, 1, 3]
)
# The type of a value, and the values in a pixel. OpenCV's nameless three are blue first.
_ENCODINGS = {
    **dict.fromkeys(("rgb8", "bgr8", "8uc3"), ("u1", 3)),
    **dict.fromkeys(("rgba8", "bgra8", "8uc4"), ("u1", 4)),
    **dict.fromkeys(("mono8", "8uc1", *_BAYER), ("u1", 1)),
    **dict.fromkeys(("mono16", "16uc1"), ("u2", 1)),
    **dict.fromkeys(_YUV, ("u1", 2)),
    "32fc1": ("f4", 1),
}
_FROM_YUV = np.array([[1.164, 1.164, 1.164], [0, -0.392, 2.017], [1.596, -0.813, 0]], np.float32)
_DISTORTIONS = ("plumb_bob", "rational_polynomial", "equidistant", "")


def decode_picture(kind: str, raw: bytes) -> tuple[float, Array]:
    """The stamp, and the pixels: red first, or depths as whole millimetres or as metres."""
    cursor = Cursor(raw)
    stamp, _ = cursor.time(), cursor.text()
    return stamp, _compressed(cursor) if kind == COMPRESSED_IMAGE else _plain(cursor)


def encode_picture(stamp: float, picture: Array) -> bytes:
    """An `Image`, in `rgb8` or `32FC1`."""
    (height, width), content = picture.shape[:2], picture.tobytes()
    builder = Builder().time(stamp).text("").count(height).count(width)
    builder.text("rgb8" if picture.dtype == np.uint8 else "32FC1").verbatim(b"\0")
    return builder.count(len(content) // height).count(len(content)).verbatim(content).done()


def _plain(cursor: Cursor) -> Array:
    height, width, encoding = cursor.count(), cursor.count(), cursor.text().lower()
    is_big_endian, step, content = cursor.byte(), cursor.count(), cursor.octets()
    if encoding not in _ENCODINGS:
        raise unknown("encoding", encoding, _ENCODINGS)
    code, channels = _ENCODINGS[encoding]
    kind = np.dtype((">" if is_big_endian else "<") + code)
    row = width * channels * kind.itemsize
    if min(height, width) < 2 or step < row or len(content) < height * step:
        raise InputError(f"its data does not fill {width} by {height} pixels of {encoding}")
    strides = step, channels * kind.itemsize, kind.itemsize
    pixels: Array = np.ndarray((height, width, channels), kind, content, 0, strides)
    if encoding in _BAYER:
        # Each cell of four becomes one pixel, which is still far more than a policy takes.
        places = (divmod(_BAYER[encoding].index(colour), 2) for colour in "rgb")
        return np.dstack([pixels[y : height - 1 + y : 2, x : width - 1 + x : 2] for y, x in places])
    if encoding in _YUV:
        pairs = pixels[::2, : width // 2 * 2].reshape(-1, width // 2, 4)
        yuv = pairs[..., _YUV[encoding]][..., [0, 2, 3]] - np.array([16, 128, 128], np.float32)
        return np.clip(yuv @ _FROM_YUV, 0, 255).astype(np.uint8)
    return pixels[..., 2::-1] if channels > 1 and not encoding.startswith("rgb") else pixels


def _compressed(cursor: Cursor) -> Array:
    form, content = cursor.text().lower(), cursor.octets()
    if "compresseddepth" not in form:
        # OpenCV takes whatever it is given to be blue first.
        return decompressed(content)[..., :: -1 if form.endswith("compressed rgb8") else 1]
    if "rvl" in form or len(content) < _DEPTH_HEADER.size:
        raise InputError("depth has to be compressed as PNG, and not as RVL")
    _, gain, offset = _DEPTH_HEADER.unpack_from(content)
    values = decompressed(content[_DEPTH_HEADER.size :])
    if not form.startswith("32f"):
        return values
    with np.errstate(divide="ignore"):
        return np.where(values > 0, gain / (values.astype(np.float32) - offset), 0.0)


def decompressed(content: bytes) -> Array:
    """The pixels of a JPEG or PNG file."""
    from PIL import Image

    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as image:
            if image.width * image.height > _MOST_PIXELS:
                raise InputError(f"the picture has over {_MOST_PIXELS:,} pixels")
            if image.mode.startswith("I"):
                return np.asarray(image).astype(np.uint16)
            # A JPEG decodes at a half, a quarter or an eighth of its size for far less.
            image.draft("RGB", (256, 256))
            return np.asarray(image.convert("RGB"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"it is not a whole JPEG or PNG picture: {one_line(error)}") from None


class CameraInfo(NamedTuple):
    size: tuple[int, int]
    """The width and height that it was calibrated at. The rest is in those pixels."""
    focal: tuple[float, float]
    centre: tuple[float, float]
    model: str
    distortion: tuple[float, ...]
    projection: tuple[float, ...]

    def rectified(self) -> "CameraInfo":
        """That of the pictures which `image_proc` makes of this camera's."""
        own = self.projection
        if not own[0]:
            return self._replace(distortion=())
        return self._replace(focal=(own[0], own[5]), centre=(own[2], own[6]), distortion=())

    def project(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The column and row of a ray, from the picture's corner. x is right and y down, at 1 m."""
        terms, square = [*self.distortion, *[0.0] * 8], x * x + y * y
        if self.model == "equidistant" and self.distortion:
            angle = np.arctan(radius := np.sqrt(square) + 1e-12)
            gain = angle * np.polyval([*terms[3::-1], 1], angle**2) / radius
            x, y = gain * x, gain * y
        else:
            k1, k2, p1, p2, k3, k4, k5, k6 = terms[:8]
            gain = np.polyval([k3, k2, k1, 1], square) / np.polyval([k6, k5, k4, 1], square)
            x, y = (
                gain * x + 2 * p1 * x * y + p2 * (square + 2 * x * x),
                gain * y + 2 * p2 * x * y + p1 * (square + 2 * y * y),
            )
        # ROS counts from the middle of the first pixel.
        return self.focal[0] * x + self.centre[0] + 0.5, self.focal[1] * y + self.centre[1] + 0.5


def decode_camera_info(raw: bytes) -> CameraInfo:
    """An uncalibrated camera's has a focal length of zero."""
    cursor = Cursor(raw).past_header()
    height, width, model = cursor.count(), cursor.count(), cursor.text().lower()
    distortion, matrix, _, projection = (cursor.floats(n).tolist() for n in (None, 9, 9, 12))
    if model not in _DISTORTIONS and any(distortion):
        raise unknown("distortion model", model, _DISTORTIONS[:-1])
    if not np.isfinite([*distortion, *matrix, *projection]).all() or (
        matrix[0] and not height * width
    ):
        raise InputError("its calibration is not finite, or has no size")
    lens = (matrix[0], matrix[4]), (matrix[2], matrix[5])
    return CameraInfo((width, height), *lens, model, tuple(distortion), tuple(projection))
