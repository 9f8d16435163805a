"""The node that `doctor` runs. It only listens, unless it is asked for the step test."""

import os
import time
from contextlib import suppress

import numpy as np
import rclpy

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.driver_stop import DriverStop
from sim2real_inverse.control.sensing.joint_feed import JointFeed
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.process import StopSignal
from sim2real_inverse.robot.calibration import Calibration
from sim2real_inverse.robot.imu_mount import imu_mount
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import model_state
from sim2real_inverse.ros.checkup import topics
from sim2real_inverse.ros.checkup.cameras import CameraCheck
from sim2real_inverse.ros.io.parts import driver_on
from sim2real_inverse.ros.io.robot_topics import RobotTopics
from sim2real_inverse.ros.io.sources import Source, base_sources
from sim2real_inverse.ros.io.stop_services import stop_service_for
from sim2real_inverse.ros.network.context import DISCOVERY_TIME, init_ros
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class
from sim2real_inverse.tools.doctor import sensors
from sim2real_inverse.tools.doctor.finding import Finding, error, has_errors, warning
from sim2real_inverse.tools.doctor.pose import check_pose
from sim2real_inverse.tools.doctor.ranges import check_ranges
from sim2real_inverse.tools.doctor.sensors import Samples
from sim2real_inverse.tools.doctor.step_test import StepTest

_LISTENING_TIME = 1.5  # s of samples: more than the orientation's window
_DEPTH = 500  # Messages that may wait while the graph is being looked at.
_STATES, _IMU, _ODOMETRY = "ros.joint_states", "ros.imu", "ros.odometry"


