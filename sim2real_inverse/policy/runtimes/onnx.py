"""Running an ONNX file on one observation at a time."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line

_DIRECTION = re.compile(r"^(in|out|next|new|prev)_|_(in|out|next|new|prev)$")


def open_onnx(path: Path) -> Any:
    """An ONNX Runtime session on one CPU thread."""
    # By default it keeps a device id and reports each session to its maker, from its import on.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise InputError(
            f"policy.file: {path} is not ONNX or TorchScript: {one_line(error)}"
        ) from None


class OnnxRunner:
    """The first input is the observation. Each other is a hidden state, fed from an output."""

    def __init__(self, path: Path, inputs: int) -> None:
        self._session = open_onnx(path)
        first, *states = self._session.get_inputs()
        action, *others = self._session.get_outputs()
        self._names = [port.name for port in (first, *states)]
        self._outputs = [action.name, *_sources(path, states, others)]
        self._zeros: list[Array] = [np.zeros(_shape(port), _dtype(port)) for port in states]
        is_fixed = bool(first.shape) and isinstance(first.shape[-1], int)
        self.inputs = math.prod(_shape(first)) if is_fixed else None
        self._shape = _shape(first) if is_fixed else [*_shape(first)[:-1], inputs]
        self._dtype = _dtype(first)

    def __call__(self, observation: Array, hidden: Any) -> tuple[Array, Any]:
        values: list[Array] = [
            observation.astype(self._dtype).reshape(self._shape),
            *(hidden or self._zeros),
        ]
        feed = dict(zip(self._names, values, strict=True))
        action, *hidden = self._session.run(self._outputs, feed)
        return np.asarray(action, dtype=float).ravel(), hidden


def _shape(port: Any) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in port.shape]


def _dtype(port: Any) -> type:
    return {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(port.type, np.float32)


def _sources(path: Path, states: list[Any], outputs: list[Any]) -> list[str]:
    """Pairs `h_in` with `h_out`. Where names do not tell, they go in order."""
    by_name = {_DIRECTION.sub("", port.name): port for port in outputs}
    paired = [by_name[stem] for s in states if (stem := _DIRECTION.sub("", s.name)) in by_name]
    if len(paired) < len(states):
        paired = outputs if len(outputs) == len(states) else []
    ranks = [[len(port.shape) for port in ports] for ports in (paired, states)]
    if ranks[0] != ranks[1]:
        raise InputError(
            f"policy.file: no outputs of {path.name} feed its inputs"
            f" {', '.join(port.name for port in states)}; wrap it as a Python policy"
        )
    return [port.name for port in paired]
