"""What each of the suite's processes sets up first."""

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sim2real_inverse.errors import InputError

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_SWITCH_INTERVAL = 0.0002  # s: the longest that a background thread may keep the tick waiting
_SCHED_SETATTR = {"x86_64": 314, "aarch64": 274}  # Its number, since glibc has no wrapper yet.
_SCHED_ATTR, _RESET_ON_FORK = struct.Struct("IIQiIQQQ"), 1  # From <linux/sched/types.h>.
_SLICE = 500_000  # ns: room for a tick, and under the kernel's own least


def use_one_thread() -> None:
    """Call before numpy is imported. The matrices are small, and spare threads only add jitter."""
    os.environ.update(ONE_THREAD | os.environ)


@contextmanager
def quick_thread_switches() -> Iterator[None]:
    """For a process that ticks. Python's own interval is longer than two ticks."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def module_command(module: str) -> list[str]:
    """As `python -m`, which would also import whatever the working folder holds."""
    run = f"runpy.run_module({module!r}, run_name='__main__', alter_sys=True)"
    clean = "import sys; sys.path[:] = filter(None, sys.path)"
    return [sys.executable, "-c", f"{clean}; import runpy; {run}"]


def ask_for_short_slices() -> None:
    """For the threads that exist. From Linux 6.12 they then wake ahead of a busy planner, with no
    privilege and no larger share of the CPU. An older kernel takes no notice."""
    if sys.platform != "linux" or (call := _SCHED_SETATTR.get(os.uname().machine)) is None:
        return
    if os.sched_getscheduler(0) == os.SCHED_OTHER:
        usual = os.SCHED_OTHER, _RESET_ON_FORK, os.nice(0), 0
        attributes = _SCHED_ATTR.pack(_SCHED_ATTR.size, *usual, _SLICE, 0, 0)
        for thread in _threads():
            ctypes.CDLL(None).syscall(call, thread, attributes, 0)


def _threads() -> list[int]:
    return [int(task.name) for task in Path("/proc/self/task").iterdir()]


def prefer_this_process(priority: int | None, cpus: list[int] | None) -> None:
    """Applies to the threads that exist, which include DDS's. Later ones run as usual."""
    if priority is None and cpus is None:
        return
    try:
        for thread in _threads():
            if cpus is not None:
                key = f"realtime.cpus {cpus}"
                os.sched_setaffinity(thread, cpus)
            if priority is not None:
                key = f"realtime.priority {priority} (see `ulimit -r`)"
                policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
                os.sched_setscheduler(thread, policy, os.sched_param(priority))
    except OSError as error:
        raise InputError(f"cannot apply {key}: {error.strerror}") from None


class StopSignal:
    """Turns Ctrl-C into a flag, so that a second one cannot break into the shutdown."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self.received = True
