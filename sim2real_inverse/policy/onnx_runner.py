"""Running an ONNX file on one observation at a time."""

from pathlib import Path

import numpy as np
import onnxruntime

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line


class OnnxRunner:
    def __init__(self, path: Path, inputs: int, outputs: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                str(path), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise InputError(f"policy.file: {path} is not ONNX: {one_line(error)}") from None
        first, *others = self._session.get_inputs()
        if others:
            names = ", ".join(port.name for port in (first, *others))
            raise InputError(f"policy.file: the network must have one input, and has {names}")
        if isinstance(first.shape[-1], int) and first.shape[-1] != inputs:
            raise InputError(
                f"policy.observations: the terms give {inputs} values,"
                f" and {path.name} takes {first.shape[-1]}"
            )
        self._input, self._output = first.name, [self._session.get_outputs()[0].name]
        self._shape = (1,) * (len(first.shape) - 1) + (inputs,)
        self._dtype = np.float64 if first.type == "tensor(double)" else np.float32
        try:
            actions = len(self(np.zeros(inputs)))
        except Exception as error:
            raise InputError(f"policy.file: {path.name} does not run: {one_line(error)}") from None
        if actions != outputs:
            raise InputError(
                f"policy.file: {path.name} gives {actions} actions for {outputs} joints"
            )

    def __call__(self, observation: Array) -> Array:
        feed = {self._input: observation.astype(self._dtype).reshape(self._shape)}
        return np.asarray(self._session.run(self._output, feed)[0], dtype=float).ravel()
