"""Moving each joint a little, to see that it is the one that moves, and how soon."""

from collections.abc import Generator

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.limiter import Limiter
from sim2real_inverse.inverse_model.terms import COMMAND_MEMORY, largest_torque
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, has_errors, warning
from sim2real_inverse.tools.doctor.mix_ups import MixUp, all_mix_ups

STEP = 0.04  # rad: clear of encoder noise, and harmless
_MOVED = 0.015  # rad, at which a push has done its job
_SERVOING = 10.0  # 1/s, with which a velocity drive is steered like a servo
_RUNAWAY, _RUNAWAY_SPEED = 0.25, 2.5  # rad and rad/s, at which the test stops
# Under torque control the hold has an integral, or an unknown payload would sag.
_HOLD_INTEGRAL = 500.0
_PUSH_JERK, _PUSH_SHARE = 300.0, 0.08  # rad/s^3, and the most of a drive's limit that a push takes
# A joint that has not moved by then may have a gearbox's friction, so a torque grows on it.
_PUSH_TIME, _BREAKAWAY_TIME, _BREAKAWAY_SHARE = 0.8, 2.5, 0.25  # s, s, and of the drive's limit
_SHAKE_ACCELERATION = 8.0  # rad/s^2, of the steps that time a torque drive
_EDGES, _HALF_PERIOD = 16, 0.12  # How many such steps are averaged, and the s between them.
_REPLAYED = 0.3  # s before a runaway, which are replayed to explain it

Script = Generator[Array, None, None]


