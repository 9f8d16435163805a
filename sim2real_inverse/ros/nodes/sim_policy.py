"""The `sim_policy` node: runs the policy in MuJoCo and publishes the states that should follow."""

import secrets
from dataclasses import asdict

import numpy as np
from std_msgs.msg import Float64, Float64MultiArray, String, UInt8MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.plan import METHODS
from sim2real_inverse.control.safety.gravity_checks import EffortCheck
from sim2real_inverse.control.safety.trips import Trips
from sim2real_inverse.control.tick_log import SENDING, Activity, Ticks
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.learning.supervisor import Supervisor
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.recording import model_state
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.io.base_input import BaseInput
from sim2real_inverse.ros.io.goal_input import goal_input
from sim2real_inverse.ros.nodes.node import SuiteNode, best_effort, latched

_SHOWN_VERDICTS = 16
_UNUSED, _DRIVING, _IN_SHADOW = range(3)


class SimPolicy(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        robot = self.robot
        method = self.setting("method", "inverse", "`direct` never uses a learned model.")
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        policy = load_policy(robot)
        self._supervisor = Supervisor(robot, policy)
        self._history = History(robot)
        self._trips, self._check_efforts = Trips(robot), EffortCheck(robot)
        self._base = BaseInput(self) if robot.floating else None
        self._goals = goal_input(self, policy)
        self._use = _UNUSED
        self._trip = ""
        self._objection: str | None = None
        self._status: wire.GateStatus | None = None
        self._instance = secrets.token_hex(8)

        self._desired = self.create_publisher(JointTrajectory, "desired_states", 1)
        self._efforts = self.create_publisher(JointTrajectory, "twin_efforts", 1)
        self._deviation = self.create_publisher(Float64, "deviation", 10)
        self._base_states = self.create_publisher(
            Float64MultiArray, "base_states", wire.TICKS_DEPTH
        )
        self._objections = self.create_publisher(String, "objection", latched())
        self._gate = self.create_publisher(String, "gate", latched())
        self._publish_status()
        self.listen(Float64MultiArray, "ticks", self._on_ticks, best_effort(2))
        if method == "inverse":
            self.listen(UInt8MultiArray, "model", self._on_model, latched(wire.MODEL_DEPTH))
        self.serve_trigger("rollback", self._rollback)

    def _on_ticks(self, raw: bytes) -> None:
        ticks = wire.decode_ticks(raw, self.robot)
        if not (ticks := ticks[ticks.activity != Activity.BLIND]):
            return
        now, offset = float(ticks.time[-1]), float(ticks.clock_offset[-1])
        try:
            base, qpos, qvel = self._measure(ticks)
            self._remember(ticks, qpos, qvel)
            self._goals.pass_on(now, offset, self._use != _UNUSED)
            plan = self._supervisor.plan(self._history, trials=self._use == _DRIVING)
        except InputError as error:
            self._object(str(error))
            return
        desired, efforts = wire.encode_plan(plan, self.robot)
        if efforts is not None:
            self._efforts.publish(efforts)
        self._desired.publish(desired)

        if base is not None:
            self._base_states.publish(wire.encode_base(ticks.time, base))
        if ticks.activity[-1] in SENDING:
            self._object(self._watch(ticks, qpos[-1]))
        else:
            self._object(self._check_at_rest(ticks, qpos[-1]))
        self._publish_status()
        if self._use == _DRIVING:
            self._supervisor.infer(self._history)

    def _measure(self, ticks: Ticks) -> tuple[Array | None, Array, Array]:
        if self._base is not None:
            return self._base.at(ticks)
        return None, *model_state(self.robot, ticks.q, ticks.dq, None)

    def _remember(self, ticks: Ticks, qpos: Array, qvel: Array) -> None:
        in_shadow = np.isin(ticks.activity, (Activity.SHADOWING, Activity.OBSERVING))
        uses = _DRIVING * (ticks.activity == Activity.FOLLOWING) + _IN_SHADOW * in_shadow
        if self._use == _UNUSED or (uses != self._use).any():
            self._history.clear()
            self._supervisor.reset(qpos[-1])
            self._trips.reset()
            self._trip = ""
        self._use = int(uses[-1])
        for row in [len(uses) - 1] if self._use == _UNUSED else np.flatnonzero(uses == self._use):
            self._history.add_state(ticks.time[row], qpos[row], qvel[row])
            self._history.add_command(ticks.command[row], ticks.force[row])

    def _watch(self, ticks: Ticks, qpos: Array) -> str:
        """A trip stands until the controller has left the policy."""
        trip = self._trips.tilted(qpos)
        if self._use == _DRIVING:
            trip = trip or self._trips.shaking(ticks.time, ticks.dq)
            if (reading := self._supervisor.review(self._history)) is not None:
                self._deviation.publish(Float64(data=reading.deviation))
                trip = trip or self._trips.strayed(reading)
            if trip:
                self._supervisor.gate.veto(trip, float(ticks.time[-1]))
        self._trip = self._trip or trip
        if self._trip:
            return wire.TRIP + self._trip
        return "" if self._base is None else self._base.contradiction(float(ticks.time[-1]))

    def _check_at_rest(self, ticks: Ticks, qpos: Array) -> str:
        if self._use == _IN_SHADOW:
            self._supervisor.review(self._history)
        if tilted := self._trips.tilted(qpos):
            return (
                f"gravity points the wrong way: {tilted}; is it upright, and the IMU's frame too?"
            )
        if self._base is not None:
            return self._base.contradiction(float(ticks.time[-1]))
        if not self.robot.config.safety.check_gravity:
            return ""
        return self._check_efforts(ticks.q[-1], ticks.dq[-1], ticks.effort[-1])

    def _object(self, objection: str) -> None:
        """The controller refuses to start, or faults, for as long as this is not empty."""
        if objection != self._objection:
            self._objection = objection
            self._objections.publish(String(data=objection))

    def _on_model(self, raw: bytes) -> None:
        self._supervisor.gate.offer(wire.decode_model(raw, self.robot))
        self._publish_status()

    def _rollback(self) -> str:
        verdict = self._supervisor.gate.rollback()
        self._publish_status()
        if verdict is None:
            return "no model is in use"
        incumbent = self._supervisor.gate.incumbent
        now = "the policy's own commands" if incumbent is None else f"model {incumbent.version}"
        return f"dropped model {verdict.version}; now using {now}"

    def _publish_status(self) -> None:
        gate = self._supervisor.gate
        status = wire.GateStatus(
            [model.version for model in gate.accepted],
            None if gate.candidate is None else gate.candidate.version,
            [asdict(verdict) for verdict in gate.verdicts[-_SHOWN_VERDICTS:]],
            self._instance,
        )
        if status != self._status:
            self._status = status
            self._gate.publish(String(data=status.encode()))
