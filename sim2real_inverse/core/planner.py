"""The planner: runs the policy in MuJoCo, under the model whose turn it is, and watches the robot.

The gate is here and not with the trainer, so that a bad model is dropped even when the trainer is
busy, dead or on another machine.
"""

from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.objects.tracking import object_tracking
from sim2real_inverse.control.plan import DIRECT, METHODS, Contact, Plan
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.control.safety.trips import TRIP
from sim2real_inverse.control.sensing.base_input import BaseInput
from sim2real_inverse.control.tick_log import SENDING, Activity, Ticks
from sim2real_inverse.control.tracking.correction import BLEND_TIME
from sim2real_inverse.core import topics
from sim2real_inverse.core.bus import Bus
from sim2real_inverse.core.cameras import Cameras
from sim2real_inverse.core.glimpses import Glimpses
from sim2real_inverse.core.inputs import Inputs, Observed
from sim2real_inverse.core.model_choice import ModelChoice
from sim2real_inverse.core.repertoire import Repertoire, Skill
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_MOST_BUSY_PERIODS = 3  # In a row, after which a slow policy's chores wait no longer.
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
        self.robot, self.base, self._bus = robot, base, bus
        self.repertoire, self.history = Repertoire(robot, bus, policy, goal_timeout), History(robot)
        self.models = ModelChoice(robot, bus, self.repertoire)
        self.gate = self.models.gate
        self._take_up(self.repertoire.active)
        self.ticks: Ticks | None = None
        """The newest batch."""
        self.plan: Plan | None = None
        """The newest."""
        self.error: InputError | None = None
        """Why the last batch got no plan."""
        self._state, self._glimpses = "", Glimpses(bus)
        self.inputs, self.objects = Inputs(robot.config.inputs), object_tracking(robot)
        self._cameras = Cameras(robot, bus, self.models.show)
        self._use, self._trip, self._base_time = _UNUSED, "", -np.inf
        self._version, self._direct_until = DIRECT, -np.inf
        self._drove_until: float | None = None
        self._objection: str | None = None
        self._contact: Contact | None = None
        self._news: dict[str, str] = {}
        self._arrived: deque[InverseModel] = deque()
        self._busy_periods, self._predicts = 0, robot.config.inverse_model.prediction
        self._send_states = bus.publisher(topics.DESIRED_STATES)
        self._send_efforts = bus.publisher(topics.TWIN_EFFORTS)
        self._send_contact = bus.publisher(topics.CONTACT)
        self._send_base = bus.publisher(topics.BASE_STATES)
        self._send_deviation = bus.publisher(topics.DEVIATION)
        self._send_objection = bus.publisher(topics.OBJECTION)
        self._send_objects = bus.publisher(topics.OBJECTS) if robot.config.tracked_objects else None
        bus.subscribe(topics.STATE, self._on_state)
        if method == "inverse":
            bus.subscribe(topics.MODEL, self._on_model)
            for camera in self.models.translators.gates:
                bus.subscribe(
                    topics.translators(camera), partial(self.models.translators.offer, camera)
                )

    @property
    def news(self) -> list[str]:
        """What the operator should know of the robot and its surroundings now."""
        return list(filter(None, self._news.values()))

    def update(self, rows: Array) -> None:
        """Plans from the last of these ticks. What can wait comes after the plan has gone out."""
        ticks = Ticks.checked(rows)
        if not (ticks := ticks[ticks.activity != Activity.BLIND]):
            return
        self.ticks = ticks
        now, offset = float(ticks.time[-1]), float(ticks.clock_offset[-1])
        try:
            self.history.mend_for(self.models.sensors)
            base, motion = self.base.at(ticks, self.history.sensors)
            self._choose_policy(ticks, motion.qpos[-1])
            self._remember(ticks, motion)
            self.goals.pass_on(now, offset, ticks.q[-1], self._use != _UNUSED)
            inputs, missing = self.inputs.at(now)
            pictures, blind = self._cameras.at(now, ticks.q[-1])
            if missing or blind:
                raise InputError(missing or blind)
            self.policy.observe(inputs | pictures)
            self.objects.update(self.history.recent, offset)
            plan, self.error = self.make_plan(), None
        except InputError as error:
            self.error = error
            self._object(str(error))
            return
        if self.contact.contact or self._contact:
            self._contact = self.contact.contact
            self._send_contact(self._contact)
        if plan.twin_effort is not None:
            self._send_efforts((plan.stamp, plan.twin_effort))
        self._send_states(plan)
        self.plan = plan
        if base is not None and (is_new := ticks.time != self._base_time).any():
            self._base_time = now
            self._send_base(np.column_stack([ticks.time, base])[is_new])
        if self._send_objects is not None:
            self._send_objects((now, self.objects.states, self.objects.touch.is_touching))
        self._object(self.watch(ticks, motion.qpos[-1]))
        self.models.share_status()
        self._announce()
        self._glimpses.update(
            self._skill, ticks, motion.qpos[-1], plan, self.models.withheld, self.news
        )

    def observe(self, observed: Observed) -> None:
        """A value of an input, a sighting of an object, or a picture at the policy's size."""
        if observed.name in self.robot.config.cameras:
            self._cameras.add(observed)
        elif observed.name in self.robot.config.objects:
            self.objects.add(*observed)
        else:
            self.inputs.add(observed)

    def follow(self, goal: Trajectory) -> float:
        """At once, or raises why not. Returns the time from which its points count."""
        if (ticks := self.ticks) is None or self._use == _UNUSED:
            raise InputError("call start first")
        return self.goals.take_up(
            self.goals.bounds.within(goal, self._bus.warn),
            float(ticks.time[-1]),
            float(ticks.clock_offset[-1]),
            ticks.q[-1],
        )

    def reset(self) -> None:
        """The robot has been placed somewhere else, and has no goal."""
        if self._use == _DRIVING:
            self.repertoire.fall_back()
        self._use = _UNUSED
        self.goals.offer(None)
        self.inputs.reset()
        self.objects.reset()
        self._cameras.reset()
        self.base.reset()
        self._skill.authority.reset()
        self._object("")

    def offer(self, model: InverseModel) -> None:
        """Puts a model on probation, or in use if it is trusted."""
        self.models.offer(model)

    def begin(self, qpos: Array) -> None:
        """The controller has taken up the policy, or left it, at this pose."""
        self._offer_arrived()
        self.history.clear()
        self._skill.begin(qpos)
        self.gate.interrupt()

    def make_plan(self) -> Plan:
        """From the newest state in `history`."""
        recent, is_driving = self.history.recent, self._use == _DRIVING
        model, touch = self.models.at(recent, is_driving), self.objects.touch
        self.policy.see(self.objects.view(model is not None and self._predicts))
        self._look_ahead.carry(touch.weight)
        self._probe.carry(touch.weight)
        if is_driving:
            self.contact.update(recent, model, touch)
        memory = self.policy.memory
        plan = self._look_ahead.plan(self.history, model, self.contact.freedom)
        self._probe.note(plan, memory, self._look_ahead.last_own_command)
        self._version = plan.version
        return replace(plan, policy=self._skill.name)

    def watch(self, ticks: Ticks, qpos: Array) -> str:
        """What is wrong, if anything. A trip stands until the controller has left the policy."""
        now = float(ticks.time[-1])
        reading = self._probe.read(self.history, as_direct=self.gate.lacks_baseline)
        self._glimpses.reading = reading if self._use != _UNUSED else None
        if ticks.activity[-1] not in SENDING:
            return self.trips.at_rest(ticks, qpos) or self.base.contradiction(now, False)
        trip = fall = self.trips.tilted(qpos)
        if self._use == _DRIVING:
            self._drove_until = now
            trip = trip or self.trips.shaking(ticks.time, ticks.dq)
            trip = trip or self.trips.pressed(self.contact.force) or self.trips.unread(reading)
            if reading is not None:
                self._send_deviation(reading.deviation)
                trip = trip or self.trips.strayed(reading) or self.trips.ringing(reading)
                held, handling = self.contact.is_held, self.contact.is_handling
                self.gate.observe(replace(reading, is_held=held, is_handling=handling))
            if self._version == DIRECT:
                self._direct_until = now
            # A model is not to blame for the ringing that it took over.
            elif shakes := self.trips.begins_to_shake(now, self._direct_until + BLEND_TIME):
                self.gate.drop(shakes, now)
                # It gets the whole time to settle without that model.
                self.trips.reset()
            if trip and not self._trip:
                self.gate.trip(trip, now, self.models.is_trying, bool(fall))
                for gate in self.models.translators.gates.values():
                    gate.trip(trip)
            self._do_a_chore(has_read=reading is not None)
        self._trip = self._trip or trip
        return TRIP + self._trip if self._trip else self.base.contradiction(now, True)

    def _take_up(self, skill: Skill) -> None:
        self._skill, self.policy, self.goals = skill, skill.policy, skill.goals
        self.contact, self.trips = skill.contact, skill.trips
        self._look_ahead, self._probe = skill.look_ahead, skill.probe

    def _choose_policy(self, ticks: Ticks, qpos: Array) -> None:
        is_driving, repertoire = ticks.activity[-1] == Activity.FOLLOWING, self.repertoire
        if self._use == _DRIVING and not is_driving:
            repertoire.fall_back()
        is_resting = is_driving and self._state == State.STANDING.value
        if repertoire.update(float(ticks.time[-1]), ticks.q[-1], is_driving, is_resting):
            self._take_up(repertoire.active)
            self.models.change_policy()
            self.begin(qpos)
        self.goals.is_ramping = self._state in (State.RAMP.value, State.STANDING.value)

    def _do_a_chore(self, has_read: bool) -> None:
        """A reading, a check of the models and a new model's twin take a period each. Together
        they would make a humanoid's next plan late."""
        is_overdue = self._busy_periods >= _MOST_BUSY_PERIODS
        has_checked = (is_overdue or not has_read) and self._check_models()
        self._busy_periods = self._busy_periods + 1 if has_read or has_checked else 0
        if self._arrived and (is_overdue or not self._busy_periods):
            self._look_ahead.prepare(self._arrived[0])
            self.offer(self._arrived.popleft())

    def _on_model(self, file: bytes) -> None:
        self._arrived.append(topics.received_model(file, self.robot))
        if self._use != _DRIVING or len(self._arrived) > topics.MODEL.depth:
            self._offer_arrived()

    def _offer_arrived(self) -> None:
        while self._arrived:
            self.offer(self._arrived.popleft())

    def _check_models(self) -> bool:
        has_checked = self.models.check(self.history)
        for model in (self.gate.candidate, self.gate.incumbent):
            if model is not None and model.prior is not None:
                self._look_ahead.prepare(self.models.as_inferred(model))
        return has_checked

    def _remember(self, ticks: Ticks, motion: Recording) -> None:
        uses = _USES[ticks.activity.astype(int)]
        if self._use == _UNUSED or (uses != self._use).any():
            self.begin(motion.qpos[-1])
            self._trip = ""
        commands = self._under_own_gains(ticks, motion)
        self._use, weight = int(uses[-1]), self.objects.touch.weight
        for row in (
            [len(uses) - 1] if self._use == _UNUSED else np.flatnonzero(uses == self._use).tolist()
        ):
            footing = None if motion.footing is None else motion.footing[row]
            self.history.add_state(ticks.time[row], motion.qpos[row], motion.qvel[row], footing)
            self.history.add_command(commands[row], ticks.force[row] + weight)

    def _under_own_gains(self, ticks: Ticks, motion: Recording) -> Array:
        """Commands that went with other gains, as the ones that would have given their torque."""
        robot, drives = self.robot, self._skill.robot.drives
        if (ticks.kp == drives.kp).all() and (ticks.kd == drives.kd).all():
            return motion.command
        state = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
        torque = drives.with_gains(Gains(ticks.kp, ticks.kd)).torque_of(motion.command, *state)
        return drives.command_for(torque, *state)

    def _on_state(self, state: str) -> None:
        self._offer_arrived()
        self._state = state
        if state == State.FAULT.value and self._drove_until is not None:
            self.gate.fault(self._drove_until, self.models.is_trying)
            self.models.share_status()
        if state in (State.FAULT.value, State.IDLE.value):
            self._drove_until = None

    def _announce(self) -> None:
        contact, withheld = self.contact, self.models.withheld
        news = {
            "contact": "in contact; yielding as the simulator would" * contact.is_touching,
            "blocked": f"{', '.join(contact.blocked)}: blocked; catching up slowly once free"
            * bool(contact.blocked),
            "load": f"the load has changed by {contact.load_change:+.1f} kg"
            * bool(contact.load_change),
            "authority": withheld and f"{withheld}; using the policy's own commands",
            "unchecked": self.trips.unchecked,
            "approval": self.models.request,
            "translators": self.models.translators.news,
        }
        for key, text in news.items():
            if text and text != self._news.get(key):
                self._bus.warn(text)
        self._news = news

    def _object(self, objection: str) -> None:
        if objection != self._objection:
            self._objection = objection
            self._send_objection(objection)