class StepTest:
    """The script yields a push for each state: an offset in rad, or an acceleration."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._dynamics, self._limiter = robot, Dynamics(robot), Limiter(robot)
        self._rows: list[tuple[float, Array, Array, Array]] = []
        self._script = self._run()
        self._still = self._integral = self._breakaway = np.zeros(robot.size)
        self._found: list[Finding] = []
        self._ran_away = False

    def command(self, time: float, q: Array, dq: Array) -> Array | None:
        """None when the test is over."""
        robot, self._time, self._q = self._robot, time, q
        if not self._rows:
            self._pose = q.copy()
        elapsed = min(time - self._rows[-1][0], 0.02) if self._rows else robot.dt
        unheld_speed = robot.drives.choose(0.0, abs(dq)).max()
        self._ran_away = max(abs(q - self._pose)) > _RUNAWAY or unheld_speed > _RUNAWAY_SPEED
        if self._ran_away or (push := next(self._script, None)) is None:
            self._rows.append((time, q, dq, self._still))
            return None
        self._limiter.set_period(elapsed)
        command = robot.drives.choose(
            self._pose + push,
            self._torque(q, dq, push, elapsed),
            _SERVOING * (self._pose + push - q),
        )
        command = self._limiter(command + self._breakaway, q, dq)
        self._rows.append((time, q, dq, command))
        return command

    def findings(self) -> list[Finding]:
        """Once it is over."""
        return [self._explain_runaway()] if self._ran_away else self._found

    def _torque(self, q: Array, dq: Array, push: Array, elapsed: float) -> Array:
        dynamics, away = self._dynamics, self._pose - q
        self._integral = self._integral + _HOLD_INTEGRAL * elapsed * away * (not push.any())
        hold = dynamics.holding(self._pose, q, dq, self._integral)
        extra = dynamics.holding(self._pose, q, dq, self._integral + push) - hold
        extra /= max(1.0, np.abs(extra / (_PUSH_SHARE * self._robot.drives.effort)).max())
        return hold + extra - dynamics.compensation(q)

    def _for(self, seconds: float, push: Array) -> Script:
        end = self._time + seconds
        while self._time < end:
            yield push

    def _run(self) -> Script:
        robot, answers = self._robot, []
        yield from self._for(1.5, self._still)
        inwards = np.where(
            robot.limits.upper - self._pose < self._pose - robot.limits.lower, -1.0, 1.0
        )
        for unit in np.diag(inwards):
            start, began = self._q, self._time
            most = _BREAKAWAY_SHARE * largest_torque(robot) / robot.drives.gain
            most = np.where(robot.drives.take_torques, most, np.minimum(most, _RUNAWAY / 2))
            while (spent := self._time - began) < _PUSH_TIME + _BREAKAWAY_TIME:
                if max(abs(self._q - start)) > (_MOVED if spent < _PUSH_TIME else _MOVED / 2):
                    break
                self._breakaway = unit * most * max(0.0, spent - _PUSH_TIME) / _BREAKAWAY_TIME
                yield unit * robot.drives.choose(STEP, _PUSH_JERK * min(spent, _PUSH_TIME), STEP)
            self._breakaway = self._still
            if ~robot.drives.take_torques @ abs(unit):
                yield from self._for(0.1, unit * STEP)
            answers.append((self._q - start) * unit.sum())
            yield from self._for(0.5, self._still)
        self._found = self._judge(np.array(answers))
        if has_errors(self._found):
            return
        edges, size = [], robot.drives.choose(STEP / 2, _SHAKE_ACCELERATION, STEP / 2)
        for edge in range(_EDGES):
            edges.append(len(self._rows))
            yield from self._for(_HALF_PERIOD, (-1) ** edge * size * inwards)
        yield from self._for(0.7, self._still)
        self._found.append(self._latency(edges[2:], inwards))

    def _judge(self, answers: Array) -> list[Finding]:
        """Row i holds how far each joint moved in the direction that joint i was pushed."""
        joints, movers, found = self._robot.joints, np.abs(answers).argmax(axis=1), []
        for joint, mover in enumerate(movers.tolist()):
            mix_up, moved = MixUp(joint, mover), answers[joint, mover]
            if abs(moved) < _MOVED / 3:
                mend = "see that its controller is active, and its brake is off"
                found.append(error("step", f"{joints[joint]} did not move", mend))
            elif movers[mover] == joint and (joint < mover or (joint == mover and moved < 0)):
                message = f"between commands and states, {mix_up.describe(joints)}"
                found.append(error(mix_up.check, message, mix_up.mend(joints, in_commands=True)))
            elif movers[mover] != joint:
                message = f"a step on {joints[joint]} moved {joints[mover]} most"
                mend = "check ros.command.joints, unless friction or the floor held the first"
                found.append(warning("order", message, mend))
        return found or [fine("step", "each joint moved as it was told")]

    def _latency(self, edges: list[int], inwards: Array) -> Finding:
        """From a step in the commands until the acceleration is halfway to its peak."""
        times, _, dq, _ = map(np.array, zip(*self._rows, strict=True))
        period = float(np.median(np.diff(times)))
        lags = period * np.arange(-round(0.02 / period) - 1, round(0.9 * _HALF_PERIOD / period))
        speeds = np.mean(
            [
                (-1) ** i * np.interp(times[row] + lags, times, dq @ inwards)
                for i, row in enumerate(edges)
            ],
            axis=0,
        )
        rises, after = np.diff(speeds), lags[:-1] > -period / 2
        rises = rises[after] - rises[~after].mean()
        latency = period * int((rises > rises.max() / 2).argmax())
        message = f"the robot answers a command after about {1e3 * latency:.0f} ms"
        if latency < COMMAND_MEMORY / 4:
            return fine("latency", message)
        return warning(
            "latency", message, "look for filters in the driver, and use a wired network"
        )

    def _explain_runaway(self) -> Finding:
        """Replays the commands in the model, as sent and under each mix-up."""
        robot, joints = self._robot, self._robot.joints
        times, q, dq, commands = map(np.array, zip(*self._rows, strict=True))
        joint = joints[int(np.abs(q[-1] - self._pose).argmax())]
        message = f"{joint} ran away while it was being held, so the test stopped"
        kept = times > times[-1] - _REPLAYED
        times, q, dq, commands = times[kept], q[kept], dq[kept], commands[kept]
        data = mujoco.MjData(robot.model)

        def misfit(mix_up: MixUp | None) -> float:
            data.qpos[:], data.qvel[:] = robot.home_qpos, 0.0
            if robot.base.floats:
                data.qpos[2] = 10.0
            data.qpos[robot.qpos_index], data.qvel[robot.dof_index] = q[0], dq[0]
            sent = commands if mix_up is None else mix_up.applied(commands)
            for command, seconds, pose in zip(sent, np.diff(times), q, strict=False):
                data.ctrl[:] = command
                data.qfrc_applied[robot.dof_index] = self._dynamics.compensation(pose)
                mujoco.mj_step(robot.model, data, max(1, round(seconds / robot.model.opt.timestep)))
            return float(np.linalg.norm(data.qpos[robot.qpos_index] - q[-1]))

        best = min(all_mix_ups(robot.size), key=misfit)
        if misfit(best) < 0.7 * misfit(None):
            message += f"; it moved as if, between commands and states, {best.describe(joints)}"
            return error(best.check, message, best.mend(joints, in_commands=True))
        mend = "check ros.command.joints, the units, actuation.gravity_compensated and the payload"
        return error("step", message, mend)
