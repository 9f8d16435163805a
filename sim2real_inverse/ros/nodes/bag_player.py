"""The `bag_player` node: plays recordings to the other nodes, as a robot and its controller."""

import json
import time
from collections.abc import Callable
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.control.tick_log import Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.cdr import stamped_start
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.writing.segments import finished_segments
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.ros.io.sensor_output import SensorOutput
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import REPLAY_DEPTH, best_effort, message_class

_PATIENCE = 120.0  # s, for nodes to start or to train on a busy machine
_LISTENERS = ("inverse_dynamics", "explorer", "trainer")
# Long enough for all to see a gap, and short enough to be no jump of the clock.
_LONGEST_PAUSE = 0.2
_LONGEST_WAIT = 0.1  # s between looks for a stop signal
_EARLIEST_STAMP = 1.0  # s, since a stamp of zero means none
_AHEAD = REPLAY_DEPTH // 2  # States that may be unanswered.


class _Interrupted(Exception):
    pass


class BagPlayer(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        given = self.robot
        self.leave_the_drivers_topics()
        robot = self.robot
        self._folder = self.run_folder("Is watched, to know when all has been learned from.")
        self._speed = self.setting("speed", 1.0, "Seconds of the bag in a second.")
        bags = json.loads(self.setting("bags", "[]", "The recordings, as a JSON list."))
        source = self.setting("recorded_robot", "", "The robot file that they fit, if another.")
        recorded = load_robot(Path(source)) if source else given
        # The nodes take another controller's commands to have the robot file's gains.
        self._recordings = [
            r for r in load_logs([*map(Path, bags)], recorded).recordings if not r.gains
        ]
        depth = REPLAY_DEPTH
        self._clocks = self.create_publisher(Clock, robot.config.ros.clock_topic, 1)
        self._sensors = SensorOutput(self, depth)
        self._commands = self.create_publisher(
            message_class(self._sensors.driver.command_type), robot.config.ros.command.topic, depth
        )
        self._statuses: dict[str, dict[str, str]] = {}
        self._unanswered: list[float] = []
        self._heard = self._due = 0.0
        self._ticks = self.inbox(Float64MultiArray, "ticks", best_effort(1))
        self.hear_reports(self._on_report)

    def _on_report(self, node: str, figures: dict[str, str]) -> None:
        self._statuses[node] = figures
        if node == "trainer":
            self._heard = time.monotonic()

    def work(self) -> None:
        self.finished = True
        try:
            self._until(self._is_heard, "the nodes to start")
            self._play_all()
            self._until(self._is_learned, "the trainer", lambda: self._heard)
        except _Interrupted:
            pass

    def _play_all(self) -> None:
        dt, errors = self.robot.dt, Console(stderr=True)
        now, self._due = max(self._recordings[0].time[0], _EARLIEST_STAMP), time.monotonic()
        with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
            bar = progress.add_task("replaying", total=sum(map(len, self._recordings)))
            for recording in self._recordings:
                for row in range(len(recording)):
                    self._until(self._has_room, "the controller")
                    self._send(now, recording, row)
                    progress.advance(bar)
                    now += dt
                now += _LONGEST_PAUSE

    def _has_room(self) -> bool:
        """The controller's queue must never overflow, however busy the machine is."""
        for raw, _ in self._ticks.take() if len(self._unanswered) >= _AHEAD else ():
            ticks = Ticks.of(topics.TICKS.decode(raw, self.robot))
            answered = float(ticks.time[-1] - ticks.clock_offset[-1])
            self._unanswered = [stamp for stamp in self._unanswered if stamp > answered]
        return len(self._unanswered) < _AHEAD

    def _send(self, now: float, recording: Recording, row: int) -> None:
        robot, qpos, qvel = self.robot, recording.qpos[row], recording.qvel[row]
        self._due = max(self._due + robot.dt / self._speed, time.monotonic() - _LONGEST_PAUSE)
        self._serve_until(self._due)
        self._unanswered.append(now)
        self._clocks.publish(stamped_start(now))
        felt = recording.specific_force
        self._sensors.publish(now, qpos, qvel, None if felt is None else felt[row])
        self._commands.publish(
            self._sensors.driver.encode_command(now, recording.command[row], robot.drives.gains)
        )

    def _serve_until(self, due: float) -> None:
        """Requests are answered at any speed, even one that leaves no time to wait."""
        self.spin_once(0.0)
        while (wait := due - time.monotonic()) > 0 and not self.stop_signal.received:
            self.spin_once(min(wait, _LONGEST_WAIT))

    def _is_heard(self) -> bool:
        reporting = all(name in self._statuses for name in _LISTENERS)
        return reporting and self._commands.get_subscription_count() > 0

    def _is_learned(self) -> bool:
        finished = finished_segments(self._folder.bags)
        is_closed = len(finished) == len(list(self._folder.bags.glob("[!.]*")))
        learned = int(self._statuses["trainer"]["segments_learned"])
        return is_closed and learned >= max(finished, default=1)

    def _until(
        self, condition: Callable[[], bool], what: str, last_sign: Callable[[], float] = lambda: 0.0
    ) -> None:
        began = time.monotonic()
        while not self.stop_signal.received:
            if condition():
                return
            if time.monotonic() - max(began, last_sign()) > _PATIENCE:
                raise InputError(f"gave up waiting for {what}")
            self.spin_once(0.005)
        raise _Interrupted
