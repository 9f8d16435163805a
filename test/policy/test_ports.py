"""Networks with several inputs."""

import warnings

import numpy as np
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper, save

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from support.cameras import CAMERA
from support.robots import arm_file, edited

PICTURES = np.random.default_rng(0).random((2, 16, 24, 3), np.float32)


def write(path, **inputs):
    """Each input has a shape and a type, and its values go through a random matrix."""
    nodes, weights, random = [], {}, np.random.default_rng(1)
    for name, (shape, _) in inputs.items():
        weights[name] = random.normal(0, 0.01, (np.prod(shape[1:]), 6)).astype(np.float32)
        nodes += [
            helper.make_node("Cast", [name], [f"{name}0"], to=TensorProto.FLOAT),
            helper.make_node("Flatten", [f"{name}0"], [f"{name}1"]),
            helper.make_node("MatMul", [f"{name}1", f"{name}_w"], [f"{name}2"]),
        ]
    graph = helper.make_graph(
        [*nodes, helper.make_node("Sum", [f"{name}2" for name in inputs], ["action"])],
        "several",
        [
            helper.make_tensor_value_info(name, kind, shape)
            for name, (shape, kind) in inputs.items()
        ],
        [helper.make_tensor_value_info("action", TensorProto.FLOAT, [1, 6])],
        [numpy_helper.from_array(values, f"{name}_w") for name, values in weights.items()],
    )
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)
    return weights


def last_action(folder, file, terms):
    policy = {"type": "network", "file": file, "rate": 50, "observations": terms}
    robot = load_robot(arm_file(folder, policy=policy, cameras={"top": {"size": [24, 16]}}))
    own = load_policy(robot)
    for picture in PICTURES:
        own.observe({"top": picture})
        own.act(0.0, robot.home_qpos + 0.1, np.arange(6.0))
    return own.memory.last_action


def test_each_term_reaches_its_port_scaled_and_stacked(tmp_path):
    floats = TensorProto.FLOAT
    w = write(
        tmp_path / "a.onnx",
        image=([1, 6, 16, 24], floats),
        speed=(["n", 6], floats),
        q=([1, 6], floats),
    )
    camera = {"source": "top", "port": "image", "history": 2, "offset": [0.4, 0.5, 0.6], "scale": 4}
    terms = [{"joint_velocity": {"port": "speed"}}, {"camera": camera}, "joint_position"]
    stack = (4 * (PICTURES - [0.4, 0.5, 0.6])).transpose(0, 3, 1, 2).ravel()
    wanted = stack @ w["image"] + np.arange(6) @ w["speed"] + np.full(6, 0.1) @ w["q"]
    assert last_action(tmp_path, "a.onnx", terms) == pytest.approx(wanted, abs=1e-4)


def test_a_network_may_take_a_picture_alone_as_bytes_with_its_channels_last(tmp_path):
    w = write(tmp_path / "a.onnx", top=([1, 16, 24, 3], TensorProto.UINT8))
    action = last_action(tmp_path, "a.onnx", [{"camera": {"source": "top", "channels": "last"}}])
    assert action == pytest.approx(np.rint(255 * PICTURES[1]).ravel() @ w["top"], abs=1e-3)
    for options, problem in [
        ({}, "check the camera's size, and the term's channels"),
        ({"port": "rgb"}, "unknown port 'rgb'; valid choices: top"),
        ({"source": "side"}, "unknown camera 'side'; valid choices: top"),
        ({"channels": "last", "scale": [1, 2]}, "1 or 3 offsets and scales"),
    ]:
        with pytest.raises(InputError, match=problem):
            last_action(tmp_path, "a.onnx", [{"camera": {"source": "top"} | options}])


class Seeing(torch.nn.Module):
    def forward(self, numbers: torch.Tensor, top: torch.Tensor) -> torch.Tensor:
        return numbers + top[:, 2].mean()


def test_torchscript_takes_a_picture_as_the_argument_of_that_name(tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.jit.script(Seeing()).save(tmp_path / "a.pt")
    action = last_action(tmp_path, "a.pt", ["joint_position", {"camera": {"source": "top"}}])
    assert action == pytest.approx(0.1 + PICTURES[1, ..., 2].mean(), abs=1e-5)


def test_an_object_with_no_tracker_cannot_be_observed(tmp_path):
    policy = load_robot(CAMERA).config.policy.model_dump(mode="json", exclude_none=True)
    policy["observations"].append({"position": {"of": "cube"}})
    with pytest.raises(InputError, match="cube is not tracked"):
        load_policy(load_robot(edited(CAMERA, tmp_path, policy=policy)))
