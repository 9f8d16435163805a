"""The `task_runner` node: starts a simulated robot, gives it goals, and reports its error."""

import math
import os
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.control.safety.trips import TRIP
from sim2real_inverse.core import topics
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.policy.goals import Goal, goal_kind
from sim2real_inverse.robot.scene import ObjectStates, scene_of
from sim2real_inverse.ros.node import STAND_IN, SuiteNode
from sim2real_inverse.ros.node_bus import message_class
from sim2real_inverse.schema.ros import placed_under
from sim2real_inverse.simulation.live_task import Truth, play_episode
from sim2real_inverse.simulation.tasks import episode_random, task_for
from sim2real_inverse.tools.report.run_summary import (
    AFTER,
    BEFORE,
    LEARNING,
    EpisodeResult,
    RunSummary,
)

_PATIENCE = 60.0  # s, for nodes to start on a busy machine
_OVERTIME = 90.0  # s that a comparison may run on, for a first model
_PROBATION = 10.0  # s that a comparison waits for a translator to come into use
_SETTLING = 0.5  # s for a switch or a reset to reach every node
_VELOCITY_PERIOD = 0.1  # s, well within `safety.velocity_timeout`
_TRIGGERS = {name: STAND_IN + name for name in ("start", "estop", "clear_fault")}
_TRIGGERS["bridge/reset"] = "bridge/reset"
_SWITCHES = ("learn", "record", "explore")

Script = Generator[None, Truth, Any]


