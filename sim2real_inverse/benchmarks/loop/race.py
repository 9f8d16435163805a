"""The controller against the floor and the usual node, under the same load.

The robot replays a recording, whatever it is sent. So the planner and the recorder, which run
throughout, have the same work to do for every contestant.
"""

import itertools
import signal
import subprocess
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.benchmarks.loop import material
from sim2real_inverse.benchmarks.loop.rig import Rig
from sim2real_inverse.control.tick_log import Activity, TickBatches, TickLog
from sim2real_inverse.core import topics
from sim2real_inverse.inverse_model.model_file import to_bytes
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds, stamped_start
from sim2real_inverse.ros.node_bus import best_effort

_CONTESTANTS = ("message_echo", "floor", "inverse_dynamics", "usual")
_LOOK = 0.1  # s between looks at the answers
_CHANGE_PERIOD = 0.4  # s between new models, so that a usual window has ten


class Race(Rig):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        robot = self.robot
        self._motion = material.recording(robot)
        self._model = material.full_model(robot, self._motion)
        self._loop = motion = material.there_and_back(self._motion)
        self._send_model = self.bus.publisher(topics.MODEL)
        self._send_model(to_bytes(self._model, robot))
        self._plans = self.inbox(JointTrajectory, topics.DESIRED_STATES.name, best_effort(1000))
        self._version_in_use = 0
        self.hear_reports(self._on_report)
        q, dq = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
        self._measured = np.stack([q, dq, 0 * q], axis=1)
        self._streams = [
            (
                self.states,
                [standard.encode_joint_state(0, robot.joints, *s) for s in self._measured],
            )
        ]
        if robot.base.floats:
            self._streams[:0] = self._base_streams()
        self._log = TickLog(robot)
        self._ticks = TickBatches(robot, self._log, self.bus.publisher(topics.TICKS))
        self._stands_in = True
        self._window_seconds = self.setting("window", 4.0, "Seconds in each measurement.")
        self._tick, self._epoch = 0, time.time()
        self._sent: dict[int, float] = {}

    def _on_report(self, node: str, figures: dict[str, str]) -> None:
        self._version_in_use = int(figures.get("model_version", self._version_in_use))

    def _base_streams(self) -> list[tuple[Any, list[bytes]]]:
        frame, imu, odometry = self.robot.base.frame(), [], []
        for qpos, qvel in zip(self._loop.qpos, self._loop.qvel, strict=True):
            linear, angular, _ = frame.measure(qpos, qvel)
            imu.append(standard.encode_imu(0, qpos[3:7], angular))
            odometry.append(standard.encode_odometry(0, qpos[3:7], linear, angular))
        ros = self.robot.config.ros
        streams = ((Imu, ros.imu_topic, imu), (Odometry, ros.odometry, odometry))
        return [(self.create_publisher(t, name, 10), raws) for t, name, raws in streams if name]

    def tick(self) -> None:
        self._tick += 1
        row, now = self._tick % len(self._loop), self._epoch + self._tick * self.robot.dt
        start = stamped_start(now)
        for publisher, stream in self._streams:
            self._sent[nanoseconds(now)] = time.time()
            publisher.publish(start + stream[row][len(start) :])
        if self._stands_in:
            command = self._loop.command[row]
            self._log.add(
                now,
                0.0,
                Activity.FOLLOWING,
                self._measured[row],
                command,
                0 * command,
                0 * command,
                self.robot.drives.gains,
            )
            if self._ticks.is_due(now):
                self._ticks.publish()

    def measure(self) -> dict[str, Any]:
        self.launch("trusting_planner")
        self.launch("explorer")
        self._trainer = self.launch("busy_trainer")
        self.play(2.5 * self._window_seconds)
        self._trainer.send_signal(signal.SIGSTOP)
        rounds = []
        for index in range(self.repeats):
            # A machine's speed drifts, so the floor always runs next to the controller.
            order = reversed(_CONTESTANTS) if index % 2 else _CONTESTANTS
            rounds.append({name: self._turn(name) for name in order})
            rounds[-1]["step"] = {
                "cpu_us": 1e6 * material.step_seconds(self.robot, self._motion, self._model)
            }
        return {"rounds": rounds}

    def _turn(self, name: str) -> dict[str, float]:
        ours = name == "inverse_dynamics"
        self._stands_in, self.state = not ours, ""
        children = [self.launch(name), *([self.launch("guard")] if ours else [])]
        if ours:
            self.reach("running", "start")
        self.commands.clear()
        self.play_until(lambda: list(self.commands.take()), f"commands from {name}")
        self._version_in_use = 0
        self.play_until(lambda: self._version_in_use or not ours, "the model to be used")
        self.play(min(1.5, self._window_seconds))
        figures = self._window(children)
        if name in ("floor", "inverse_dynamics"):
            figures |= self._across_model_changes(children)
        self._trainer.send_signal(signal.SIGCONT)
        figures["late_share_busy"] = self._window(children)["late_share"]
        self._trainer.send_signal(signal.SIGSTOP)
        figures["memory_mb"] = _peak_megabytes(children[0].pid)
        figures["faulted"] = ours and self.state != "running"
        for child in children:
            self.end(child)
        return figures

    def _across_model_changes(self, children: list[subprocess.Popen[bytes]]) -> dict[str, float]:
        files = []
        for _ in range(round(self._window_seconds / _CHANGE_PERIOD)):
            self._model = replace(self._model, version=self._model.version + 1)
            files.append(to_bytes(self._model, self.robot))
            self.play(_LOOK)
        self._plans.clear()
        worst = self._window(children, files)["worst_trip_ms"]
        longest = float(np.diff([at for _, at in self._plans.take()]).max())
        late = longest - 1 / self.robot.config.required_policy.rate
        return {"worst_trip_ms": worst, "plan_late_ms": 1e3 * late}

    def _window(
        self, children: list[subprocess.Popen[bytes]], models: Sequence[bytes] = ()
    ) -> dict[str, float]:
        self._sent.clear()
        before = [_cpu_seconds(child.pid) for child in children]
        answered: dict[int, float] = {}
        due = dict(zip(itertools.count(0, round(_CHANGE_PERIOD / _LOOK)), models, strict=False))
        for look in range(round(self._window_seconds / _LOOK)):
            if look in due:
                self._send_model(due[look])
            self.play(_LOOK)
            answered |= {nanoseconds(standard.stamp_of(m)): at for m, at in self.commands.take()}
        used = np.array([_cpu_seconds(child.pid) for child in children]) - before
        # The last few may still be on their way. Any other with no answer is late.
        sent = list(self._sent.items())[:-10]
        trips = np.array([answered.get(stamp, np.inf) - at for stamp, at in sent])
        return {
            "cpu_us": 1e6 * used[0] / len(self._sent),
            "guard_cpu_us": 1e6 * used[1:].sum() / len(self._sent),
            "round_trip_us": 1e6 * float(np.median(np.minimum(trips, 1.0))),
            "late_share": float(np.mean(trips > self.robot.dt)),
            "worst_trip_ms": 1e3 * float(trips[np.isfinite(trips)].max(initial=0.0)),
        }


def _cpu_seconds(pid: int) -> float:
    """Of all threads, DDS's included."""
    tasks = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return 1e-9 * sum(int(task.read_text().split()[0]) for task in tasks)


def _peak_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(1.024e-3 * int(line.split()[1]) for line in lines if line.startswith("VmHWM"))
