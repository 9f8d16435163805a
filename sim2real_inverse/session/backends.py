"""Where a session's planner, explorer and trainer run."""

import itertools
import json
import math
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.explorer import Explorer
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import InputError
from sim2real_inverse.process import ONE_THREAD, module_command
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.translators import Learned
from sim2real_inverse.session.buses import LocalBus, Peer, SocketBus
from sim2real_inverse.session.wiring import (
    RESET,
    connect_explorer,
    connect_planner,
    connect_trainer,
    recorder_for,
)

PARTS = ("planner", "explorer", "trainer")
_STARTING_TIME = 120.0  # s, for a busy machine to load a large model and torch
_CLOSING_TIME = 5.0  # s, for the explorer to finish its segment
_SCRATCH_MEGABYTES = 500.0  # Of bags that are only there to be learned from, once.


class Backend(Protocol):
    bus: Bus
    """The controller's end of it."""

    def catch_up(self, elapsed: float) -> None:
        """Before each step, with the robot's time since the last."""

    def begin(self, learning: bool) -> None:
        """Before the first step."""
        return

    def close(self) -> None:
        """Finishes the recording, and ends any process."""


class InLine(Backend):
    """In `step` itself, so that a run repeats exactly."""

    bus: LocalBus

    def __init__(self, planner: Planner, bus: LocalBus) -> None:
        self.bus, self.planner = bus, planner
        self.explorer: Explorer | None = None
        self.trainer: Trainer | None = None
        self.first_model: Learned | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        connect_planner(planner, bus)

    def add_learners(
        self, folder: RunFolder | None, method: str, seed: int, kind: type[Trainer] = Trainer
    ) -> None:
        """With no `folder`, bags and models go through a temporary one."""
        robot, bus = self.planner.robot, self.bus
        if folder is None:
            self._scratch = tempfile.TemporaryDirectory(prefix="sim2real_session_")
            folder = RunFolder(Path(self._scratch.name))
            budget = {"disk_budget": _SCRATCH_MEGABYTES, "when_full": "delete_oldest"}
            robot = robot.with_config(learning=robot.config.learning.model_copy(update=budget))
        self.explorer = explorer = Explorer(robot, bus, recorder_for(robot, bus, folder), seed)
        self.trainer = trainer = kind(robot, bus, folder, method, seed)
        connect_explorer(explorer, bus)
        connect_trainer(trainer, bus)

        def learn(_: object) -> None:
            trainer.fit()
            trainer.deliver()

        bus.subscribe(topics.TICKS, lambda _: explorer.update())
        bus.subscribe(topics.TICKS, learn)
        bus.subscribe(RESET, learn)

    def catch_up(self, elapsed: float) -> None:
        self.bus.time += elapsed

    def begin(self, learning: bool) -> None:
        if self.first_model is None or self.trainer is None:
            return
        if learning:
            self.trainer.begin_with(self.first_model)
            return
        # The robot is simulated, so scoring what it is given as it is does no harm.
        if (model := self.first_model.model) is not None:
            self.trainer.admit(replace(model, gap=None), "given, with learning off")
        for translator in self.first_model.translators if self.trainer.cameras else ():
            self.planner.models.translators.gates[translator.camera].incumbent = translator

    def close(self) -> None:
        if self.explorer is not None:
            self.explorer.update(end_segment=True)
            self.explorer.recorder.close()
        if self._scratch is not None:
            self._scratch.cleanup()


class Workers(Backend):
    """In a process each, at the nodes' priorities, so that `step` waits for none of them."""

    bus: SocketBus

    def __init__(
        self, robot: Robot, folder: RunFolder, method: str, seed: int, model: Path | None
    ) -> None:
        ends: dict[str, dict[str, socket.socket]] = defaultdict(dict)
        for first, second in itertools.combinations(("session", *PARTS), 2):
            ends[first][second], ends[second][first] = socket.socketpair()
        self._peers = [Peer(part, end) for part, end in ends["session"].items()]
        self.bus = SocketBus(robot, self._peers)
        settings = {
            "folder": str(folder.path),
            "method": method,
            "seed": seed,
            "model": str(model.absolute()) if model else "",
        }
        self._processes = [_spawn(part, ends[part], settings) for part in PARTS]

    def wait_until_ready(self) -> None:
        """Call once the controller has subscribed. Raises what kept a part from starting."""
        self.bus.join()
        deadline = time.monotonic() + _STARTING_TIME
        while waiting := [peer for peer in self._peers if peer.wants is None]:
            if time.monotonic() > deadline or any(peer.is_gone for peer in waiting):
                raise InputError(f"the {' and the '.join(p.name for p in waiting)} did not start")
            self.bus.poll(0.1)

    def catch_up(self, elapsed: float) -> None:
        self.bus.poll()
        for peer in self._peers:
            if peer.is_gone:
                self.bus.warn(f"the {peer.name} has ended", every=math.inf)

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSING_TIME
        for process in self._processes:
            process.send_signal(signal.SIGCONT)
        while time.monotonic() < deadline and any(p.unsent and not p.is_gone for p in self._peers):
            self.bus.poll(0.01)
        self.bus.close()
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0.0, deadline - time.monotonic()))
            process.kill()
            process.wait()


def _spawn(
    part: str, ends: dict[str, socket.socket], settings: Mapping[str, Any]
) -> "subprocess.Popen[bytes]":
    files = {name: end.fileno() for name, end in ends.items()}
    # A Python policy is imported from wherever the user's own program would find it.
    paths = os.pathsep.join(os.path.abspath(path) for path in sys.path)  # noqa: PTH100
    process = subprocess.Popen(
        [*module_command("sim2real_inverse.session.worker"), part, json.dumps([files, settings])],
        env=ONE_THREAD | os.environ | {"PYTHONPATH": paths},
        stdin=subprocess.DEVNULL,
        pass_fds=list(files.values()),
        # Ctrl-C is for the user's loop, which needs its planner to bring the robot to rest.
        start_new_session=True,
    )
    for end in ends.values():
        end.close()
    return process
