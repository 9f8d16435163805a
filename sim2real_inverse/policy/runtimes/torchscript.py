"""Running a TorchScript or `torch.export` file, whose hidden state lives in its buffers."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.policy.runtimes.onnx import NO_PORTS, Named

_RESETS = ("reset", "reset_memory")
_MOST_INPUTS = 4096  # Sizes to try, beyond any policy with no camera.


class TorchScriptRunner:
    """What is `named` goes to the arguments of those names."""

    def __init__(self, path: Path, inputs: int, named: Named = NO_PORTS) -> None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._module, self._dtype, self._batch = _load(path)
        except (RuntimeError, ValueError, LookupError, AssertionError) as error:
            raise InputError(
                f"policy.file: {path} is not TorchScript; a training checkpoint must be exported"
                f" first ({one_line(error)[:200]})"
            ) from None
        for name in _RESETS:
            if (reset := getattr(self._module, name, None)) and len(reset.schema.arguments) == 1:
                reset()
        self._buffers = [
            (owner, name)
            for owner in self._module.modules()
            for name, _ in owner.named_buffers(recurse=False)
        ]
        self._first = self._hidden()
        # The file does not say how many values it takes, so the sizes are tried.
        sizes = (inputs, *sorted(range(1, _MOST_INPUTS), key=lambda size: abs(size - inputs)))
        self.inputs = next(
            (size for size in sizes[: 1 if named else None] if self._runs_on(size, named)), None
        )
        if self.inputs is not None:
            changed = [not a.equal(b) for a, b in zip(self._first, self._hidden(), strict=True)]
            self._buffers = [buffer for i, buffer in enumerate(self._buffers) if changed[i]]
            self._first = [value for i, value in enumerate(self._first) if changed[i]]

    def __call__(
        self, observation: Array, hidden: Any, named: Named = NO_PORTS
    ) -> tuple[Array, Any]:
        with torch.no_grad():
            for (owner, name), value in zip(self._buffers, hidden or self._first, strict=True):
                setattr(owner, name, value.clone())
            seen = torch.tensor(observation, dtype=self._dtype)
            others = {
                name: torch.tensor(own[None], dtype=self._dtype) for name, own in named.items()
            }
            output = self._module(*[seen.repeat(*self._batch, 1)] * bool(len(seen)), **others)
            action = output[0] if isinstance(output, (tuple, list)) else output
            return action.double().numpy().reshape(math.prod(self._batch), -1)[
                0
            ].copy(), self._hidden()

    def _hidden(self) -> list[torch.Tensor]:
        return [getattr(owner, name).clone() for owner, name in self._buffers]

    def _runs_on(self, size: int, named: Named) -> bool:
        try:
            self(np.linspace(0.1, 1.0, size), None, named)
        except (
            RuntimeError,
            AttributeError,
            TypeError,
            ValueError,
            AssertionError,
            torch.jit.Error,
        ):
            return False
        return True


def _load(path: Path) -> tuple[Any, torch.dtype, tuple[int, ...]]:
    """The module, the type of its input, and that input's shape before its last axis."""
    if path.suffix.lower() == ".pt2":
        program = torch.export.load(path)
        name = program.graph_signature.user_inputs[0]
        example = next(node.meta["val"] for node in program.graph.nodes if node.name == name)
        batch = tuple(size if isinstance(size, int) else 1 for size in example.shape[:-1])
        return program.module(), example.dtype, batch
    module = torch.jit.load(str(path), map_location="cpu").eval()
    return module, next((weights.dtype for weights in module.parameters()), torch.float32), (1,)


def graph_text(path: Path) -> str:
    """All the operations of a TorchScript file."""
    return str(torch.jit.load(path, "cpu").inlined_graph)
