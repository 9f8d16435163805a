"""A robot process that also starts the nodes under test, and calls their services."""

import json
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from sim2real_inverse.core import topics
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.launch.graph import Process
from sim2real_inverse.ros.launch.processes import spawn
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort

_PATIENCE = 120.0  # s, for nodes to start on a busy machine


class Rig(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        ros = self.robot.config.ros
        self.folder = self.run_folder("Gets the figures.")
        self.repeats = self.setting("repeats", 1, "How often to measure each thing.")
        self.states = self.create_publisher(JointState, ros.joint_states, 10)
        self.commands = self.inbox(JointState, ros.command.topic, best_effort(1000))
        self.state = ""
        self.bus.subscribe(topics.STATE, partial(setattr, self, "state"))
        self._triggers = {
            n: self.create_client(Trigger, n) for n in ("start", "estop", "clear_fault")
        }
        self._children: list[subprocess.Popen[bytes]] = []
        self._due = time.monotonic()
        self._turns = 0

    def tick(self) -> None:
        """One control period of the robot."""
        raise NotImplementedError

    def measure(self) -> dict[str, Any]:
        raise NotImplementedError

    def work(self) -> None:
        figures = json.dumps(self.measure())
        Path(self.folder.path, f"{self.get_name()}.json").write_text(figures)
        self.finished = True

    def play(self, seconds: float) -> None:
        for _ in range(max(1, round(seconds / self.robot.dt))):
            self._due = max(self._due + self.robot.dt, time.monotonic())
            time.sleep(max(0.0, self._due - time.monotonic()))
            self.tick()
            self._turns += 1
            if self._turns % 25 == 0:
                self.spin_once(0.0)
                if self.stop_signal.received:
                    raise InputError("interrupted")

    def play_until(self, condition: Callable[[], object], what: str) -> None:
        """Ticks until the condition holds. `what` names it, if it never does."""
        deadline = time.monotonic() + _PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                raise InputError(f"gave up waiting for {what}")
            self.play(0.02)

    def ask(self, service: str) -> Any:
        return self._triggers[service].call_async(Trigger.Request())

    def reach(self, state: str, service: str) -> None:
        """Ask again and again, since a node refuses until it has found the others."""

        def is_there() -> bool:
            if self.state != state:
                self.ask("clear_fault" if self.state == "fault" else service)
                self.play(0.3)
            return self.state == state

        self.play_until(is_there, f"the state {state}")

    def launch(self, executable: str, **parameters: str | bool) -> subprocess.Popen[bytes]:
        """Starts a node in this rig's namespace."""
        files: dict[str, str | bool | float] = {
            "robot": str(self.folder.robot_file),
            "run_dir": str(self.folder.path),
        }
        remaps = {
            "__ns": self.get_namespace(),
            "/diagnostics": self.resolve_topic_name("/diagnostics"),
        }
        self._children.append(spawn(Process(executable, files | parameters, remaps=remaps)))
        return self._children[-1]

    def end(self, child: subprocess.Popen[bytes]) -> None:
        """Asks a node to exit, and ticks until it has."""
        child.terminate()
        self.play_until(lambda: child.poll() is not None, "a node to exit")

    def wind_down(self) -> None:
        for child in self._children:
            child.kill()
            child.wait()
