"""The planner: runs the policy in MuJoCo, under the model whose turn it is, and watches the robot.

The gate is here and not with the trainer, so that a bad model is dropped even when the trainer is
busy, dead or on another machine.
"""

import secrets
from dataclasses import replace

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import METHODS, Plan
from sim2real_inverse.control.planning.look_ahead import LookAhead
from sim2real_inverse.control.planning.probe import Probe
from sim2real_inverse.control.safety.trips import TRIP, Trips
from sim2real_inverse.control.sensing.base_input import BaseInput
from sim2real_inverse.control.tick_log import SENDING, Activity, Ticks
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.goal_input import GoalInput, SteadyGoalInput
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.learning.inference import Inference
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import Robot

_SHOWN_VERDICTS = 16  # Enough for a trainer that has missed a minute.
_UNUSED, _DRIVING, _IN_SHADOW = range(3)
_USES = np.full(len(Activity), _UNUSED)
_USES[Activity.FOLLOWING] = _DRIVING
_USES[[Activity.SHADOWING, Activity.OBSERVING]] = _IN_SHADOW


class Planner:
    """Answers each batch of the controller's ticks with a plan."""

    def __init__(
        self,
        robot: Robot,
        bus: Bus,
        base: BaseInput,
        method: str = "inverse",
        policy: Policy | None = None,
        goal_timeout: float | None = None,
    ) -> None:
        """`policy` and `goal_timeout` default to the robot file's."""
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        self.robot, self.base = robot, base
        self._policy = policy = policy or load_policy(robot)
        self._look_ahead, self._probe = LookAhead(robot, policy), Probe(robot, policy)
        self._trips = Trips(robot)
        self.history, self.gate = History(robot), Gate()
        self.inference: Inference | None = None
        self.tries_models = True
        """While this is off, a candidate waits."""
        self.error: InputError | None = None
        """Why the last batch got no plan."""
        kind, timeout = (
            goal_kind(robot.config),
            goal_timeout or robot.config.safety.velocity_timeout,
        )
        self.goals = (
            SteadyGoalInput(policy, kind, bus, timeout)
            if kind.lapses
            else GoalInput(policy, kind, bus)
        )
        self._use, self._trip, self._base_time = _UNUSED, "", -np.inf
        self._objection: str | None = None
        self._status = GateStatus(instance=secrets.token_hex(8))
        self._send_states = bus.publisher(topics.DESIRED_STATES)
        self._send_efforts = bus.publisher(topics.TWIN_EFFORTS)
        self._send_base = bus.publisher(topics.BASE_STATES)
        self._send_deviation = bus.publisher(topics.DEVIATION)
        self._send_objection = bus.publisher(topics.OBJECTION)
        self._send_status = bus.publisher(topics.GATE)
        self._send_status(self._status)
        if method == "inverse":
            bus.subscribe(topics.MODEL, lambda file: self.offer(topics.received_model(file, robot)))

    def update(self, rows: Array) -> None:
        """Plans from the last of these ticks. What can wait comes after the plan has gone out."""
        ticks = Ticks.checked(rows)
        if not (ticks := ticks[ticks.activity != Activity.BLIND]):
            return
        now, offset = float(ticks.time[-1]), float(ticks.clock_offset[-1])
        try:
            base, qpos, qvel = self.base.at(ticks)
            self._remember(ticks, qpos, qvel)
            self.goals.pass_on(now, offset, self._use != _UNUSED)
            plan, self.error = self.make_plan(), None
        except InputError as error:
            self.error = error
            self._object(str(error))
            return
        if plan.twin_effort is not None:
            self._send_efforts((plan.stamp, plan.twin_effort))
        self._send_states(plan)
        if base is not None and (is_new := ticks.time != self._base_time).any():
            self._base_time = now
            self._send_base(np.column_stack([ticks.time, base])[is_new])
        self._object(self.watch(ticks, qpos[-1]))
        self._share_status()
        if self._use == _DRIVING:
            self._infer()

    def reset(self) -> None:
        """The robot has been placed somewhere else, and has no goal."""
        self._use = _UNUSED
        self.goals.offer(None)
        self.base.reset()
        self._object("")

    def offer(self, model: InverseModel) -> None:
        """Puts a model on probation, or in use if it is trusted."""
        self.gate.offer(model)
        self._share_status()

    def rollback(self) -> str:
        """Drops the candidate, or else the model in use, and says what is left."""
        verdict, incumbent = self.gate.rollback(), self.gate.incumbent
        self._share_status()
        if verdict is None:
            return "no model is in use"
        now = "the policy's own commands" if incumbent is None else f"model {incumbent.version}"
        return f"dropped model {verdict.version}; now using {now}"

    def begin(self, qpos: Array) -> None:
        """The controller has taken up the policy, or left it, at this pose."""
        self.history.clear()
        self._look_ahead.reset(qpos)
        self._probe.reset()
        self.gate.interrupt()
        self._trips.reset()
        self._trip = ""

    def make_plan(self) -> Plan:
        """From the newest state in `history`."""
        trials = self.tries_models and self._use == _DRIVING
        model = self.gate.model_at(float(self.history.recent.time[-1]), trials)
        memory = self._policy.memory
        plan = self._look_ahead.plan(self.history, self._as_inferred(model))
        self._probe.note(plan, memory)
        return plan

    def watch(self, ticks: Ticks, qpos: Array) -> str:
        """What is wrong, if anything. A trip stands until the controller has left the policy."""
        now, reading = float(ticks.time[-1]), self._probe.read(self.history)
        if reading is not None:
            self.gate.observe(reading)
        if ticks.activity[-1] not in SENDING:
            return self._trips.at_rest(ticks, qpos) or self.base.contradiction(now)
        trip = self._trips.tilted(qpos)
        if self._use == _DRIVING:
            trip = trip or self._trips.shaking(ticks.time, ticks.dq)
            if reading is not None:
                self._send_deviation(reading.deviation)
                trip = trip or self._trips.strayed(reading)
            if trip and self.tries_models:
                self.gate.veto(trip, now)
        self._trip = self._trip or trip
        return TRIP + self._trip if self._trip else self.base.contradiction(now)

    def _remember(self, ticks: Ticks, qpos: Array, qvel: Array) -> None:
        uses = _USES[ticks.activity.astype(int)]
        if self._use == _UNUSED or (uses != self._use).any():
            self.begin(qpos[-1])
        self._use = int(uses[-1])
        for row in [len(uses) - 1] if self._use == _UNUSED else np.flatnonzero(uses == self._use):
            self.history.add_state(ticks.time[row], qpos[row], qvel[row])
            self.history.add_command(ticks.command[row], ticks.force[row])

    def _infer(self) -> None:
        """Lets a prior watch the robot, while the history's commands are the ones that it got."""
        models = (self.gate.candidate, self.gate.incumbent)
        model = next((m for m in models if m is not None and m.prior is not None), None)
        if model is None:
            return
        if self.inference is None or self.inference.version != model.version:
            self.inference = Inference(self.robot, model)
        self.inference.update(self.history)
        if inferred := self._as_inferred(model):
            self._look_ahead.prepare(inferred)

    def _as_inferred(self, model: InverseModel | None) -> InverseModel | None:
        if model is None or self.inference is None or self.inference.version != model.version:
            return model
        return replace(model, twin=self.inference.belief.twin or model.twin)

    def _object(self, objection: str) -> None:
        if objection != self._objection:
            self._objection = objection
            self._send_objection(objection)

    def _share_status(self) -> None:
        gate = self.gate
        status = GateStatus(
            [model.version for model in gate.accepted],
            None if gate.candidate is None else gate.candidate.version,
            gate.verdicts[-_SHOWN_VERDICTS:],
            self._status.instance,
        )
        if status != self._status:
            self._status = status
            self._send_status(status)
