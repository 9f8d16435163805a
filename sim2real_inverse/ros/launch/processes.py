"""Running a graph where `ros2 launch` is not installed."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable

from sim2real_inverse.errors import FAULTED
from sim2real_inverse.process import StopSignal, module_command
from sim2real_inverse.ros.launch.graph import KEYBOARD, Graph, Process
from sim2real_inverse.ros.launch.terminal import passing_keys
from sim2real_inverse.ros.network.lookups import child_environment

INTERRUPTED = 130  # The shell's exit status for Ctrl-C.
_PR_SET_PDEATHSIG = 1  # From <linux/prctl.h>.
_GRACE = 10.0  # s for a node to bring the robot to rest, before it is killed
_BAD_INPUT = 2  # The exit status of a node that raised `InputError`.


def run_graph(graph: Graph, quiet: bool = False) -> int:
    """Until Ctrl-C, or until a process ends the run. With `quiet`, standard output stays empty."""
    stop = StopSignal()
    environment = child_environment(graph.place.environment)
    environment.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "[{name}] {message}")
    environment.setdefault("ROS_LOG_DIR", str(graph.folder.path / "log"))
    running: list[tuple[Process, subprocess.Popen[bytes]]] = []
    try:
        for process in graph.processes:
            running.append((process, spawn(process, environment, quiet)))
        with passing_keys(next((c.stdin for _, c in running if c.stdin), None)) as wait:
            status = _watch(running, stop, wait)
    finally:
        _shut_down([child for _, child in running])
        graph.place.claims.close()
    if status in (0, INTERRUPTED) and any(child.returncode == FAULTED for _, child in running):
        print("the run ended in a fault", file=sys.stderr)
        return FAULTED
    return status


def spawn(
    process: Process, environment: dict[str, str] | None = None, quiet: bool = False
) -> subprocess.Popen[bytes]:
    """Starts a node, which ends if this process dies."""
    return subprocess.Popen(
        [*module_command("sim2real_inverse.ros"), process.executable, *process.arguments],
        env=environment,
        stdin=subprocess.PIPE if process.executable == KEYBOARD else subprocess.DEVNULL,
        stdout=sys.stderr if quiet else None,
        preexec_fn=_detach,
    )


def _detach() -> None:
    """Ctrl-C reaches only the parent, which stops the nodes in order. If it dies, they stop too."""
    os.setpgrp()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)


def _watch(
    running: list[tuple[Process, subprocess.Popen[bytes]]],
    stop: StopSignal,
    wait: Callable[[float], None],
) -> int:
    alive = list(running)
    while alive and not stop.received:
        wait(0.05)
        for process, child in [pair for pair in alive if pair[1].poll() is not None]:
            alive.remove((process, child))
            if process.ends_run or child.returncode == _BAD_INPUT:
                return child.returncode if child.returncode >= 0 else 1
            print(f"{process.executable} exited with {child.returncode}", file=sys.stderr)
    return INTERRUPTED if stop.received else 1


def _shut_down(children: list[subprocess.Popen[bytes]]) -> None:
    """The controller and then its guard go first, while robot and recorder are still there."""
    for group in (children[:1], children[1:2], children[2:]):
        for child in group:
            child.terminate()
            child.send_signal(signal.SIGCONT)
        deadline = time.monotonic() + _GRACE
        for child in group:
            try:
                child.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
