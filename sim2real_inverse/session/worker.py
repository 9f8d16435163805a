"""One part of a session that is not in lockstep, as a process. It ends when the session does."""

import gc
import json
import logging
import os
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sim2real_inverse.core import explorer, trainer
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.translators import open_learned
from sim2real_inverse.session.buses import Peer, SocketBus, greet
from sim2real_inverse.session.wiring import (
    connect_explorer,
    connect_planner,
    connect_trainer,
    recorder_for,
    step_input,
)

Work = Callable[[bool], None]
"""One turn, which is told whether it is the last."""


def _planner(robot: Robot, bus: Bus, folder: RunFolder, settings: dict[str, Any]) -> Work:
    connect_planner(Planner(robot, bus, step_input(robot), settings["method"]), bus)
    return lambda is_last: None


def _explorer(robot: Robot, bus: Bus, folder: RunFolder, settings: dict[str, Any]) -> Work:
    own = explorer.Explorer(robot, bus, recorder_for(robot, bus, folder), settings["seed"])
    connect_explorer(own, bus)
    return own.update


def _trainer(robot: Robot, bus: Bus, folder: RunFolder, settings: dict[str, Any]) -> Work:
    own = trainer.Trainer(robot, bus, folder, settings["method"], settings["seed"])
    own.learning = False
    if settings["model"]:
        own.begin_with(open_learned(Path(settings["model"]), robot))
    connect_trainer(own, bus)

    def work(is_last: bool) -> None:
        # Not before now, since a thread takes on the niceness of its maker.
        own.fit_in_background()
        own.deliver()

    return work


# How each is made, its niceness, and the seconds between its turns.
_PARTS = {
    "planner": (_planner, 0, 0.0),
    "explorer": (_explorer, explorer.NICENESS, explorer.PERIOD),
    "trainer": (_trainer, trainer.NICENESS, trainer.PERIOD),
}


def main(part: str, files: dict[str, int], settings: dict[str, Any]) -> None:
    """`files` are its sockets, by the name of the process at the other end."""
    logging.basicConfig(format=f"sim2real_inverse {part}: %(message)s")
    peers = {name: Peer(name, socket.socket(fileno=file)) for name, file in files.items()}
    (make, niceness, period), folder = _PARTS[part], RunFolder(Path(settings["folder"]))
    try:
        robot = load_robot(folder.robot_file)
        bus = SocketBus(robot, list(peers.values()))
        work = make(robot, bus, folder, settings)
    except InputError as error:
        greet([peers["session"]], str(error))
        return
    bus.join()
    os.nice(niceness)
    gc.freeze()
    worked = 0.0
    while not peers["session"].is_gone:
        bus.poll(period or 1.0)
        if time.monotonic() - worked >= period:
            worked = time.monotonic()
            work(False)
    work(True)


if __name__ == "__main__":
    main(sys.argv[1], *json.loads(sys.argv[2]))
    # Python's own exit would wait on, or crash in, the training thread.
    os._exit(0)
