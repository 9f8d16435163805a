"""Running an ONNX file on one observation at a time."""

import math
import os
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line, unknown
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

Named = Mapping[str, Array]
"""Values for a network's inputs, by their names."""
NO_PORTS: Named = MappingProxyType({})


def load_runtime() -> Any:
    """The module `onnxruntime`."""
    # By default it keeps a device id and reports each session to its maker, from its import on.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def onnx_session(model: str | bytes) -> Any:
    """On one CPU thread, from a path or a file's content."""
    onnxruntime = load_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def open_onnx(path: Path) -> Any:
    """The session of a policy's file."""
    try:
        return onnx_session(str(path))
    except Exception as error:  # onnxruntime's errors share no narrower base.
        said = one_line(error)
        causes = (cause for sign, cause in _CAUSES.items() if re.search(sign, said, re.IGNORECASE))
        cause = next(causes, "is not ONNX or TorchScript")
        if path.is_file() and is_lfs_pointer(path):
            cause, said = "is a Git LFS pointer", "get the file itself with `git lfs pull`"
        raise InputError(f"policy.file: {path} {cause}: {said}") from None


class OnnxRunner:
    """Of the inputs that are not `named`, the first is the observation. Each other is a hidden
    state, fed from an output."""

    def __init__(self, path: Path, inputs: int, named: Named = NO_PORTS) -> None:
        self._session = open_onnx(path)
        ports = {port.name: port for port in self._session.get_inputs()}
        self._named = {name: _fitting(path, ports, name, values) for name, values in named.items()}
        states = [port for name, port in ports.items() if name not in named]
        if inputs and not states:
            raise InputError(
                f"policy.observations: {path.name} has no input left for terms with no port"
            )
        first = states.pop(0) if inputs else None
        action, *others = self._session.get_outputs()
        # It only picks a frame of the motion, which is read apart.
        self._unused = {port.name: zeros_for(port) for port in states if port.name == MOTION_STEP}
        states = [port for port in states if port.name != MOTION_STEP]
        self._names = [port.name for port in states]
        self._outputs = [action.name, *_sources(path, states, others)]
        self._zeros: list[Array] = [*map(zeros_for, states)]
        self._first, self._batch, self.inputs = first and first.name, 1, 0
        if first is None:
            return
        shape, is_fixed = _shape(first), bool(first.shape) and isinstance(first.shape[-1], int)
        shape = shape if is_fixed else [*shape[:-1], inputs]
        # A file that was traced with a whole batch gets the observation in each row.
        is_batch = len(shape) > 1 and math.prod(shape) != inputs and shape[:1] == _shape(action)[:1]
        self._batch = shape[0] if is_batch else 1
        self.inputs = math.prod(shape) // self._batch
        self._shape, self._dtype = shape, _dtype(first)

    def __call__(
        self, observation: Array, hidden: Any, named: Named = NO_PORTS
    ) -> tuple[Array, Any]:
        feed = dict(zip(self._names, hidden or self._zeros, strict=True), **self._unused)
        if self._first is not None:
            rows = np.tile(observation, self._batch)
            feed[self._first] = rows.astype(self._dtype).reshape(self._shape)
        for name, (shape, dtype) in self._named.items():
            values = np.rint(255 * named[name]) if dtype is np.uint8 else named[name]
            feed[name] = np.ascontiguousarray(values, dtype).reshape(shape)
        action, *hidden = self._session.run(self._outputs, feed)
        return np.asarray(action, dtype=float).reshape(self._batch, -1)[0], hidden


def _fitting(path: Path, ports: dict[str, Any], name: str, values: Array) -> tuple[list[int], type]:
    """The shape and type that a named input takes these values in."""
    if name not in ports:
        raise InputError(f"policy.observations: {path.name} has an {unknown('port', name, ports)}")
    given, wanted = [*values.shape], ports[name].shape
    shape = [1] * (len(wanted) - len(given)) + given
    if len(given) - len(wanted) == 1 and 1 in given:
        shape.remove(1)
    pairs = zip(wanted, shape, strict=False)
    if len(shape) != len(wanted) or any(isinstance(a, int) and a != b for a, b in pairs):
        mend = "; check the camera's size, and the term's channels and history" * (len(given) > 1)
        raise InputError(
            f"policy.observations: {name} of {path.name} has the shape {wanted}, not {given}{mend}"
        )
    return shape, _dtype(ports[name])


def zeros_for(port: Any) -> Array:
    """Of an input's shape and type."""
    return np.zeros(_shape(port), _dtype(port))


def _shape(port: Any) -> list[int]:
    return [size if isinstance(size, int) else 1 for size in port.shape]


def _dtype(port: Any) -> type:
    types = {"tensor(double)": np.float64, "tensor(float16)": np.float16, "tensor(uint8)": np.uint8}
    return types.get(port.type, np.float32)


def _sources(path: Path, states: list[Any], outputs: list[Any]) -> list[str]:
    """Pairs `h_in` with `h_out`. Where names do not tell, states go in order."""
    by_name = {_DIRECTION.sub("", port.name): port for port in outputs}
    paired = [by_name[stem] for s in states if (stem := _DIRECTION.sub("", s.name)) in by_name]
    if len(paired) < len(states):
        paired = outputs if all(_STATE.search(port.name) for port in states) else []
    if len(paired) != len(states) or not all(map(_can_feed, paired, states)):
        raise InputError(
            f"policy.file: no outputs of {path.name} feed its inputs"
            f" {', '.join(port.name for port in states)}; name each as the port of its terms, or"
            " wrap it as a Python policy"
        )
    return [port.name for port in paired]


def _can_feed(output: Any, state: Any) -> bool:
    sizes = zip(output.shape, state.shape, strict=False)
    fixed = [pair for pair in sizes if all(isinstance(size, int) for size in pair)]
    return len(output.shape) == len(state.shape) and all(own == other for own, other in fixed)
