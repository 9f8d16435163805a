"""How soon the safe action reaches a moving arm, and whether the arm then comes to rest.

The arm has the severe gap, no learned model and no brakes, so all that stops it is the hold.
"""

import signal
import time
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.arrays import Array
from sim2real_inverse.benchmarks.loop.rig import Rig
from sim2real_inverse.control.tick_log import Activity, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.drivers.standard import standard_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.simulation.stand_in.gap import load_gap
from sim2real_inverse.simulation.stand_in.plant import Plant

_EVENTS = ("estop", "frozen", "killed")
_SETTLING = 3.0  # s after the event, at which the arm should be at rest
# Sensor noise keeps the true speed from being zero, so rest is judged over this long.
_LAST = 0.2
_SWING = 0.6  # rad in a second, so that the event finds the arm at speed


class Reactions(Rig):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        robot = self.robot
        self._plant = Plant(robot, load_gap("arm/severe"))
        self._driver = standard_driver(robot.config)
        self._random = np.random.default_rng(0)
        self._goals = self.create_publisher(JointTrajectory, robot.config.ros.trajectory, 1)
        self._batches = [self.inbox(Float64MultiArray, t, 1000) for t in ("ticks", "guard_ticks")]
        self._command: Array | None = None
        self._arrivals: dict[bytes, float] = {}
        self._time = time.time()

    def tick(self) -> None:
        robot = self.robot
        for raw, arrival in self.commands.take():
            self._command = self._driver.decode_command(raw)
            self._arrivals.setdefault(self._command.tobytes(), arrival)
        if self._command is not None:
            self._plant.step(self._command)
        self._time += robot.dt
        qpos, qvel, _ = self._plant.measure()
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        self.states.publish(standard.encode_joint_state(self._time, robot.joints, q, dq))

    def measure(self) -> dict[str, Any]:
        self.launch("sim_policy", method="direct")
        guard = self.launch("guard")
        self._controller = self.launch("inverse_dynamics")
        trials: dict[str, list[dict[str, float]]] = {event: [] for event in _EVENTS}
        last = None
        for event in _EVENTS * self.repeats:
            if last is not None:
                self._recover(last)
            trials[event].append(self._trial(event))
            last = event
        # A guard that is killed leaves its shared memory behind.
        self.end(guard)
        return {"cover_time": self.robot.config.safety.guard_cover_time, "trials": trials}

    def _trial(self, event: str) -> dict[str, float]:
        self._get_moving()
        data = self._plant.data
        speed, pose = float(np.abs(data.qvel).max()), data.qpos.copy()
        self._arrivals.clear()
        self._safe_commands()
        # Events come at any moment of a tick.
        time.sleep(self._random.uniform(0, self.robot.dt))
        began = time.time()
        if event == "estop":
            self.ask("estop")
        else:
            self._controller.send_signal(signal.SIGSTOP if event == "frozen" else signal.SIGKILL)
        self.play(_SETTLING - _LAST)
        nearly = data.qpos.copy()
        self.play(_LAST)
        arrivals = [self._arrivals.get(command, 0.0) for command in self._safe_commands()]
        if self.state != "fault" or max(arrivals, default=0.0) < began:
            raise InputError(f"no safe action followed the event {event}")
        return {
            "latency_ms": 1e3 * (min(at for at in arrivals if at >= began) - began),
            "speed_before": speed,
            "speed_after": float(np.abs(data.qpos - nearly).max()) / _LAST,
            "travel": float(np.abs(data.qpos - pose).max()),
        }

    def _get_moving(self) -> None:
        robot = self.robot
        self.reach("running", "start")
        sides = -np.sign(self._plant.data.qpos[robot.qpos_index] - robot.home + 1e-9)
        target = robot.home + sides * self._random.uniform(0.5, 1, robot.size) * _SWING
        goal = standard.JointPath(0, "", robot.joints, np.ones(1), target[None], 0 * target[None])
        self._goals.publish(standard.encode_path(goal))
        self.play(0.5)

    def _safe_commands(self) -> list[bytes]:
        batches = (
            Ticks.of(topics.TICKS.decode(raw, self.robot))
            for b in self._batches
            for raw, _ in b.take()
        )
        rows = (ticks.command[ticks.activity != Activity.FOLLOWING] for ticks in batches)
        return [command.tobytes() for commands in rows for command in commands]

    def _recover(self, event: str) -> None:
        if event == "killed":
            self._controller.wait()
            self._controller = self.launch("inverse_dynamics")
            topic = self.robot.config.ros.command.topic
            self.play_until(lambda: self.count_publishers(topic) > 2, "a new node")
            # DDS keeps a killed publisher on its books, and `start` takes it for a rival.
            self.play_until(lambda: self.count_publishers(topic) == 2, "its lease")
        self._controller.send_signal(signal.SIGCONT)
        self.play(0.3)
        self.reach("idle", "clear_fault")
        self.play(0.05)
        self._command = None
