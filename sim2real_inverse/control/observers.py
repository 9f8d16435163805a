"""Estimating the joint forces that neither the twin nor the network expected."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact_load import ContactLoad
from sim2real_inverse.control.history import History, last_rows
from sim2real_inverse.control.predictor import Predictor
from sim2real_inverse.control.timing import lead_ticks, observer_time
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics, command_response, lag_step

# Three short stages pass far less velocity noise than one long one of the same delay.
_STAGES = 3
_AT_REST = 0.04
_MAX_PASSES = 4
_LEAST_GAIN = 0.08
# Standing feet can squeeze the floor without moving, so nothing would undo such an estimate.
_LEAK = 0.05


class TorqueObserver:
    """For fixed bases, on every tick: the torque that the motion took, less the torque given."""

    def __init__(self, robot: Robot, physics: Physics) -> None:
        self._robot, self._physics = robot, physics
        self._twin = Dynamics(robot, physics.build(robot))
        self._source = Dynamics(robot)
        self._response = command_response(physics.delay, physics.lag, robot.dt)
        self._lead = lead_ticks(robot, physics)
        self._step = lag_step(observer_time(robot) / _STAGES, robot.dt)
        self._commands = np.zeros((len(self._response), robot.size))
        self._expected = np.zeros((self._lead + 1, 2, robot.size))
        self._stages = np.zeros((_STAGES, robot.size))
        self._ticks = 0
        self._fresh = True
        self._last: tuple[float, Array, Array] | None = None

    def reset(self) -> None:
        self._stages[:] = 0.0
        self._ticks, self._last, self._fresh = 0, None, True

    def take_over(self, other: "TorqueObserver", estimate: Array) -> None:
        """Carry on from another model's observer, with no gap in the estimate."""
        self._commands[:], self._ticks, self._last = other._commands, other._ticks, other._last
        self._stages[:] = estimate
        self._fresh = True

    def update(self, time: float, q: Array, dq: Array) -> Array:
        last, self._last = self._last, (time, q, dq)
        robot, physics = self._robot, self._physics
        # Until a delay has passed, the robot is moving under commands that were not seen here.
        if last is not None and self._ticks > self._lead and not self._fresh:
            then, last_q, last_dq = last
            # A jittery stamp is trusted only as far as whole ticks.
            elapsed = max(1, round((time - then) / robot.dt)) * robot.dt
            needed = self._twin.joint_inverse(last_q, last_dq, (dq - last_dq) / elapsed)
            # Near rest the direction of friction cannot be measured; take it to be as planned.
            planned_force, planned_slip = self._expected[0]
            moving = np.abs(dq) > _AT_REST
            needed += physics.friction * np.where(moving, np.sign(dq), planned_slip)
            acting = self._response @ self._commands
            given = robot.torque_of(acting, last_q, last_dq, physics.strength)
            signal = needed - given - self._source.compensation(last_q) - planned_force
            for stage in self._stages:
                stage += self._step * (signal - stage)
                signal = stage
        estimate: Array = self._stages[-1]
        return estimate

    def sent(self, command: Array, expected: Array) -> None:
        """`expected` is the network's force and the direction of slip, when the command acts."""
        self._commands[:-1] = self._commands[1:] if self._ticks else command
        self._expected[:-1] = expected if self._fresh else self._expected[1:]
        self._commands[-1], self._expected[-1] = command, expected
        self._ticks += 1
        self._fresh = False


class ReplayObserver:
    """For moving bases, on every plan: replays the last period in the twin, contacts included."""

    def __init__(self, robot: Robot, predictor: Predictor, period: int) -> None:
        self._robot, self._predictor, self._period = robot, predictor, period
        self._contacts = ContactLoad(robot)
        gain = min(1.0, period * robot.dt / observer_time(robot))
        # A slow observer loses little by looking less often, and replays are costly.
        self._every = max(1, int(_LEAST_GAIN / gain))
        self._gain, self._calls = gain * self._every, 0
        self.estimate = np.zeros(robot.size)

    def update(self, history: History) -> None:
        self._calls += 1
        if self._calls % self._every or len(history.recent) <= self._period + self._predictor.lead:
            return
        # One pass is a first-order answer, which only a fast observer needs refined.
        target = self.estimate
        for _ in range(max(1, round(_MAX_PASSES * self._gain))):
            target = target + self._unexplained(history, target)
        leaked = self.estimate * (1 - _LEAK * (1 - self._gain) * self._gain)
        bound = self._robot.max_correction * self._robot.drives.gain
        self.estimate = np.clip(leaked + self._gain * (target - self.estimate), -bound, bound)

    def _unexplained(self, history: History, disturbance: Array) -> Array:
        predictor, recent, start = self._predictor, history.recent, -1 - self._period
        model, data = predictor.model, predictor.data
        forces = last_rows(history.forces[: -1 - predictor.lead], self._period)
        steps = predictor.roll(
            recent.qpos[start], recent.qvel[start], recent.command[:-1], forces, disturbance
        )
        support = np.zeros((model.nv, model.nv))
        sampled = {self._period // 4, 3 * self._period // 4}
        for step, _ in enumerate(steps):
            if step in sampled:
                support += self._contacts.support(model, data)
        error = recent.qvel[-1] - data.qvel
        impulse = np.empty(model.nv)
        mujoco.mj_mulM(model, data, impulse, error)
        force = impulse / (self._period * self._robot.dt) + 0.5 * model.dof_damping * error
        return np.nan_to_num(self._contacts.joint_torques(force, support))
