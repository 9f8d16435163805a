"""The `mujoco_bridge` and `gazebo_bridge` nodes: a stand-in robot, on topics of its own."""

import time
from functools import partial
from typing import Any

import mujoco
import numpy as np
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from sim2real_inverse.arrays import Array, finite_numbers
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import Builder
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.ros.io.sensor_output import SensorOutput
from sim2real_inverse.ros.launch.run_settings import require_display
from sim2real_inverse.ros.node import SuiteNode
from sim2real_inverse.ros.node_bus import best_effort, message_class
from sim2real_inverse.ros.nodes.plan_age import PlanAge
from sim2real_inverse.simulation.stand_in.engines import make_plant
from sim2real_inverse.simulation.stand_in.gap import load_gap

_SLOW_PERIOD = 0.02  # s between the truth's messages, and between turns of the executor
# Catching up at this pace leaves the controller time to answer each state.
_CATCH_UP = 0.5
_SLOW_MOTION = 8  # Times slower, which leaves the cores to the trainer.
_LONGEST_DEBT = 0.25  # s behind wall time that it still catches up on
_COMMAND_PATIENCE = 0.1  # s that its own clock waits for a command
# A plan's greatest age in policy periods, and the s that it waits for one.
_PLAN_PERIODS, _PLAN_PATIENCE = 1.5, 0.3
_QUIET = 0.4  # s without a command, after which the controller has gone
_PARTING_TIME = 4.0  # s that it stays for the controller to stop the robot


