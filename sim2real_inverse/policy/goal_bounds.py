"""What a well-formed goal still has to respect: the robot's limits, and the policy's training."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.reference import reference_of
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.sensor_checks import joint_scale
from sim2real_inverse.schema.safety import USUAL_COMMANDS

_ROUNDING = 1e-3  # rad, by which a goal that was typed or planned at a limit may pass it
_SPEED_ROOM = 1.05  # Times the limit, for a planner's rounding.
_FASTEST = 2 * np.pi  # rad/s, for a joint with no stated limit: more than industrial arms' bases
# A goal may begin this far from the robot. The built-in gains close that at under 1 rad/s.
_JUMP = 0.25  # rad
_OFF_THE_MOTION = 0.4  # rad RMS, several times what a tracking policy is trained to recover from
_ACCELERATION_SPEED = 0.07  # Of a point's acceleration times its stretch's length, in a quintic.
_FAR_BEYOND = 0.5  # rad past a limit, where a target has another unit or sign
_EARLIEST = 5.0  # s ahead, beyond which a target's stamp is from another clock
_RANGE_ROOM = 0.25  # Of a trained range's width, by which a goal may leave it,
_POSITION_ROOM = 0.1  # and at least this, m.

Warn = Callable[[str], None]


class GoalBounds:
    """None. A subclass raises `InputError`, with the likely cause, for an impossible goal."""

    lateness = 0.0
    """Seconds by which a timed goal may have ended when it comes."""
    duration = np.inf
    """Of the motion that the policy plays by itself, s."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot

    def within(self, goal: Any, warn: Warn) -> Any:
        """The goal, as far as it can be checked without knowing where the robot is."""
        return goal

    def set_off(self, goal: Any, now: float, q: Array) -> None:
        """Checks the way to it from this pose, and takes it to be followed from now on."""

    def forget(self) -> None:
        """No goal is being followed."""


class TrajectoryBounds(GoalBounds):
    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.fastest = np.where(np.isfinite(robot.limits.velocity), robot.limits.velocity, _FASTEST)
        self._turns = robot.hinges & np.isinf(robot.limits.lower) & np.isinf(robot.limits.upper)
        self.forget()

    def forget(self) -> None:
        self._followed: tuple[Array, Array] | None = None

    def within(self, goal: Any, warn: Warn) -> Any:
        if not (isinstance(goal, Trajectory) and len(goal.times)):
            return goal
        robot, columns = self._robot, self._columns(goal)
        low, high = robot.limits.lower[columns], robot.limits.upper[columns]
        beyond = np.abs(goal.positions - np.clip(goal.positions, low, high))
        if beyond.max() > _ROUNDING:
            row, column = np.unravel_index(beyond.argmax(), beyond.shape)
            raise InputError(_outside(robot, goal, columns[column], goal.positions[row, column]))
        steps = np.diff(goal.times)[:, None]
        speeds = [np.diff(goal.positions, axis=0) / steps, goal.velocities]
        if goal.accelerations is not None:
            ends = np.maximum(np.abs(goal.accelerations[1:]), np.abs(goal.accelerations[:-1]))
            speeds.append(_ACCELERATION_SPEED * ends * steps)
        self._check_speed(goal, np.vstack([rows for rows in speeds if rows is not None]))
        return goal

    def set_off(self, goal: Any, now: float, q: Array) -> None:
        if not (isinstance(goal, Trajectory) and len(goal.times)):
            self.forget()
            return
        columns, times = (
            self._columns(goal),
            (now if goal.stamp is None else goal.stamp) + goal.times,
        )
        first = _at(now, times, goal.positions)
        # A robot with no correction may lag or sag behind the goal that this one carries on from.
        starts = np.array([q, q if self._followed is None else _at(now, *self._followed)])
        ways = first - starts[:, columns]
        ways -= 2 * np.pi * np.rint(ways / (2 * np.pi)) * self._turns[columns]
        way, left = np.abs(ways).min(axis=0), max(0.0, times[0] - now)
        if (too_far := way - _JUMP - _SPEED_ROOM * self.fastest[columns] * left).max() > 0:
            column = int(too_far.argmax())
            raise InputError(
                f"{self._robot.joints[columns[column]]} is {way[column]:.2f} from the goal's first"
                f" point, which is due in {left:.2g} s; give it more time{_units(goal)}"
            )
        rows = np.tile(starts[1], (len(times), 1))
        rows[:, columns] = goal.positions
        self._followed = (times, rows)
        if left:
            self._followed = np.append(now, times), np.vstack([starts[1], rows])

    def _columns(self, goal: Trajectory) -> list[int]:
        return [self._robot.joints.index(name) for name in goal.joints or self._robot.joints]

    def _check_speed(self, goal: Trajectory, speeds: Array) -> None:
        columns = self._columns(goal)
        needed, allowed = np.abs(speeds).max(axis=0, initial=0.0), self.fastest[columns]
        if (needed > _SPEED_ROOM * allowed).any():
            column = int((needed / allowed).argmax())
            raise InputError(
                f"{self._robot.joints[columns[column]]} would move at {needed[column]:.3g} a"
                f" second, and limits.velocity is {allowed[column]:.3g}; give it more"
                f" time{_units(goal)}"
            )