class Examination(SuiteNode):
    def __init__(self, robot: Robot) -> None:
        super().__init__(f"doctor_{os.getpid()}", robot)
        self._driver, ros = driver_on(self), robot.config.ros
        states = (ros.joint_states, self._driver.state_type, self._driver.decode_state)
        self._sources = {_STATES: Source(self, *states, _DEPTH)}
        # An IMU that the robot file lacks has been reported already.
        with suppress(InputError):
            self._sources |= base_sources(self, _DEPTH)
        self._rows: dict[str, list[tuple[float, float, Array]]] = {key: [] for key in self._sources}
        self._cameras = CameraCheck(self)
        self._simulated_time: float | None = None
        self._clock_inbox = self.inbox(
            message_class("rosgraph_msgs/msg/Clock"), ros.clock_topic, best_effort(1)
        )

    def work(self) -> None:
        self.spin_once(0.01)
        for key, source in self._sources.items():
            self._rows[key] += source.take()
        self._cameras.listen()
        for raw, _ in self._clock_inbox.take():
            self._simulated_time = standard.stamp_of(raw)

    def finds_robot(self) -> bool:
        """Listens for a while. False if there is no sign of any robot."""
        discovered = time.monotonic() + DISCOVERY_TIME
        self.work_until(lambda: all(self._rows.values()), DISCOVERY_TIME)
        # A rival may be found only at its next announcement, which Fast DDS makes every 3 s.
        self.work_until(lambda: False, max(_LISTENING_TIME, discovered - time.monotonic()))
        ros, kind = self.robot.config.ros, self._driver.state_type
        is_advertised = self.count_publishers(ros.joint_states) or topics.drivers_of(self, kind)
        return bool(is_advertised) or self.count_subscribers(ros.command.topic) > 0

    def look(self, allows_suite: bool, policy_runs: bool) -> list[Finding]:
        """Judges what has been heard. With `allows_suite`, one running suite is no rival."""
        heard = {
            key: Samples(self._sources[key].topic, *map(np.array, zip(*rows, strict=True)))
            for key, rows in self._rows.items()
            if rows
        }
        found = [
            topics.explain_silence(self, key, source.topic, source.kind)
            for key, source in self._sources.items()
            if key not in heard
        ]
        found += self._cameras.findings()
        if _STATES in heard:
            found += self._judge_sensors(heard, self._simulated_time, policy_runs)
        return found + topics.check_commands(self, allows_suite) + topics.check_goals(self)

    def _judge_sensors(
        self, heard: dict[str, Samples], clock: float | None, policy_runs: bool
    ) -> list[Finding]:
        robot, states, seen = self.robot, heard[_STATES], self._driver.states.names
        found = [sensors.check_names(robot, states, Calibration(robot.config).names, seen)]
        if has_errors(found):
            return found
        state = _latest(states.values)
        found += sensors.check_timing(robot, states, clock) + check_pose(robot, state)
        found += sensors.check_velocities(robot, states)
        base = np.zeros((1, 10))
        for key, columns in ((_IMU, slice(7)), (_ODOMETRY, slice(7, None))):
            if key in heard:
                found += sensors.check_base_timing(robot, heard[key], states)
                base[0, columns] = heard[key].values[-1, :7]
        if _IMU in heard:
            found.append(sensors.check_orientation(robot, heard[_IMU]))
        if policy_runs and not has_errors(found) and (_IMU in heard) == robot.base.floats:
            q, dq = np.nan_to_num(state[:2, None])
            qpos, qvel = model_state(
                robot, q, dq, imu_mount(robot).to_base(q, dq, np.c_[base, 0, 0, 0])
            )
            found += check_ranges(robot, qpos[0], qvel[0])
        return found

    def check_stop_service(self) -> tuple[DriverStop | None, list[Finding]]:
        """The way to stop the driver, or else why there is none."""
        driver, problem, end = None, "", time.monotonic() + DISCOVERY_TIME
        while time.monotonic() < end:
            try:
                self.robot.config.require_stop_service()
                driver = driver or DriverStop(stop_service_for(self), self.bus.now)
                driver.check()
                return driver, []
            except InputError as refusal:
                problem = str(refusal)
                self.work_until(lambda: False, 0.2)
        return None, [error("safety", problem, "start it, or change safety.stop_service")]

    def step(self, driver: DriverStop) -> list[Finding]:
        robot, test, stop = self.robot, StepTest(self.robot), StopSignal()
        link = RobotTopics(self)
        feed = JointFeed(robot, link)
        driver.resume()
        self.work_until(lambda: False, 1.0)
        if deafness := driver.deafness:
            driver.stop()
            self.work_until(lambda: not driver.waiting, 1.0)
            return [error("step", deafness, "see the controller manager's log")]
        states, joints = self.inbox(link.state_type, link.source, best_effort(10)), feed.joints
        cut_short, command = "", None
        try:
            while not cut_short:
                if sum(feed.take(*state) for state in link.states(states)):
                    if (command := test.command(joints.clock.now, joints.q, joints.dq)) is None:
                        break
                    link.send(joints.clock.stamp, command, robot.drives.gains)
                time.sleep(0.0002)
                feed.update(time.monotonic())
                cut_short = "it was interrupted" if stop.received else ""
                if feed.has_ticked:
                    cut_short = cut_short or feed.problem(robot.config.safety.timeout)
        finally:
            driver.stop(after_last_command=True)
            while driver.waiting and not driver.failure:
                self.spin_once(0.01)
                driver.poll()
        found = [error("step", f"the test stopped: {cut_short}", "run it again")] * bool(cut_short)
        if driver.failure:
            found.append(error("safety", driver.failure, "stop the robot yourself, now"))
        return found + test.findings()


def _latest(values: Array) -> Array:
    """The last that was heard of each value, or NaN."""
    age = np.isnan(values[::-1]).argmin(axis=0)
    return np.take_along_axis(values[::-1], age[None], axis=0)[0]


def examine(robot: Robot, earlier: list[Finding], insists: bool, steps: bool) -> list[Finding]:
    """With no robot in sight, only someone who `insists` gets errors."""
    init_ros(robot.config.ros.network, args=[])
    try:
        node = Examination(robot)
        try:
            return _examine(node, earlier, insists, steps)
        finally:
            node.close()
    finally:
        rclpy.shutdown()


def _examine(
    node: Examination, earlier: list[Finding], insists: bool, steps: bool
) -> list[Finding]:
    if not (node.finds_robot() or insists):
        mend = "start its driver on this ROS_DOMAIN_ID, and run this again" + topics.reach(node)
        return [
            warning("topics", "no robot is on the live graph, so only the file was checked", mend)
        ]
    failed = {finding.check for finding in earlier if finding.level == "error"}
    found, driver = node.look(allows_suite=not steps, policy_runs="policy" not in failed), None
    if steps or node.robot.config.safety.stop_service:
        driver, problems = node.check_stop_service()
        found += problems
    if not steps:
        return found
    if driver is None or has_errors(earlier + found):
        return [*found, warning("step", "the step test was not run", "mend the errors first")]
    if node.robot.base.floats and not node.robot.drives.hold_themselves:
        return [*found, error("step", "legs cannot be held by torque alone", "use position mode")]
    return found + node.step(driver)