class Bridge(SuiteNode):
    """Its brakes are on until the first command. After that it holds the last one for ever."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.leave_the_drivers_topics()
        robot, gap = self.robot, load_gap(self.setting("gap", "", "The gap file."))
        self._plant = make_plant(name.removesuffix("_bridge"), robot, gap)
        self._sensors = SensorOutput(self, 10)
        self._own_clock = self.setting("sim_time", False, "Keep a clock, and wait for the nodes.")
        self._viewer = self._open_viewer() if self.setting("viewer", False, "Show it.") else None
        self._random = np.random.default_rng()
        self._driver = self._sensors.driver
        self._command: Array | None = None
        self._answered = False

        command_type = message_class(self._driver.command_type)
        self._commands = self.inbox(command_type, robot.config.ros.command.topic, best_effort(1))
        gain_topics = filter(
            None, (robot.config.ros.command.kp_topic, robot.config.ros.command.kd_topic)
        )
        self._gain_inboxes = [self.inbox(Float64MultiArray, t, best_effort(1)) for t in gain_topics]
        self._gains = robot.drives.gains
        self._truth = self.create_publisher(Float64MultiArray, "bridge/truth", 50)
        if self._own_clock:
            self._clock_ticks = self.create_publisher(Clock, robot.config.ros.clock_topic, 10)
            self._plans = self.inbox(JointTrajectory, "desired_states", best_effort(1))
            self._plan_age = PlanAge()
        self.serve_trigger("bridge/stop", self._brake)
        self.serve_trigger("bridge/reset", self._reset)
        self._is_slow = False
        if self._own_clock:
            self.serve_switch("bridge/slow", partial(setattr, self, "_is_slow"))
        if robot.config.objects:
            self.bus.listen(standard.FLOAT_ARRAY, "bridge/objects", self._arrange, 1)
        self._slow_ticks = max(1, round(_SLOW_PERIOD / robot.dt))
        self._tick = 0
        self._epoch = robot.dt if self._own_clock else time.time()
        self._due = self._stepped = self._commanded = time.monotonic()

    def _open_viewer(self) -> Any:
        require_display()
        import mujoco.viewer

        # The viewer gets its own data, so that nothing done in its window moves the robot.
        self._shown = mujoco.MjData(self._plant.model)
        return mujoco.viewer.launch_passive(
            self._plant.model, self._shown, show_left_ui=False, show_right_ui=False
        )

    def work(self) -> None:
        self._wait_for_tick()
        if self._own_clock and (policies := self.robot.config.all_policies.values()):
            self._wait_for_plan(1 / min(policy.rate for policy in policies))
        self._take_command()
        if self._command is not None:
            self._plant.step(self._command, self._gains)
        self._tick += 1
        now = self._epoch + self._tick * self.robot.dt
        self._publish_sensors(now)
        if self._tick % self._slow_ticks == 0:
            self._truth.publish(standard.encode_float_array(np.hstack([now, *self._plant.truth])))
            self.spin_once(0.0)
            if self._viewer is not None and self._viewer.is_running():
                self._shown.qpos[:] = self._plant.data.qpos
                mujoco.mj_kinematics(self._plant.model, self._shown)
                self._viewer.sync()

    def _wait_for_tick(self) -> None:
        dt = self.robot.dt * (_SLOW_MOTION if self._is_slow else 1)
        self._due += dt
        debt = time.monotonic() - self._due
        if debt > _LONGEST_DEBT:
            # Its stamps stay true to its physics, or a trajectory would leap ahead of the robot.
            self._due += debt
            self.bus.warn(
                "this machine is too busy; the robot is falling behind wall time", every=30
            )
        time.sleep(max(0.0, max(self._due, self._stepped + _CATCH_UP * dt) - time.monotonic()))
        self._stepped = time.monotonic()

    def _wait_for_plan(self, period: float) -> None:
        """A planner that is short of CPU slows the robot down. One that is gone does not."""
        now = self._epoch + self._tick * self.robot.dt
        deadline = time.monotonic() + _PLAN_PATIENCE
        while True:
            for raw, _ in self._plans.take():
                self._plan_age.arrived(now, standard.stamp_of(raw))
            if self._plan_age.at(now) <= _PLAN_PERIODS * period:
                return
            if time.monotonic() > deadline:
                self._plan_age.give_up(now)
            time.sleep(0.0005)

    def _take_command(self) -> None:
        deadline = time.monotonic() + _COMMAND_PATIENCE * (self._own_clock and self._answered)
        while not (waiting := list(self._commands.take())) and time.monotonic() < deadline:
            time.sleep(0.0002)
        self._answered = bool(waiting)
        if waiting:
            self._commanded = time.monotonic()
        try:
            for raw, _ in waiting:
                command = self._driver.decode_command(raw)
                if not np.isfinite(command).all():
                    raise InputError("a value is missing or not finite")
                self._command = command
            for key, inbox in zip(Gains._fields, self._gain_inboxes, strict=False):
                for raw, _ in inbox.take():
                    values = finite_numbers(standard.decode_float_array(raw), self.robot.size, key)
                    self._gains = self._gains._replace(**{key: self._driver.from_order(values)})
        except InputError as error:
            self.bus.warn(f"ignored a command: {error}", "command")

    def _publish_sensors(self, now: float) -> None:
        if self._own_clock:
            self._clock_ticks.publish(Builder().time(now).done())
        for name, value, stamp in self._plant.sightings(now):
            self._sensors.publish_sighting(name, value, max(stamp, self._epoch))
        self._sensors.publish(now, *self._plant.measure())

    def _arrange(self, raw: bytes) -> None:
        scene = scene_of(self.robot)
        count = len(scene.flat(scene.resting))
        self._plant.arrange(
            scene.named(finite_numbers(standard.decode_float_array(raw), count, "it"))
        )

    def _brake(self) -> str:
        self._commands.clear()
        self._command = None
        self._plant.halt()
        return "the brakes are on until the next command"

    def _reset(self) -> str:
        self._brake()
        self._plant.reset(self._random)
        return "the robot is back at home"

    def wind_down(self) -> None:
        """Under `ros2 launch` all are told to stop at once, and the controller needs its robot."""
        if not self.crashed:
            self.work_until(lambda: time.monotonic() - self._commanded > _QUIET, _PARTING_TIME)
        if self._viewer is not None:
            self._viewer.close()