class TargetBounds(GoalBounds):
    """A target may be past a limit, as one that squeezes is, and far from the robot, which then
    approaches it slowly."""

    lateness = 1.0

    def within(self, goal: Any, warn: Warn) -> Any:
        if not len(goal.times):
            return goal
        robot = self._robot
        columns = [robot.joints.index(name) for name in goal.joints or robot.joints]
        low, high = robot.limits.lower[columns], robot.limits.upper[columns]
        within = np.clip(goal.positions, low, high)
        beyond = np.abs(goal.positions - within) * joint_scale(robot.hinges)[columns]
        if beyond.max() > _FAR_BEYOND:
            row, column = np.unravel_index(beyond.argmax(), beyond.shape)
            raise InputError(_outside(robot, goal, columns[column], goal.positions[row, column]))
        return goal

    def set_off(self, goal: Any, now: float, q: Array) -> None:
        if len(goal.times) and goal.stamp is not None:
            first, last = goal.stamp + goal.times[[0, -1]] - now
            if last < -self.lateness or first > _EARLIEST:
                when = f"ended {-last:.3g} s ago" if last < 0 else f"begin in {first:.3g} s"
                raise InputError(f"the targets {when}; is their stamp on the robot's clock?")


def _outside(robot: Robot, goal: Trajectory, joint: int, position: float) -> str:
    low, high = robot.limits.lower[joint], robot.limits.upper[joint]
    return (
        f"{robot.joints[joint]} is sent to {position:.4g}, outside its limits of {low:.4g} to"
        f" {high:.4g}{_units(goal)}"
    )


def _at(now: float, times: Array, rows: Array) -> Array:
    return np.array([np.interp(now, times, column) for column in rows.T])


def _units(goal: Trajectory) -> str:
    return "; is it in degrees?" * bool(np.abs(goal.positions).max() > 2 * np.pi)


class PoseBounds(GoalBounds):
    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        model, data = robot.model, mujoco.MjData(robot.model)
        mujoco.mj_kinematics(model, data)
        named = getattr(getattr(robot.config.policy, "reach", None), "frame", None)
        frame = data.body(robot.body_id(named) if named else 0)
        self._shoulder = (data.xpos[robot.base.body] - frame.xpos) @ frame.xmat.reshape(3, 3)
        lengths = np.zeros(model.nbody)
        for body in range(robot.base.body + 1, model.nbody):
            lengths[body] = lengths[model.body_parentid[body]] + np.linalg.norm(
                model.body_pos[body]
            )
        slides = (robot.limits.upper - robot.limits.lower)[~robot.hinges].sum()
        # A quarter more, for a tool that the model leaves out.
        self._reach = np.inf if robot.base.moves else 1.25 * lengths.max() + _POSITION_ROOM + slides

    def within(self, goal: Any, warn: Warn) -> Any:
        distance = float(np.linalg.norm(goal[:3] - self._shoulder))
        hint = "; is it in mm?" if distance > 20 * self._reach else "; is it in the model's frame?"
        if distance > self._reach:
            raise InputError(
                f"the goal is {distance:.3g} m from the robot, which reaches {self._reach:.2g} m at"
                f" most{hint}"
            )
        if (trained := getattr(self._robot.config.policy, "reach", None)) is not None:
            low, high = np.array([trained.lower, trained.upper])
            room = np.maximum(_RANGE_ROOM * (high - low), _POSITION_ROOM)
            for axis in np.flatnonzero((goal[:3] < low - room) | (goal[:3] > high + room)):
                raise InputError(
                    f"the goal's {'xyz'[axis]} is {goal[axis]:.3g} m, and the policy was trained on"
                    f" {low[axis]:.3g} to {high[axis]:.3g} (policy.reach){hint}"
                )
        return goal


class MotionBounds(GoalBounds):
    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self._reference = reference_of(robot, robot.config.required_policy)
        self.duration = self._reference.duration

    def within(self, goal: Any, warn: Warn) -> Any:
        if not 0 <= goal[0] <= self.duration:
            raise InputError(f"the motion lasts {self.duration:g} s, not {goal[0]:g}")
        return goal

    def set_off(self, goal: Any, now: float, q: Array) -> None:
        away = (self._reference.at(goal[0])[0][self._robot.qpos_index] - q)[~self._robot.wheels]
        if rms(away) > _OFF_THE_MOTION:
            raise InputError(
                f"the joints are {rms(away):.2f} rad from the motion's pose at {goal[0]:g} s"
            )


def command_range(robot: Robot) -> Array:
    """A row of the least velocity command, and a row of the greatest."""
    given = robot.config.limits.velocity_command or USUAL_COMMANDS
    return np.array([given.lower, given.upper])


class VelocityBounds(GoalBounds):
    def within(self, goal: Any, warn: Warn) -> Any:
        clipped = np.clip(goal, *command_range(self._robot))
        if (clipped != goal).any():
            warn("clipped a velocity command to limits.velocity_command")
        return clipped
