"""What the other parts send to the controller: plans, exploration and models."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.exploration import Schedule
from sim2real_inverse.control.plan import DIRECT, Contact, Plan
from sim2real_inverse.control.safety.state_machine import StateMachine
from sim2real_inverse.control.tracking.feedforward import Feedforward
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus, Topic
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot

INPUTS: Sequence[tuple[Topic[Any], int]] = (
    (topics.DESIRED_STATES, 1),
    (topics.TWIN_EFFORTS, 1),
    (topics.CONTACT, 0),
    (topics.EXPLORATION, 0),
    (topics.MODEL, 0),
    (topics.GATE, 0),
)
"""Each topic, and how many of its newest messages count, or 0 for all."""


class PlanInput:
    def __init__(self, robot: Robot, bus: Bus, machine: StateMachine, may_wait: bool) -> None:
        """Checking a model and building its twin take several ticks. Unless the controller
        `may_wait`, a thread does that."""
        self._robot, self._bus, self._machine = robot, bus, machine
        self._desired: Plan | None = None
        self._efforts: tuple[float, Array] = (math.nan, np.empty(0))
        self._last_plan = -math.inf
        self.gate = GateStatus()
        self.count = 0
        """Of plans so far."""
        self._loader = None if may_wait else ThreadPoolExecutor(1)
        self._loading: list[Future[list[Feedforward]]] = []
        handlers: list[Callable[[Any], None]] = [
            self._on_desired,
            self._on_efforts,
            self._on_contact,
            self._on_exploration,
            self._on_model,
            self._on_gate,
        ]
        for (topic, newest), handler in zip(INPUTS, handlers, strict=True):
            bus.subscribe(topic, handler, newest)

    @property
    def is_recent(self) -> bool:
        """Whether a plan has come within `safety.timeout`."""
        return self._bus.now() - self._last_plan <= self._robot.config.safety.timeout

    def adopt_models(self) -> None:
        """Call between ticks."""
        while self._loading and self._loading[0].done():
            try:
                self._add(self._loading.pop(0).result())
            except InputError as error:
                self._bus.warn(f"refused a model: {error}")

    def _on_desired(self, plan: Plan) -> None:
        self._desired = plan
        self._adopt_plan()

    def _on_efforts(self, efforts: tuple[float, Array]) -> None:
        self._efforts = efforts
        self._adopt_plan()

    def _adopt_plan(self) -> None:
        """A plan under a model is whole once the efforts with its stamp have come too."""
        if (plan := self._desired) is None:
            return
        if plan.version != DIRECT:
            stamp, efforts = self._efforts
            if (stamp, len(efforts)) != (plan.stamp, len(plan.command)):
                return
            plan = replace(plan, twin_effort=efforts)
        if self._loading:
            self.adopt_models()
        self._machine.set_plan(plan)
        self._desired, self._last_plan, self.count = None, self._bus.now(), self.count + 1

    def _on_contact(self, contact: Contact | None) -> None:
        self._machine.correction.contact = contact

    def _on_exploration(self, schedule: Schedule | None) -> None:
        self._machine.exploration = schedule

    def _on_model(self, file: bytes) -> None:
        def build() -> list[Feedforward]:
            model = topics.received_model(file, self._robot)
            return [Feedforward(own, model, name) for name, own in self._machine.robots.items()]

        if self._loader is None:
            self._add(build())
        elif len(self._loading) > 2 * topics.MODEL.depth:
            raise InputError("models are arriving faster than they can be checked")
        else:
            self._loading.append(self._loader.submit(build))

    def _add(self, feedforwards: list[Feedforward]) -> None:
        for feedforward in feedforwards:
            self._machine.correction.add(feedforward)

    def _on_gate(self, status: GateStatus) -> None:
        self.gate = status
        self._machine.correction.keep_only({*status.accepted, status.candidate or DIRECT})
