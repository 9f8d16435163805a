"""Opening a network file of either kind."""

import zipfile
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.policy.runtimes.onnx import NO_PORTS, Named, OnnxRunner, open_onnx

# TorchScript is slow for its first few calls, while it optimises.
_TRIALS = 4
_CODE_SUFFIXES = (".pt", ".pth", ".jit", ".ts", ".torchscript", ".pt2")


class Runner(Protocol):
    @property
    def inputs(self) -> int | None:
        """How many values it takes, where the file says."""

    def __call__(
        self, observation: Array, hidden: Any, named: Named = NO_PORTS
    ) -> tuple[Array, Any]:
        """The action and the next hidden state. None is the first, and none is changed in place."""


def is_torchscript(path: Path) -> bool:
    """Or a `torch.export` file. Its name declares it to be code. Under any other, nothing in it is
    ever run."""
    is_archive = zipfile.is_zipfile(path)
    if is_archive and path.suffix.lower() not in _CODE_SUFFIXES:
        raise InputError(
            f"{path.name} is not ONNX but an archive, such as TorchScript, which runs code; if you"
            f" trust it, give it a name that ends in {_CODE_SUFFIXES[0]}"
        )
    return is_archive


def open_network(path: Path, inputs: int, outputs: int, named: Named = NO_PORTS) -> Runner:
    """Raises unless it has these sizes, and gives the same answer each time. `named` has an example
    for each further input."""
    runner: Runner
    if is_torchscript(path):
        from sim2real_inverse.policy.runtimes.torchscript import TorchScriptRunner

        runner = TorchScriptRunner(path, inputs, named)
    else:
        runner = OnnxRunner(path, inputs, named)
    if runner.inputs not in (None, inputs):
        raise InputError(
            f"policy.observations: the terms give {inputs} values, and {path.name} takes"
            f" {runner.inputs}; check the list of terms, their joints, and policy.history"
        )
    trial = np.linspace(-0.1, 0.1, inputs)
    try:
        first, *later = (runner(trial, None, named)[0] for _ in range(_TRIALS))
    except Exception as error:  # Neither library's errors share a narrower base.
        reason = one_line(str(error).strip().rpartition("\n")[2])
        raise InputError(
            f"policy.file: {path.name} does not run on the {inputs} values that"
            f" policy.observations gives: {reason}"
        ) from None
    if len(first) != outputs:
        raise InputError(
            f"policy.file: {path.name} gives {len(first)} actions for {outputs} joints"
        )
    if not np.allclose(later, first, atol=1e-4, equal_nan=True):
        raise InputError(
            f"policy.file: {path.name} is random, or keeps state outside its buffers, so it cannot"
            " be run ahead; export it without noise, or wrap it as a Python policy"
        )
    return runner


def subtracts(path: Path) -> bool:
    """Whether a network has the subtraction that a normaliser begins with, or may have."""
    if path.suffix.lower() == ".pt2":
        return True
    if is_torchscript(path):
        from sim2real_inverse.policy.runtimes.torchscript import graph_text

        return "aten::sub" in graph_text(path)
    import onnx

    open_onnx(path)
    nodes = onnx.load(path, load_external_data=False).graph.node
    return any(node.op_type in ("Sub", "Div", "BatchNormalization") for node in nodes)
