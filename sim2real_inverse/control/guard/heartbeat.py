"""The memory that the controller and its guard share.

It costs the tick no message, and outlives whichever of them dies. Each field has one writer.
"""

import fcntl
import hashlib
import mmap
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.safe_action import Aim
from sim2real_inverse.control.tick_log import log_shape
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

# The controller's fields.
BEAT = 0
"""Changes on every turn of its loop. Zero before its first, and after a clean exit."""
DUTY = 1  # An index of DUTIES.
TICKS_APART = 2  # Control periods between the robot's states.
TAKEOVERS_SEEN = 3  # Equal to TAKEOVERS once it has the robot back.
LATCHES_SEEN = 4  # Equal to LATCHES once it has taken the fault over.
# The guard's fields.
GUARD_BEAT = 5
TAKEOVERS = 6  # A count, as the next two are.
LATCHES = 7
LATCHES_CLEARED = 8
GUARD_TIME = 9
"""The time of the last state that it answered. -inf if it sent nothing when it took over."""
GUARD_OFFSET = 10
"""GUARD_TIME less the robot's own stamp on that state."""
_FIELDS = 11

DUTIES = (None, Aim.WAIT, Aim.STOP, Aim.FAULT)
"""What the guard is to aim for if it takes over, by the value of `DUTY`."""


class Heartbeat:
    def __init__(self, run_dir: Path, robot: Robot, as_guard: bool) -> None:
        shape = log_shape(robot)
        size = 8 * (_FIELDS + 2 * robot.size + shape[0] * shape[1])
        owner = (os.getuid(), os.environ.get("ROS_DOMAIN_ID"), str(run_dir.resolve()), size)
        name = f"sim2real_inverse_{hashlib.sha256(repr(owner).encode()).hexdigest()[:24]}"
        shared = Path("/dev/shm")
        self._path = (shared if shared.is_dir() else Path(tempfile.gettempdir())) / name
        try:
            self._file = self._open(size)
            memory = np.frombuffer(mmap.mmap(self._file, size))
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(as_guard))
        except BlockingIOError:
            raise InputError(f"another run is already using {run_dir}") from None
        except OSError as error:
            raise InputError(f"cannot share {self._path}: {error.strerror}") from None
        # A memoryview reads one float several times faster than an array does.
        self.fields: Any = memory[:_FIELDS].data
        command, flags, log = np.split(memory[_FIELDS:], [robot.size, 2 * robot.size])
        self.guard_command: Array = command
        self.false_velocities: Array = flags
        """Either process may raise one of these, and neither lowers any."""
        self.log_memory: Array = log.reshape(shape)

    def _open(self, size: int) -> int:
        file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        if os.fstat(file).st_uid != os.getuid():
            raise InputError(f"cannot share {self._path}: it belongs to another user")
        if _is_only_user(file):
            # Writing it all now means that a full disk fails here, and not in the middle of a tick.
            os.pwrite(file, bytes(size), 0)
        fcntl.flock(file, fcntl.LOCK_SH)
        return file

    def close(self) -> None:
        """The last of the two processes to leave removes the memory."""
        if _is_only_user(self._file):
            self._path.unlink(missing_ok=True)
        fcntl.flock(self._file, fcntl.LOCK_UN)


def _is_only_user(file: int) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
