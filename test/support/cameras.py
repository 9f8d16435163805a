"""The robot that sees, and a camera of the tests' own."""

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.translator import Familiar, Translator
from sim2real_inverse.vision.camera_twin import CameraTwin, Look
from sim2real_inverse.vision.canvas import require_opengl
from support.robots import ROOT, edited

CAMERA = ROOT / "config/robots/camera.yaml"
TEACHER = ROOT / "config/robots/camera_teacher.yaml"


def needs_opengl():
    try:
        require_opengl()
    except InputError as error:
        pytest.skip(str(error))


def camera_file(folder, camera=(), **changes):
    """With these keys of the camera changed. Its policy is the teacher, which takes any picture."""
    own = {"camera": "front", "topic": "/camera/image_raw", "rate": 15} | dict(camera)
    return edited(TEACHER, folder, cameras={"front": own}, **changes)


def room(seed=0):
    """A picture of patches, with a sensor's noise."""
    patches = np.random.default_rng(0).integers(40, 200, (16, 16, 3)).repeat(4, 0).repeat(4, 1)
    return (patches + np.random.default_rng(seed).integers(-3, 4, patches.shape)).astype(np.uint8)


def inverting_translator(version=1):
    """For the `room`. It gives the negative, and has figures that pass."""
    from onnx import TensorProto, helper, numpy_helper

    ports = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 3, 64, 64])]
        for name in ("picture", "translated")
    )
    node = helper.make_node("Sub", ["one", "picture"], ["translated"])
    graph = helper.make_graph([node], "", *ports, [numpy_helper.from_array(np.float32(1), "one")])
    graph.name = "negative"
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    pictures, ones = np.array([room(seed) for seed in range(10)]), np.ones((64, 64, 3))
    look = Look(np.array([0, 0, -1.0]), False, np.ones(3) / 3, ones[0, :4], ones, ones[..., :1])
    twin = CameraTwin(np.r_[0, -0.03, [0] * 6, 0.06], np.full(9, 0.002), look)
    figures = {"picture_error": 1, "action_error": 1, "objects_shown": 1, "most_unknown": 0.03}
    figures |= {"direct_picture_error": 9, "direct_action_error": 9}
    familiar = Familiar.of(pictures, pictures)
    return Translator("front", twin, model.SerializeToString(), familiar, version, figures)
