"""The controller's late ticks with no `watch`, and with one that is closed, open or just killed."""

import os
import signal
import subprocess
import sys
from typing import Any

from sim2real_inverse.benchmarks.loop.race import Race
from sim2real_inverse.process import module_command

CONDITIONS = ("none", "closed", "open", "killed")
_SETTLING = 1.0  # s for a process to fall quiet


class Watched(Race):
    def measure(self) -> dict[str, Any]:
        self._stands_in = False
        self.launch("trusting_planner")
        self.launch("explorer")
        controller = [self.launch("inverse_dynamics"), self.launch("guard")]
        self.reach("running", "start")
        self.play_until(lambda: self._version_in_use, "the model to be used")

        def late() -> float:
            self.commands.clear()
            return self._window(controller)["late_share"]

        rounds = []
        for _ in range(self.repeats):
            self.play(_SETTLING)
            shares = [late()]
            words = ("watch", str(self.folder.path), "--port", "0")
            watch, said = self._start("sim2real_inverse", *words)
            shares.append(late())
            page, _ = self._start(__name__, said.split()[-1])
            shares.append(late())
            watch.kill()
            shares.append(late())
            self.end(page)
            rounds.append(dict(zip(CONDITIONS, shares, strict=True)))
        return {"rounds": rounds, "faulted": self.state != "running"}

    def _start(self, module: str, *words: str) -> tuple[subprocess.Popen[bytes], str]:
        """A process, and the line that it prints once it is ready."""
        log = self.folder.path / "ready.txt"
        with log.open("wb") as out:
            self._children.append(subprocess.Popen([*module_command(module), *words], stdout=out))
        self.play_until(lambda: log.read_text().endswith("\n"), module)
        self.play(_SETTLING)
        return self._children[-1], log.read_text()


def _read_like_a_page(address: str) -> None:
    """All that a browser is sent. Drawing it is the work of the browser's machine."""
    import msgspec
    import viser
    from websockets import ConnectionClosed, Subprotocol
    from websockets.sync.client import connect

    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    camera = {"wxyz": [1, 0, 0, 0], "position": [1, 1, 1], "look_at": [0, 0, 0], "fov": 1}
    camera |= {"up_direction": [0, 0, 1], "near": 1, "far": 9, "image_height": 9, "image_width": 9}
    version = [Subprotocol(f"viser-v{viser.__version__}")]
    with connect(address.replace("http", "ws"), subprotocols=version, max_size=None) as page:
        page.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage"} | camera))
        try:
            for count, _ in enumerate(page):
                # So many come only to a page that the server is keeping up to date.
                if count == 10:
                    print("open", flush=True)
        except ConnectionClosed:
            # Its own exit would be counted against the one of `watch`.
            signal.pause()


if __name__ == "__main__":
    _read_like_a_page(sys.argv[1])
