"""The `sim_policy` node: runs the policy in MuJoCo and publishes the states that should follow."""

import time
from dataclasses import asdict
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from std_msgs.msg import Float64, Float64MultiArray, String, UInt8MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.bags import messages
from sim2real_inverse.bags.cdr import Cursor
from sim2real_inverse.control.history import History
from sim2real_inverse.control.inverse_model import from_bytes
from sim2real_inverse.control.plan import METHODS
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.learning.supervisor import Supervisor
from sim2real_inverse.policy.computed_torque import ComputedTorque
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.trajectory import Waypoints
from sim2real_inverse.robot.recording import model_state
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.base_input import BaseInput
from sim2real_inverse.ros.node import SuiteNode, best_effort, latched

# A goal sent just after `start` may arrive before the news that the controller has started.
_GOAL_PATIENCE = 0.5
_SHOWN_VERDICTS = 16


class SimPolicy(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        robot, ros = self.robot, self.robot.config.ros
        method = self.setting("method", "inverse", "`direct` never uses a learned model.")
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        self._policy = load_policy(robot)
        self._supervisor = Supervisor(robot, self._policy)
        self._history = History(robot)
        self._base = BaseInput(self) if robot.floating else None
        self._goal: tuple[float, Waypoints] | None = None
        self._velocity = np.zeros(3)
        self._following = False
        self._status: wire.GateStatus | None = None

        self._desired = self.create_publisher(JointTrajectory, "desired_states", 1)
        self._efforts = self.create_publisher(JointTrajectory, "twin_efforts", 1)
        self._deviation = self.create_publisher(Float64, "deviation", 10)
        self._gate = self.create_publisher(String, "gate", latched())
        self._publish_status()
        self.listen(Float64MultiArray, "ticks", self._on_ticks, best_effort(2))
        if isinstance(self._policy, ComputedTorque):
            # The recorder reads a copy: were it a subscriber too, a goal could be sent to it alone.
            self._goal_copy = self.create_publisher(JointTrajectory, "goal", 10)
            self.listen(JointTrajectory, ros.trajectory, self._on_goal, 10)
        else:
            self.listen(Twist, ros.velocity_command, self._on_velocity, best_effort(1))
        if method == "inverse":
            self.listen(UInt8MultiArray, "model", self._on_model, latched(wire.MODEL_DEPTH), False)
        self.serve_trigger("rollback", self._rollback)

    def _on_ticks(self, raw: bytes) -> None:
        robot, history = self.robot, self._history
        ticks = wire.Ticks.decode(raw, robot.size)
        base = None if self._base is None else self._base.at(ticks.time)
        qpos, qvel = model_state(robot, ticks.q, ticks.dq, base)
        following = ticks.activity == wire.FOLLOWING
        if not (self._following and following.all()):
            history.clear()
            self._supervisor.reset(qpos[-1])
        self._following = bool(following[-1])
        for row in np.flatnonzero(following) if self._following else [len(following) - 1]:
            history.add_state(ticks.time[row], qpos[row], qvel[row])
            history.add_command(ticks.command[row], ticks.force[row])
        self._pass_on_goal(float(ticks.time[-1]))

        desired, efforts = wire.encode_plan(self._supervisor.plan(history, self._following), robot)
        if efforts is not None:
            self._efforts.publish(efforts)
        self._desired.publish(desired)
        reading = self._supervisor.review(history)
        if reading is not None:
            self._deviation.publish(Float64(data=reading.deviation))
        self._publish_status()

    def _on_goal(self, raw: bytes) -> None:
        path = messages.decode_path(raw)
        self._goal_copy.publish(raw)
        if path.positions is None and len(path.times):
            raise InputError("every point needs positions")
        positions = np.empty((0, 0)) if path.positions is None else path.positions
        knots = (positions, path.velocities, path.accelerations)
        self._goal = time.monotonic(), Waypoints(path.joints, path.stamp, path.times, *knots)

    def _on_velocity(self, raw: bytes) -> None:
        velocity = Cursor(raw).floats(6)[[0, 1, 5]]
        if not np.isfinite(velocity).all():
            raise InputError("the velocity is not finite")
        self._velocity = velocity

    def _pass_on_goal(self, now: float) -> None:
        if not isinstance(self._policy, ComputedTorque):
            self._policy.follow(self._velocity, now)
        elif self._goal is not None:
            received, goal = self._goal
            if self._following:
                self._goal = None
                try:
                    self._policy.follow(goal, now)
                except InputError as error:
                    self.get_logger().warning(f"ignored a goal: {error}")
            elif time.monotonic() - received > _GOAL_PATIENCE:
                self._goal = None
                self.warn("ignored a goal: call /sim2real/start first")

    def _on_model(self, message: Any) -> None:
        self._supervisor.gate.offer(from_bytes(message.data.tobytes(), self.robot))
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
        )
        if status != self._status:
            self._status = status
            self._gate.publish(String(data=status.encode()))
