"""Finding a Python that has Gazebo's bindings."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from sim2real_inverse.errors import InputError

WORKER = Path(__file__).with_name("worker.py")
_VARIABLE = "SIM2REAL_GAZEBO_PYTHON"


def worker_environment() -> dict[str, str]:
    """Keeps Gazebo's traffic on this machine, and apart from any other Gazebo on it."""
    return os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": f"sim2real_{os.getpid()}"}


@cache
def gazebo_python() -> str:
    """It may be another than this one, so that Gazebo's libraries never meet ROS's."""
    own = Path(__file__).resolve().parents[3] / ".gazebo/bin/python"
    named = os.environ.get(_VARIABLE)
    for python in [named] if named else [str(own), sys.executable, "/usr/bin/python3"]:
        try:
            probe = subprocess.run([python, WORKER], env=worker_environment(), capture_output=True)
        except OSError:
            continue
        if probe.returncode == 0:
            return python
    raise InputError(
        f"Gazebo's Python bindings are not {f'in {named}' if named else 'installed'}: run"
        f" `make gazebo`, or set {_VARIABLE} to a Python that imports gz.sim"
    )
