"""Make a simulated policy work on a real robot, with a learned inverse dynamics model.

The names in `__all__` are the whole public Python interface. The subpackages are private.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sim2real_inverse._version import __version__ as __version__

if TYPE_CHECKING:
    from sim2real_inverse._api import (
        CorrectedRobot,
        InputError,
        PolicyState,
        Session,
        Targets,
        Trajectory,
        evaluate,
        make_env,
        train,
    )

__all__ = [
    "CorrectedRobot",
    "InputError",
    "PolicyState",
    "Session",
    "Targets",
    "Trajectory",
    "evaluate",
    "make_env",
    "train",
]


def __getattr__(name: str) -> Any:
    """Late, since the nodes have to limit numpy's threads before it is imported."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("sim2real_inverse._api"), name)
