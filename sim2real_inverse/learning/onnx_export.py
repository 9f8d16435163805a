"""A function of torch tensors, as an ONNX file that is safe to share."""

import logging
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import onnx
import torch

# Robots often run an old ONNX Runtime. 1.14 reads these, and torch writes no older opset.
_OPSET, _IR_VERSION = 18, 8

Forward = Callable[..., torch.Tensor]


class _Function(torch.nn.Module):
    def __init__(self, forward: Forward, weights: Mapping[str, Any]) -> None:
        super().__init__()
        self._forward = forward
        # Sorted, since a stored model's weights come in any order, and the bytes should repeat.
        self._buffer_of = {name: name.replace(".", "_") for name in sorted(weights)}
        for name, buffer in self._buffer_of.items():
            self.register_buffer(buffer, torch.asarray(weights[name], copy=True).float())

    def forward(self, *rows: torch.Tensor) -> torch.Tensor:
        return self._forward({name: getattr(self, b) for name, b in self._buffer_of.items()}, *rows)


def export_onnx(
    forward: Forward,
    weights: Mapping[str, Any],
    inputs: Mapping[str, tuple[int, ...]],
    output: str,
    producer: str,
    properties: dict[str, str] | None = None,
) -> bytes:
    """`forward(weights, *inputs)` for any number of rows. `inputs` has the shape of one row."""
    # The exporter lists each optional library that is absent, and warns of torch's own internals.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Function(forward, weights).eval(),
            tuple(torch.zeros(2, *shape) for shape in inputs.values()),
            input_names=[*inputs],
            output_names=[output],
            dynamic_shapes=(({0: torch.export.Dim("batch")},) * len(inputs),),
            opset_version=_OPSET,
            dynamo=True,
            optimize=False,  # It would fold and rename the weights.
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # torch notes on each node the line of Python that made it, with that file's absolute path.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        part.ClearField("metadata_props")
    model.ir_version, model.producer_name, model.producer_version = _IR_VERSION, producer, ""
    onnx.helper.set_model_props(model, properties or {})
    return model.SerializeToString()
