"""A session in lockstep, as the benchmarks put one together."""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.control.sensing.base_input import BaseInput
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.session.backends import InLine
from sim2real_inverse.session.buses import LocalBus
from sim2real_inverse.session.readings import base_sample, joint_state
from sim2real_inverse.session.session import Session
from sim2real_inverse.session.wiring import step_input
from sim2real_inverse.simulation.stand_in.sensors import Measurement

_QUIET = logging.Logger("stand-in", logging.CRITICAL)


class StandInSession(Session):
    """It sees measurements and goals, and nothing of the plant. With no model it is `direct`."""

    stride = 1.0

    def __init__(
        self,
        robot: Robot,
        trainer: type[Trainer] | None = None,
        seed: int = 0,
        planner: Callable[..., Planner] = Planner,
        policy: Policy | None = None,
        base: BaseInput | None = None,
        folder: RunFolder | None = None,
    ) -> None:
        """It explores and learns only with a `trainer`, and keeps its bags only in a `folder`."""
        robot = robot.with_config(learning=robot.config.without_approval().learning)
        bus, closing = LocalBus(robot, _QUIET), ExitStack()
        self.planner = planner(robot, bus, base or step_input(robot), "inverse", policy, math.inf)
        self.planner.inputs.are_optional = True
        self._parts = InLine(self.planner, bus)
        if trainer is not None:
            self._parts.add_learners(folder, "inverse", seed, trainer)
        closing.callback(self._parts.close)
        self._connect(robot, self._parts, closing, None, trainer is not None, None)
        self.machine, self.learns = self._controller.machine, self._learns
        self._frame, self._mount = robot.base.frame(), imu_mount(robot)
        self._has_learned, self.learning = True, False

    @property
    def has_failed(self) -> bool:
        """Whether it is in a fault. A policy that raised an error raises it here."""
        if self.planner.error is not None:
            raise self.planner.error
        return self.machine.state is State.FAULT

    def use(self, model: InverseModel) -> None:
        """With no probation, so that it is this model that gets scored."""
        if self._parts.trainer is not None:
            self._parts.trainer.admit(replace(model, gap=None), "given")
        else:
            self.machine.correction.add(Feedforward(self._robot, model))
            self.planner.offer(replace(model, trusted=True))

    def use_translators(self, translators: list[Translator]) -> None:
        """Likewise."""
        for translator in translators:
            self.planner.models.translators.gates[translator.camera].incumbent = translator

    @property
    def translators(self) -> dict[str, int | None]:
        """For each camera, the version that is in use."""
        return {name: own.incumbent for name, own in self.planner.models.translators.status.items()}

    def follow(self, goal: Any) -> None:
        """As `set_goal`, for a task's goal of any kind."""
        self._goal = goal

    def answer(self, time: float, measured: Measurement) -> Array:
        """As `step`."""
        robot, (qpos, qvel, felt) = self._robot, measured
        joints = joint_state(robot, qpos[robot.qpos_index], qvel[robot.dof_index], None)
        linear, imu = self._frame.measure(qpos, qvel)[0], self._mount.reading(qpos, qvel, felt)
        command = self._tick(time, joints, base_sample(robot, *imu, linear))
        assert command is not None
        return command


class NoTraining(Trainer):
    """For a session that explores, and learns in some way of its own or not at all."""

    def fit(self) -> None:
        pass
