"""The `inverse_dynamics` node: joint states and desired states in, joint commands out."""

import time
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String, UInt8MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.arrays import Array
from sim2real_inverse.bags import messages
from sim2real_inverse.bags.commands import CommandFormat
from sim2real_inverse.control.controller import Controller, State
from sim2real_inverse.control.inverse_model import from_bytes
from sim2real_inverse.control.joint_input import JointInput
from sim2real_inverse.control.plan import DIRECT, Metronome
from sim2real_inverse.errors import InputError
from sim2real_inverse.ros import wire
from sim2real_inverse.ros.driver_stop import DriverStop
from sim2real_inverse.ros.node import SuiteNode, best_effort, latched

# After a stall every waiting state is answered, so the learner sees an unbroken history.
_STATE_DEPTH = 10


class InverseDynamics(SuiteNode):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        robot = self.robot
        self._simulated = self.setting("simulated", False, "The robot is the suite's own bridge.")
        self._timeout = robot.config.safety.timeout
        self._driver = DriverStop(self, self._simulated)
        self._controller = Controller(robot)
        self._read = messages.JointStateReader(robot.joints)
        self._input = JointInput(robot)
        self._format = CommandFormat(robot.config)
        self._batches = Metronome(robot.config.required_policy.rate, robot.dt)
        self._rows: list[Array] = []
        self._nothing = np.zeros(robot.size)
        self._desired: messages.JointPath | None = None
        self._efforts: messages.JointPath | None = None
        self._version, self._sent = DIRECT, 0
        self._last_state = self._last_plan = -np.inf
        self._reported = time.monotonic()

        command_type = wire.COMMAND_TYPES[self._format.type]
        self._commands = self.create_publisher(command_type, self._format.topic, 1)
        self._ticks = self.create_publisher(Float64MultiArray, "ticks", 100)
        self._state = self.create_publisher(String, "state", latched())
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._announced = State.IDLE
        self._state.publish(String(data=State.IDLE.value))

        self._states_topic = robot.config.ros.joint_states
        self.listen(JointState, self._states_topic, self._on_state, best_effort(_STATE_DEPTH))
        self.listen(JointTrajectory, "desired_states", self._on_desired, best_effort(1))
        self.listen(JointTrajectory, "twin_efforts", self._on_efforts, best_effort(1))
        self.listen(JointTrajectory, "exploration", self._on_exploration, 2)
        self.listen(UInt8MultiArray, "model", self._on_model, latched(wire.MODEL_DEPTH), raw=False)
        self.listen(String, "gate", self._on_gate, latched())
        self.serve_trigger("start", self._start)
        self.serve_trigger("stop", self._stop)
        self.serve_trigger("estop", self._estop)
        self.serve_trigger("clear_fault", self._clear_fault)
        self.create_timer(0.1, self._watch)
        self.create_timer(1.0, self._report)

    def _on_state(self, raw: bytes) -> None:
        sample, joints, controller = self._read(raw), self._input, self._controller
        now = sample.stamp or time.time()
        if not joints.update(now, sample.position, sample.velocity):
            return
        command = controller.step(now, joints.q, joints.dq)
        activity = wire.SILENT
        if command is not None:
            self._commands.publish(self._format.encode(now, command))
            self._sent += 1
            activity = wire.FOLLOWING if controller.follows_policy else wire.HOLDING
        self._last_state = time.monotonic()
        sent = self._nothing if command is None else command
        force = controller.correction.force
        self._rows.append(np.concatenate([(now, activity), joints.q, joints.dq, sent, force]))
        if self._batches.due(now):
            self._publish_ticks()
        self._announce()

    def _publish_ticks(self) -> None:
        if self._rows:
            self._ticks.publish(messages.encode_float_array(np.nan_to_num(self._rows)))
            self._rows = []

    def _on_desired(self, raw: bytes) -> None:
        self._desired = messages.decode_path(raw)
        self._adopt_plan()

    def _on_efforts(self, raw: bytes) -> None:
        self._efforts = messages.decode_path(raw)
        self._adopt_plan()

    def _adopt_plan(self) -> None:
        desired, self._desired = self._desired, None
        plan = None if desired is None else wire.decode_plan(desired, self._efforts, self.robot)
        if plan is None:
            self._desired = desired
        else:
            self._controller.set_plan(plan)
            self._last_plan, self._version = time.monotonic(), plan.version

    def _on_exploration(self, raw: bytes) -> None:
        self._controller.exploration = wire.decode_schedule(raw, self.robot)

    def _on_model(self, message: Any) -> None:
        self._controller.correction.add_model(from_bytes(message.data.tobytes(), self.robot))

    def _on_gate(self, raw: bytes) -> None:
        status = wire.GateStatus.decode(raw)
        self._controller.correction.keep_only({*status.accepted, status.candidate or DIRECT})

    def _start(self) -> str:
        if self._controller.state is State.IDLE:
            self._driver.check()
            if problem := self._input_problem():
                raise InputError(problem)
            if time.monotonic() - self._last_plan > self._timeout:
                raise InputError("no desired states yet: is sim_policy running, with its inputs?")
        self._controller.start()
        return self._announce()

    def _stop(self) -> str:
        self._controller.stop()
        return self._announce()

    def _estop(self) -> str:
        self._controller.fault("estop was called")
        return self._announce()

    def _clear_fault(self) -> str:
        if self._controller.state is State.FAULT:
            self._controller.go_idle()
        return self._announce()

    def _input_problem(self) -> str:
        topic = self._states_topic
        if self._read.names and self._input.missing:
            listed = ", ".join(self._read.names)
            return f"{topic} gives no position for {self._input.missing[0]}; it names: {listed}"
        if time.monotonic() - self._last_state > self._timeout:
            return f"no joint states on {topic}"
        if self._sees_real_robot():
            return f"another robot publishes {topic}, and a simulated run must not command it"
        return ""

    def _sees_real_robot(self) -> bool:
        if not self._simulated:
            return False
        publishers = self.get_publishers_info_by_topic(self._states_topic)
        return [publisher.node_name for publisher in publishers] not in ([], ["mujoco_bridge"])

    def _watch(self) -> None:
        if self._controller.state in (State.RAMP, State.RUNNING):
            if problem := self._input_problem():
                if self._sees_real_robot():
                    self._controller.go_idle()
                self._controller.fault(problem)
                self._announce()
        if self._input.estimates_velocity:
            self.warn(f"{self._states_topic} lacks velocities; estimating them", every=np.inf)

    def _announce(self) -> str:
        state = self._controller.state
        if state is not self._announced:
            self._announced = state
            self._state.publish(String(data=state.value))
            if state is State.FAULT:
                self.get_logger().error(f"fault: {self._controller.fault_reason}")
            if state in (State.FAULT, State.IDLE):
                self._driver.stop()
        return state.value

    def _report(self) -> None:
        controller, now = self._controller, time.monotonic()
        figures = {
            "command_rate": f"{self._sent / (now - self._reported):.1f}",
            "model_version": str(self._version),
            "largest_correction": f"{np.abs(controller.correction.value).max():.4g}",
        }
        self._sent, self._reported = 0, now
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if controller.fault_reason else DiagnosticStatus.OK,
            name="sim2real: inverse_dynamics",
            message=controller.fault_reason or controller.state.value,
            hardware_id=self.robot.config.name,
            values=[KeyValue(key=key, value=value) for key, value in figures.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def wind_down(self) -> None:
        """The driver keeps the last command for ever, so make that one a standstill."""
        self._controller.stop()
        self.spin_until(lambda: self._controller.state is not State.RAMP or self._is_blind(), 2.0)
        self._controller.go_idle()
        self._publish_ticks()
        self._announce()
        self.spin_until(lambda: not self._driver.waiting, 1.0)

    def _is_blind(self) -> bool:
        return time.monotonic() - self._last_state > 0.2
