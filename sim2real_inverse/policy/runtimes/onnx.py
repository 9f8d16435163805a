"""Running an ONNX file on one observation at a time."""

import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.files import is_lfs_pointer

_DIRECTION = re.compile(r"^(in|out|next|new|prev)_|_(in|out|next|new|prev)$")


# What exporters call a recurrent state, or an input that was given no name.
_STATE = re.compile(
    r"hid|state|mem|rnn|lstm|gru|cell|carry|^(h|c|x)[xnt]?(\b|[_\d])|^(onnx::|(input|args?)?[\W_\d]*$)",
    re.IGNORECASE,
)
MOTION_STEP = "time_step"
"""The input of a file that holds its reference motion."""
_CAUSES = {
    "external data|file_size|no such file": "keeps its weights in a file that is not beside it",
    "opset|IR version": "is newer than this ONNX Runtime; upgrade that, or export an older opset",
}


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
        said = one_line(error)
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, said, re.IGNORECASE))
        cause = next(causes, "is not ONNX or TorchScript")
        if path.is_file() and is_lfs_pointer(path):
            cause, said = "is a Git LFS pointer", "get the file itself with `git lfs pull`"
        raise InputError(f"policy.file: {path} {cause}: {said}") from None


class OnnxRunner:
    """The first input is the observation. Each other is a hidden state, fed from an output."""

    def __init__(self, path: Path, inputs: int) -> None:
        self._session = open_onnx(path)
        first, *states = self._session.get_inputs()
        action, *others = self._session.get_outputs()
        # It only picks a frame of the motion, which is read apart.
        self._unused = {port.name: zeros_for(port) for port in states if port.name == MOTION_STEP}
        states = [port for port in states if port.name != MOTION_STEP]
        self._names = [port.name for port in (first, *states)]
        self._outputs = [action.name, *_sources(path, states, others)]
        self._zeros: list[Array] = [*map(zeros_for, states)]
        shape, is_fixed = _shape(first), bool(first.shape) and isinstance(first.shape[-1], int)
        shape = shape if is_fixed else [*shape[:-1], inputs]
        # A file that was traced with a whole batch gets the observation in each row.
        is_batch = len(shape) > 1 and math.prod(shape) != inputs and shape[:1] == _shape(action)[:1]
        self._batch = shape[0] if is_batch else 1
        self.inputs = math.prod(shape) // self._batch
        self._shape, self._dtype = shape, _dtype(first)

    def __call__(self, observation: Array, hidden: Any) -> tuple[Array, Any]:
        values: list[Array] = [
            np.tile(observation, self._batch).astype(self._dtype).reshape(self._shape),
            *(hidden or self._zeros),
        ]
        feed = dict(zip(self._names, values, strict=True), **self._unused)
        action, *hidden = self._session.run(self._outputs, feed)
        return np.asarray(action, dtype=float).reshape(self._batch, -1)[0], hidden


def zeros_for(port: Any) -> Array:
    """Of an input's shape and type."""
    return np.zeros(_shape(port), _dtype(port))


def _shape(port: Any) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in port.shape]


def _dtype(port: Any) -> type:
    return {"tensor(double)": np.float64, "tensor(float16)": np.float16}.get(port.type, np.float32)


def _sources(path: Path, states: list[Any], outputs: list[Any]) -> list[str]:
    """Pairs `h_in` with `h_out`. Where names do not tell, states go in order."""
    by_name = {_DIRECTION.sub("", port.name): port for port in outputs}
    paired = [by_name[stem] for s in states if (stem := _DIRECTION.sub("", s.name)) in by_name]
    if len(paired) < len(states):
        paired = outputs if all(_STATE.search(port.name) for port in states) else []
    if len(paired) != len(states) or not all(map(_can_feed, paired, states)):
        raise InputError(
            f"policy.file: no outputs of {path.name} feed its inputs"
            f" {', '.join(port.name for port in states)}; wrap it as a Python policy"
        )
    return [port.name for port in paired]


def _can_feed(output: Any, state: Any) -> bool:
    sizes = zip(output.shape, state.shape, strict=False)
    fixed = [pair for pair in sizes if all(isinstance(size, int) for size in pair)]
    return len(output.shape) == len(state.shape) and all(own == other for own, other in fixed)
