"""Network files as people export them."""

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper

from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.runtimes.loading import open_network

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")
WEIGHTS = np.arange(6, dtype=np.float32).reshape(3, 2)
SEEN = np.array([1.0, 0.5, -2.0])


def write(path, batch=1, second=None, opset=17, **saving):
    """`second` names another input, and the output that copies it."""
    shapes = [{"obs": [batch, 3]}, {"act": [batch, 2]}]
    nodes = [helper.make_node("MatMul", ["obs", "w"], ["act"])]
    if second:
        shapes = [own | {name: [batch, 4]} for own, name in zip(shapes, second, strict=True)]
        nodes.append(helper.make_node("Identity", second[:1], second[1:]))
    ports = (
        [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
            for name, shape in own.items()
        ]
        for own in shapes
    )
    graph = helper.make_graph(nodes, "policy", *ports, [numpy_helper.from_array(WEIGHTS, "w")])
    versions = {"ir_version": 8, "opset_imports": [helper.make_opsetid("", opset)]}
    onnx.save(helper.make_model(graph, **versions), path, **saving)
    return path


def acts_rightly(path):
    return open_network(path, 3, 2)(SEEN, None)[0] == pytest.approx(SEEN @ WEIGHTS)


def linear(dtype):
    layer = torch.nn.Linear(3, 2, bias=False, dtype=dtype)
    layer.weight.data = torch.tensor(WEIGHTS.T, dtype=dtype)
    return layer


@pytest.mark.parametrize("batch", [1, "n", 64])
@pytest.mark.parametrize("second", [None, ["h_in", "h_out"], ["input.1", "7"], ["hx", "y"]])
def test_onnx_of_any_batch_and_with_a_state_runs(tmp_path, batch, second):
    assert acts_rightly(write(tmp_path / "a.onnx", batch, second))


@pytest.mark.parametrize("name", ["command", "obs_history"])
def test_an_input_that_is_no_state_is_not_fed_from_an_output(tmp_path, name):
    with pytest.raises(InputError, match=f"feed its inputs {name}"):
        open_network(write(tmp_path / "a.onnx", second=[name, "velocity"]), 3, 2)


def test_why_onnx_does_not_open_is_said_in_plain_words(tmp_path):
    write(tmp_path / "split.onnx", save_as_external_data=True, location="w", size_threshold=0)
    (tmp_path / "w").unlink()
    write(tmp_path / "new.onnx", opset=99)
    (tmp_path / "lfs.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    for name, cause in {"split": "not beside it", "new": "is newer", "lfs": "LFS pointer"}.items():
        with pytest.raises(InputError, match=cause):
            open_network(tmp_path / f"{name}.onnx", 3, 2)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_torchscript_runs_in_its_own_precision(tmp_path, dtype):
    torch.jit.save(torch.jit.script(linear(dtype)), tmp_path / "a.pt")
    assert acts_rightly(tmp_path / "a.pt")


@pytest.mark.parametrize("shape", [(3,), (8, 3)])
def test_an_exported_program_runs(tmp_path, shape):
    program = torch.export.export(linear(torch.float32), (torch.zeros(shape),))
    torch.export.save(program, tmp_path / "a.pt2")
    assert acts_rightly(tmp_path / "a.pt2")
