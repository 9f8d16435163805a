"""What drives the plant in lockstep: the same planner, controller and learner as in the nodes."""

from dataclasses import replace
from pathlib import Path
from typing import Protocol

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Exploration
from sim2real_inverse.control.plan import Metronome, Plan
from sim2real_inverse.control.safety.state_machine import Controller
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.inference import Belief
from sim2real_inverse.learning.supervisor import Supervisor
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.leg_odometry import LegOdometry
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.run_folder.store import open_model
from sim2real_inverse.simulation.rollout import Goal
from sim2real_inverse.simulation.stand_in.sensors import Measurement


class Teachable(Protocol):
    """The learner, as the lockstep loop needs it."""

    def due(self, on_probation: bool) -> bool: ...

    def add(self, recording: Recording) -> None: ...

    def propose(self, incumbent: InverseModel | None) -> InverseModel | None: ...


class Pilot:
    """Sees measurements and goals, and nothing of the plant. With no model it is `direct`."""

    def __init__(
        self,
        robot: Robot,
        learner: Teachable | None = None,
        seed: int = 0,
        policy: Policy | None = None,
    ) -> None:
        self.robot = robot
        self.policy: Policy = policy or load_policy(robot)
        self.supervisor = Supervisor(robot, self.policy)
        self.controller = Controller(robot)
        self.history = History(robot)
        self.learner = learner
        self.learning = self._was_learning = False
        self._learned_belief = Belief()
        self._legs = LegOdometry(robot) if robot.estimates_velocity else None
        self._policy_rate = robot.config.required_policy.rate
        self._exploration = Exploration(robot, seed)
        self._segment: list[tuple[float, Array, Array, Array]] = []
        self._segment_ticks = round(robot.config.learning.segment_time / robot.dt)

    @property
    def learns(self) -> bool:
        return self.learner is not None

    def use(self, model: InverseModel) -> None:
        self.supervisor.gate.offer(model)
        self.controller.correction.add_model(model)

    def use_stored(self, path: Path) -> None:
        """With no probation, so that it is the model that gets scored."""
        self.use(replace(open_model(path, self.robot), trusted=True))

    def begin(self, measured: Measurement) -> None:
        # What a prior infers in one scoring episode is not to help it in the next.
        if (inference := self.supervisor.inference) is not None:
            if self._was_learning:
                self._learned_belief = inference.belief
            inference.believe(self._learned_belief)
        self._was_learning = self.learning
        self.history.clear()
        self.supervisor.reset(measured.qpos)
        self.controller.go_idle()
        self.controller.start(ramp=False)
        self._metronome = Metronome(self._policy_rate, self.robot.dt)

    def follow(self, goal: Goal, time: float) -> None:
        self.policy.follow(goal, time)

    def command(self, time: float, measured: Measurement) -> Array:
        robot, controller = self.robot, self.controller
        if self._legs is not None:
            measured.qvel[:3] = self._legs(time, *measured)
        self.history.add_state(time, *measured)
        if self._metronome.due(time):
            controller.set_plan(self.plan())
            self.supervisor.infer(self.history)
            if self.learning and self.learns:
                self._supervise(time)
        q, dq = measured.qpos[robot.qpos_index], measured.qvel[robot.dof_index]
        command = controller.step(time, q, dq)
        assert command is not None
        self.history.add_command(command, controller.correction.force)
        if self.learning:
            self._segment.append((time, *measured, command))
            if len(self._segment) >= self._segment_ticks:
                self.end_segment()
        return command

    def plan(self) -> Plan:
        return self.supervisor.plan(self.history, trials=self.learning)

    def end_segment(self) -> None:
        rows, self._segment = self._segment, []
        if rows:
            self.learn(Recording(*(np.array(column) for column in zip(*rows, strict=True))))

    def learn(self, recording: Recording) -> None:
        gate = self.supervisor.gate
        if self.learner is not None:
            self.learner.add(recording)
            if self.learner.due(gate.candidate is not None):
                model = self.learner.propose(gate.incumbent)
                if model is not None:
                    self.use(model)

    def _supervise(self, time: float) -> None:
        gate, exploration = self.supervisor.gate, self._exploration
        reading = self.supervisor.review(self.history)
        if reading is not None and exploration.current is not None:
            if exploration.ends_episode(time, reading.deviation):
                self.end_segment()
        self.controller.exploration = exploration.update(
            time, gate.candidate is None, gate.incumbent
        )
