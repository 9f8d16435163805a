"""The verb `watch`, and the same beside a run."""

import os
import subprocess
import sys
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from sim2real_inverse.errors import InputError, require_extra
from sim2real_inverse.process import module_command

_NICENESS = 15  # Below even the trainer.


def watch(
    folder: Annotated[
        Path | None, typer.Argument(help="A run folder. Default: the newest in runs/.")
    ] = None,
    robot: Annotated[
        Path | None, typer.Option(help="The robot file, if the run's own files have moved.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="Any other address shows the page to whoever can reach it.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Or the next that is free.")] = 8080,
    browser: Annotated[bool, typer.Option("--open", help="Open it in the browser.")] = False,
) -> None:
    """Show a run in the browser, while it goes on or afterwards. It commands nothing."""
    require_extra("viser", "watch", "watch")
    os.nice(_NICENESS)
    from sim2real_inverse.robot.model import load_robot
    from sim2real_inverse.run_folder.folder import RunFolder
    from sim2real_inverse.run_folder.journal import PERIOD
    from sim2real_inverse.tools.watch.page import Page
    from sim2real_inverse.tools.watch.run_view import RunView
    from sim2real_inverse.tools.watch.server import open_server

    run = RunFolder.around(folder) if folder else next(iter(RunFolder.usual_ones()), None)
    if run is None:
        raise InputError(f"{folder or 'runs/'} holds no run; name a folder from `run` or `train`")
    loaded = load_robot(robot or run.robot_file)
    view, server = RunView(run, loaded), open_server(host, port)
    page, address = Page(server, loaded, view), f"http://{host}:{server.get_port()}"
    print(f"watching {run.path} at {address}", flush=True)
    if browser:
        webbrowser.open(address)
    with suppress(KeyboardInterrupt):
        while True:
            page.turn()
            time.sleep(PERIOD - time.monotonic() % PERIOD)


@contextmanager
def watching(folder: Path) -> Iterator[None]:
    """In a process of its own, whose end is nothing to the run."""
    command = [*module_command("sim2real_inverse"), "watch", str(folder), "--open"]
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
    try:
        yield
    finally:
        process.terminate()
        process.wait()
        print(f"to see it again: sim2real-inverse watch {folder}", file=sys.stderr)