class TaskRunner(SuiteNode):
    """Its script is a generator that is sent each true state, so it runs on the robot's clock."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        os.nice(3)
        self.leave_the_drivers_topics()
        robot = self.robot
        self._folder = self.run_folder("Gets the report.")
        self._duration = self.setting("duration", 0.0, "Seconds of learning; 0 has no end.")
        self._compares = self.setting("compare", False, "Score before and after learning.")
        self._episodes = self.setting("episodes", 2, "Episodes in each scoring.")
        self._sends_goals = self.setting("task", True, "Send the built-in task's goals.")
        self._starts = self.setting("start", True, "Start the robot, unless it has a gamepad.")
        if robot.config.gamepad is not None:
            self._starts = self._sends_goals = False
        self._explores = self.setting("explore", True, "Explore between the two scorings.")
        if self._sends_goals:
            self._task = task_for(robot, continuous=True)
            self._kind = kind = goal_kind(robot.config)
            # The robot file's own may be a real robot's too.
            self._goal_topic = placed_under(robot.config.ros.stand_in, kind.topic)
            self._goals = self.create_publisher(message_class(kind.type), self._goal_topic, 1)
        if robot.config.objects:
            self._objects = self.create_publisher(Float64MultiArray, "bridge/objects", 1)
        self._summary = RunSummary(robot.config.name, self._task.unit if self._sends_goals else "")
        self._console = Console(highlight=False, markup=False)
        self._progress = Progress(console=self._console, transient=True, refresh_per_second=1)
        self._bar = self._progress.add_task("starting", total=None)
        self._progress.start()
        self._state, self._gate = "", GateStatus()
        self._now = self._began = 0.0
        self._reason = ""
        self._trainer_has_fitted = self._fits_cameras = self._is_astray = False
        self._velocity: bytes | None = None
        self._velocity_sent = 0.0
        self._controls = {name: self.create_client(Trigger, to) for name, to in _TRIGGERS.items()}
        if self._compares:
            self._controls |= {
                name: self.create_client(SetBool, STAND_IN + name) for name in _SWITCHES
            }
        if self._compares and robot.config.cameras:
            self._controls["bridge/slow"] = self.create_client(SetBool, "bridge/slow")
        self._script = self._run()
        next(self._script)
        self.bus.subscribe(topics.STATE, partial(setattr, self, "_state"))
        self.bus.subscribe(topics.FAULT_REASON, partial(setattr, self, "_reason"))
        self.bus.subscribe(topics.GATE, partial(setattr, self, "_gate"))
        if self._compares:
            self.hear_reports(self._on_report)
        self._truths = self.inbox(Float64MultiArray, "bridge/truth", 200)

    def _on_report(self, node: str, figures: dict[str, str]) -> None:
        if node == "trainer":
            self._fits_cameras = figures.get("fitting_cameras", "0") != "0"
        self._trainer_has_fitted |= node == "trainer" and figures.get("fits", "0") != "0"

    def work(self) -> None:
        self.spin_once(0.01)
        if self._velocity and self._now - self._velocity_sent >= _VELOCITY_PERIOD:
            self._send_velocity()
        for raw, _ in self._truths.take():
            time, qpos, qvel = np.split(standard.decode_float_array(raw), [1, -self.robot.model.nv])
            self._now = float(time[0])
            try:
                self._script.send(Truth(self._now, qpos, qvel))
            except StopIteration:
                self.finished = True
                return

    def _run(self) -> Script:
        yield
        yield from self._until(lambda: all(s.service_is_ready() for s in self._controls.values()))
        yield from self._until(lambda: bool(self._state))
        if self._state != "shadow" and self._starts:
            yield from self._start()
        self._began = self._now
        if self._sends_goals and self._duration:
            rest = self._task.recovery if math.isfinite(self._task.recovery) else _SETTLING
            scoring = 2 * self._episodes * (self._task.seconds + rest)
            self._progress.update(self._bar, total=self._duration + self._compares * scoring)
        if self._compares:
            yield from self._score(BEFORE)
            yield from self._switch(True)
        end, count, seed = self._now + (self._duration or math.inf), 0, int(self._now)
        while self._now < end + _OVERTIME * self._awaits_model():
            if self._now >= end and not self._trainer_has_fitted:
                self.bus.warn("waiting for the trainer's first fit; is the machine busy?", every=30)
            yield from self._episode(LEARNING, episode_random(False, seed, count)[0])
            count += 1
        if self._compares:
            yield from self._await_translators()
            yield from self._switch(False)
            while self._gate.candidate is not None and self._state == "running":
                yield from self._episode(LEARNING, episode_random(False, seed, count)[0])
                count += 1
            yield from self._score(AFTER)

    def _awaits_model(self) -> bool:
        """A robot that keeps falling gives little data, and its falls are blamed on candidates.
        On a busy machine, the trainer may not have had its turn. A gentler model follows one that
        was too bold."""
        has_fallen = any(episode.fell for episode in self._summary.episodes)
        was_too_bold = any(verdict.too_bold for verdict in self._gate.verdicts[-1:])
        is_held_up = has_fallen or was_too_bold or not self._trainer_has_fitted
        return self._compares and is_held_up and not self._gate.accepted

    def _await_translators(self) -> Script:
        """With no more pictures to learn from."""
        if self.robot.config.cameras:
            yield from self._call("record", False)
            self._progress.update(self._bar, description="training the translator")
            yield from self._call("bridge/slow", True)
            while self._fits_cameras:
                yield
            yield from self._call("bridge/slow", False)
            end = self._now + _PROBATION
            while self._now < end and any(own.candidate for own in self._gate.cameras.values()):
                yield

    def _start(self) -> Script:
        yield from self._call("start")
        yield from self._until(lambda: self._state not in ("idle", "ramp"))

    def _switch(self, on: bool) -> Script:
        """Scoring episodes are not recorded, so no model ever learns from them."""
        for name in _SWITCHES[: 2 + self._explores]:
            yield from self._call(name, on)
        yield from self._wait(_SETTLING)

    def _score(self, phase: str) -> Script:
        for index in range(self._episodes):
            yield from self._episode(phase, episode_random(True, 0, index)[0])

    def _episode(self, phase: str, random: np.random.Generator) -> Script:
        if self._is_astray or (self._compares and self._has_tripped()):
            # It cannot go on from its last episode, or has fallen since.
            yield from self._pick_up()
        if self._compares and self._state != "running":
            raise InputError(f"the controller is in {self._state}, so the comparison is off")
        if not self._has_the_floor():
            yield
            return
        self._progress.update(self._bar, description=phase, completed=self._now - self._began)
        score = yield from play_episode(self.robot, self._task, random, self._send, self._arrange)
        # A robot that lies down because someone stopped it has not fallen, and stays stopped.
        tripped = self._has_tripped()
        if not (tripped or self._has_the_floor()):
            return
        fell, elapsed = score.fell or tripped, self._now - self._began
        is_translated = any(own.incumbent for own in self._gate.cameras.values())
        succeeded = score.succeeded and not fell
        result = EpisodeResult(
            phase, elapsed, score.error, fell, self._gate.incumbent, succeeded, is_translated
        )
        self._summary.episodes.append(result)
        self._console.print(result.describe(self._task.unit))
        self._is_astray = math.isinf(self._task.recovery)
        if fell:
            yield from self._pick_up()

    def _has_tripped(self) -> bool:
        return self.robot.base.floats and self._reason.startswith(TRIP)

    def _pick_up(self) -> Script:
        self._velocity, self._is_astray = None, False
        for name in ("estop", "clear_fault", "bridge/reset"):
            yield from self._call(name)
        yield from self._wait(_SETTLING)
        yield from self._start()

    def _has_the_floor(self) -> bool:
        for topic in {self._goal_topic, self._kind.topic} if self._sends_goals else ():
            if self.count_publishers(topic) > (topic == self._goal_topic):
                self._sends_goals = False
                self._console.print(f"someone else publishes {topic}; leaving goals to them")
        return self._sends_goals and self._state == "running"

    def _send(self, goal: Goal) -> None:
        if self._has_the_floor():
            message = self._kind.encode(self._now, goal)
            self._velocity, self._velocity_sent = message if self._kind.lapses else None, self._now
            self._goals.publish(message)

    def _arrange(self, objects: ObjectStates) -> None:
        self._objects.publish(standard.encode_float_array(scene_of(self.robot).flat(objects)))

    def _send_velocity(self) -> None:
        """It lapses unless it is repeated."""
        self._velocity_sent = self._now
        if self._has_the_floor():
            self._goals.publish(self._velocity)

    def _call(self, name: str, on: bool | None = None) -> Script:
        """Retries until the service agrees: the first call can come before its inputs."""
        request = Trigger.Request() if on is None else SetBool.Request(data=on)
        deadline, refusal = self._now + _PATIENCE, "no answer"
        while self._now < deadline:
            answer, asked = self._controls[name].call_async(request), self._now
            while not answer.done() and self._now < asked + 2:
                yield
            if answer.done() and answer.result().success:
                return
            refusal = answer.result().message if answer.done() else refusal
            if self._now > deadline - _PATIENCE + 5:
                self.bus.warn(f"{name} is refused: {refusal}", every=15)
            yield from self._wait(_SETTLING)
        raise InputError(f"{name} failed: {refusal}")

    def _wait(self, seconds: float) -> Script:
        end = self._now + seconds
        while self._now < end:
            yield

    def _until(self, condition: Callable[[], bool]) -> Script:
        deadline = self._now + _PATIENCE
        while not condition():
            if self._now > deadline:
                raise InputError(f"the other nodes were not ready after {_PATIENCE:g} s")
            yield

    def wind_down(self) -> None:
        self._progress.stop()
        if self._summary.episodes:
            self._console.print(self._summary.table())
            self._console.print(f"plot: {self._summary.save(self._folder.report)}", soft_wrap=True)
