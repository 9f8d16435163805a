"""Messages are serialised by rosbags, and not by the code that reads them."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import images
from sim2real_inverse.recordings.footage import _Reader, load_footage
from sim2real_inverse.recordings.writing.writer import BagWriter
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.vision.pictures import Resampler
from support.cameras import camera_file

TYPES = get_typestore(Stores.ROS2_JAZZY)
# Four quarters, so that any flip or swap shows.
QUARTERS = np.array([[[200, 40, 40], [40, 200, 40]], [[40, 40, 200], [160, 160, 60]]], np.uint8)
PICTURE = QUARTERS.repeat(64, 0).repeat(64, 1)
DEPTHS = np.array([[0.5, 1.25], [2.0, 0.0]]).repeat(64, 0).repeat(64, 1)


def message(kind, stamp=7.5, **fields):
    time = TYPES.types["builtin_interfaces/msg/Time"](int(stamp), round(stamp % 1 * 1e9))
    header = TYPES.types["std_msgs/msg/Header"](time, "optical")
    return bytes(TYPES.serialize_cdr(TYPES.types[kind](header, **fields), kind))


def plain(encoding, pixels, padding=0, stamp=7.5):
    rows = np.pad(
        np.frombuffer(pixels.tobytes(), np.uint8).reshape(len(pixels), -1), [(0, 0), (0, padding)]
    )
    sizes = {"height": len(rows), "width": pixels.shape[1], "step": rows.shape[1]}
    is_big = int(pixels.dtype.byteorder == ">")
    raw = message(
        images.IMAGE, stamp, encoding=encoding, is_bigendian=is_big, data=rows.ravel(), **sizes
    )
    return images.IMAGE, raw


def file_of(pixels, kind):
    Image.fromarray(np.ascontiguousarray(pixels)).save(stream := io.BytesIO(), kind, quality=98)
    return stream.getvalue()


def compressed(form, content, stamp=7.5):
    data = np.frombuffer(content, np.uint8)
    return images.COMPRESSED_IMAGE, message(images.COMPRESSED_IMAGE, stamp, format=form, data=data)


def camera_info(width, height, focal, centre, model="plumb_bob", distortion=(0.0,) * 5):
    matrix = np.array([[focal, 0, centre[0]], [0, focal, centre[1]], [0, 0, 1.0]])
    lens = {"k": matrix.ravel(), "r": np.eye(3).ravel(), "p": np.c_[matrix, [0] * 3].ravel()}
    roi = TYPES.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    others = {"d": np.array(distortion), "binning_x": 0, "binning_y": 0, "roi": roi}
    return message(
        images.CAMERA_INFO, height=height, width=width, distortion_model=model, **lens, **others
    )


def bayer(cell):
    channels = np.tile(np.reshape(["rgb".index(own) for own in cell], (2, 2)), (64, 64))
    return np.take_along_axis(PICTURE, channels[..., None], 2)


def yuv(order):
    matrix = np.array([[65.5, 128.6, 25.0], [-37.8, -74.2, 112.0], [112.0, -93.8, -18.2]])
    values = np.rint(PICTURE[:, ::2] / 255 @ matrix.T + [16, 128, 128]).astype(np.uint8)
    return values[..., ["yuv".index(own) for own in order]].reshape(128, 128, 2)


@pytest.fixture
def resampler(tmp_path):
    return lambda **camera: Resampler(load_robot(camera_file(tmp_path, camera)), "front")


def test_every_common_encoding_gives_the_same_colours(resampler):
    resample, alpha = resampler(), np.full((128, 128, 1), 255, np.uint8)
    for number, (kind, raw) in enumerate([
        plain("rgb8", PICTURE, padding=4),
        plain("BGR8", PICTURE[..., ::-1]),
        plain("8UC3", PICTURE[..., ::-1]),
        plain("rgba8", np.dstack([PICTURE, alpha])),
        plain("bgra8", np.dstack([PICTURE[..., ::-1], alpha])),
        plain("yuv422", yuv("uyvy")),
        plain("yuv422_yuy2", yuv("yuyv")),
        *(plain(f"bayer_{cell}8", bayer(cell)) for cell in ("rggb", "bggr", "gbrg", "grbg")),
        compressed("jpeg", file_of(PICTURE, "JPEG")),
        compressed("rgb8; png compressed bgr8", file_of(PICTURE, "PNG")),
        compressed("rgb8; jpeg compressed rgb8", file_of(PICTURE[..., ::-1], "JPEG")),
    ]):  # fmt: skip
        stamp, picture = images.decode_picture(kind, raw)
        assert stamp == 7.5 and resample(picture)[16::32, 16::32] == pytest.approx(
            QUARTERS, abs=4
        ), number


def test_every_common_encoding_gives_the_same_depths(resampler):
    resample, millimetres = resampler(depth=True), (1000 * DEPTHS).astype(np.uint16)
    inverse = np.where(DEPTHS > 0, 10100 / np.maximum(DEPTHS, 0.1) - 1009, 0).astype(np.uint16)
    for kind, raw in [
        plain("16UC1", millimetres),
        plain("mono16", millimetres.astype(">u2")),
        plain("32FC1", np.where(DEPTHS > 0, DEPTHS, np.nan).astype(np.float32)),
        compressed("16UC1; compressedDepth png", bytes(12) + file_of(millimetres, "PNG")),
        compressed(
            "32FC1; compressedDepth", struct.pack("<iff", 0, 10100, -1009) + file_of(inverse, "PNG")
        ),
    ]:
        depths = resample(images.decode_picture(kind, raw)[1])
        assert depths[..., 0] == pytest.approx(DEPTHS[::2, ::2], abs=0.001)


def test_an_array_may_be_laid_out_as_any_library_has_it_and_a_wide_one_loses_its_sides(resampler):
    resample, wanted = resampler(), PICTURE[::2, ::2]
    wide = np.pad(PICTURE.repeat(3, 0).repeat(3, 1), [(0, 0), (100, 100), (0, 0)])
    for given in (
        wanted,
        PICTURE / 255,
        PICTURE.transpose(2, 0, 1),
        wanted.tolist(),
        wide,
        file_of(PICTURE, "PNG"),
    ):
        assert (resample(given) == wanted).all()
    assert (resample(PICTURE[..., 0]) == wanted[..., :1]).all()


def test_what_is_no_picture_is_refused_with_its_cause(resampler):
    colour, depth, (kind, raw) = resampler(), resampler(depth=True), plain("rgb8", PICTURE)
    for problem, attempt in [
        ("go from 0 to 1", lambda: colour(PICTURE.astype(float))),
        ("go from 0 to 1", lambda: colour(np.full((64, 64, 3), np.nan))),
        ("rows and columns of colours", lambda: colour([1, 2, 3])),
        ("rows and columns of depths", lambda: depth(PICTURE)),
        ("are they in mm", lambda: depth(1000 * DEPTHS)),
        ("not a whole JPEG", lambda: colour(file_of(PICTURE, "JPEG")[:700])),
        ("cut short", lambda: images.decode_picture(kind, raw[:-9])),
        ("does not fill", lambda: images.decode_picture(*plain("rgba8", PICTURE))),
        ("valid choices: rgb8", lambda: images.decode_picture(*plain("nv21", PICTURE))),
        (
            "not as RVL",
            lambda: images.decode_picture(*compressed("16UC1; compressedDepth rvl", bytes(40))),
        ),
    ]:
        with pytest.raises(InputError, match=problem):
            attempt()


@pytest.mark.parametrize("model", ["plumb_bob", "equidistant"])
def test_camera_info_puts_a_ray_where_the_models_camera_would_see_it(resampler, model):
    focal, centre, ray = 400.0, np.array([331.0, 228.0]), np.array([0.35, -0.25])
    radius = np.hypot(*ray)
    gain = 1 - 0.3 * radius**2
    if model == "equidistant":
        gain = np.arctan(radius) * (1 - 0.3 * np.arctan(radius) ** 2) / radius
    spot = centre + focal * gain * ray
    rows, columns = np.mgrid[:480, :640]
    picture = np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) / 40)
    resample = resampler(info="/camera/camera_info")
    resample.calibrate(
        images.decode_camera_info(camera_info(640, 480, focal, centre, model, [-0.3, 0, 0, 0]))
    )
    seen = resample(picture)[..., 0].astype(float)
    found = [(seen * own).sum() / seen.sum() for own in np.mgrid[:64, :64][::-1]]
    assert found == pytest.approx(31.5 + ray * 32 / np.tan(np.radians(25)), abs=0.1)


def test_a_bags_pictures_meet_the_joints_though_three_clocks_differ(tmp_path):
    robot = load_robot(camera_file(tmp_path, {"topic": "/image/compressed"}))
    bag, kind = BagWriter(tmp_path / "bag"), "sensor_msgs/msg/JointState"
    for time in np.arange(0, 2, 0.002):
        joints = {"name": robot.joints, "velocity": np.full(7, 0.01), "effort": np.zeros(7)}
        state = message(kind, 50 + time, position=robot.home + 0.01 * (time - 2), **joints)
        for topic in ("/joint_states", "/joint_commands"):
            bag.write(round(1e9 * (900 + time)), topic, kind, state)
        if round(500 * time) % 50 == 0:
            grey = np.full((64, 64, 3), round(100 * time), np.uint8)
            bag.write(
                round(1e9 * (900 + time)),
                "/image/compressed",
                *compressed("png", file_of(grey, "PNG"), 3 + time),
            )
    bag.close()
    footage = load_footage([tmp_path / "bag"], robot, "front")
    taken = footage.pictures[:, 0, 0, 0] / 100
    assert len(footage) >= 14 and footage.qpos(0.1)[:, 0] == pytest.approx(
        0.01 * (taken - 2.1), abs=2e-5
    )


def test_a_ros_1_bags_pictures_are_read(tmp_path):
    kind, raw = plain("bgr8", PICTURE[..., ::-1])
    with Ros1Writer(tmp_path / "old.bag") as bag:
        topic = bag.add_connection(
            "/camera/image_raw", kind, typestore=get_typestore(Stores.ROS1_NOETIC)
        )
        bag.write(topic, 10**10, TYPES.cdr_to_ros1(raw, kind))
    times, pictures = _Reader(load_robot(camera_file(tmp_path)), "front").read(tmp_path / "old.bag")
    assert times.tolist() == [10] and (pictures == PICTURE[::2, ::2]).all()
