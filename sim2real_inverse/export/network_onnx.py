"""The residual network as ONNX, with its normaliser and its fade."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sim2real_inverse.control.residual_network import HISTORY_SECONDS, WAVES, ResidualNetwork

_OPSET = 17
_IR_VERSION = 8


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are earlier outputs, or constants."""
        output = f"{operator}_{len(self.nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)


def network_onnx(network: ResidualNetwork, joints: list[str]) -> bytes:
    op, weights = _Graph(), network.weights

    def first(values: str, count: int) -> str:
        return op("Slice", values, [0], [count], [2])

    def branch(name: str, inputs: str) -> str:
        def times(values: str, key: str) -> str:
            return op("MatMul", values, weights[f"{name}.{key}"])

        hidden = op("Relu", op("Add", times(inputs, "w1"), weights[f"{name}.b1"]))
        deep = op("Relu", op("Add", times(hidden, "w2"), weights[f"{name}.b2"]))
        paths = times(inputs, "w0"), times(hidden, "w4"), times(deep, "w3")
        return op("Sum", *paths, weights[f"{name}.b3"])

    features = op("Transpose", "motion", perm=[1, 0, 2])
    inside = op("Min", op("Max", features, weights["low"]), weights["high"])
    normal = op("Div", op("Sub", inside, weights["mean"]), weights["scale"])
    phases = op("Mul", first(inside, 1), WAVES)
    own = branch("own", op("Concat", normal, op("Sin", phases), op("Cos", phases), axis=2))
    shared = branch("shared", op("Flatten", op("Transpose", first(normal, 2), perm=[1, 0, 2])))
    force = op("Add", op("Transpose", op("Squeeze", own, [2])), shared)

    outside = first(op("Div", op("Abs", op("Sub", features, inside)), weights["scale"]), 2)
    novelty = op("Unsqueeze", op("ReduceMax", outside, axes=[0, 2], keepdims=0), [1])
    fade = op("Clip", op("Sub", 2.0, novelty), 0.0, 1.0)
    op("Mul", op("Mul", force, weights["output_scale"]), fade)
    op.nodes[-1].output[0] = "force"

    names = ["q", "dq", "ddq", *(f"dq - dq {seconds:g} s ago" for seconds in HISTORY_SECONDS)]
    shape: list[str | int] = ["samples", len(joints)]
    graph = helper.make_graph(
        op.nodes,
        "residual_network",
        [helper.make_tensor_value_info("motion", TensorProto.FLOAT, [*shape, len(names)])],
        [helper.make_tensor_value_info("force", TensorProto.FLOAT, shape)],
        op.constants,
    )
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="sim2real_inverse",
    )
    helper.set_model_props(model, {"joints": json.dumps(joints), "features": json.dumps(names)})
    return model.SerializeToString()
