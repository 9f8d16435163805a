"""What no sensor of a legged robot reports: its velocity, its standing feet and the ground's slope.

A Kalman filter carries the velocity forward by the accelerometer, and corrects it by the feet that
stand. A foot stands if it is still, by that same velocity, and is low or carries load. The slope is
the plane that feet which stand together have lately shared, or that a biped's soles have lain in.
"""

import math
from dataclasses import replace

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.base import NO_FEET
from sim2real_inverse.robot.feet import Feet
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.rotations import cross, rotated

_LONGEST_GAP = 0.1  # s, after which the last estimate says nothing
_STILL = 0.2  # m/s: a foot that moves so fast counts a quarter as much
_CLEARANCE = 0.02  # m above the lowest foot, where one that carries nothing counts 1/e as much
_LOADED = 0.15  # Of the weight, with which a foot counts whatever its height.
_LEG_NOISE = 1e-4  # (m/s)^2 s: a foot's sinking and slipping, and its joints' noise
_DRIFT, _BLIND_DRIFT = 0.003, 0.3  # (m/s)^2 / s, with an accelerometer and without
_BIAS_DRIFT, _FIRST_BIAS = 0.01, 0.05  # (m/s^2)^2 / s, and (m/s^2)^2
_SLOPE_TIME = 0.8  # s that footholds are remembered: a stride or two
_HEIGHT_TIME = 0.025  # s in which one standing foot sets the base's height
_LOWEST_FOOT = 0.05  # The weight that it has even while it moves.
_SINKING_TIME = 1.0  # s, over which the base must rise as its legs lengthen
_SLOPE_STEP = 0.02  # s between its updates
_SOLE = 0.02  # m of spread that one counts as, since a dancer stays on tiptoe for seconds
_ROLLING, _TIPTOE = 0.3, 0.08  # rad/s, and rad off the slope, at which a sole counts a quarter
_LEAST_SPREAD = 0.02  # m between feet, below which they show no slope


class StateEstimator:
    """For a base that has no feet on a floor, or needs none."""

    def complete(self, motion: Recording) -> Recording:
        """The next stretch, with its `footing`, and with any linear velocity that it lacks."""
        return motion


class LeggedEstimator(StateEstimator):
    def __init__(self, robot: Robot, has_velocity: bool) -> None:
        base = robot.base
        self._robot, self._has_velocity = robot, has_velocity
        self._feet = Feet(robot.model, base.body, base.ground, robot.home_qpos)
        self._by_soles = base.balances and self._feet.can_lie_flat and not robot.wheels.any()
        self._levers = foot_load_levers(robot)
        self._damping = robot.model.dof_damping[robot.dof_index]
        self._time = self._sloped = -np.inf
        self._velocity, self._bias = np.zeros((2, 3))
        self._variances = 0.0, 0.0, _FIRST_BIAS
        self._slope: Array = np.zeros(2)
        self._scatter: Array = np.zeros((3, 3))
        self._sinking = self._height = 0.0
        self._row = np.zeros(6 + len(self._levers))

    def complete(self, motion: Recording) -> Recording:
        robot, qvel, wxyz = self._robot, motion.qvel.copy(), motion.qpos[:, 3:7]
        feet, axes = self._feet(motion.qpos, qvel), rotated(wxyz[:, None], np.eye(3))
        lever = cross(qvel[:, 3:6], robot.base.accelerometer_position)
        turning = (lever[:, None] @ axes)[:, 0]
        implied = turning[:, None] - feet.velocity
        felt = np.zeros_like(lever) if motion.specific_force is None else motion.specific_force
        unloaded, rows = 1 - self._loads(motion), np.empty((len(motion), len(self._row)))
        for row, time in enumerate(motion.time.tolist()):
            elapsed, self._time = time - self._time, time
            if elapsed:
                heights = feet.position[row, :, 2] - feet.position[row, :, :2] @ self._slope
                likely = np.exp((heights.min() - heights) * unloaded[row] / _CLEARANCE)
                if self._has_velocity:
                    self._velocity = qvel[row, :3] + turning[row]
                    stance = likely * _stillness(implied[row] - self._velocity, 0.0)
                elif 0 < elapsed < _LONGEST_GAP:
                    self._predict(elapsed, felt[row], axes[row])
                    stance = self._correct(elapsed, implied[row], likely, axes[row])
                else:
                    self._velocity, stance = likely @ implied[row] / likely.sum(), likely
                    self._variances = _STILL**2, 0.0, self._variances[2]
                self._follow_height(elapsed, heights, stance)
                if not 0 <= time - self._sloped < _SLOPE_STEP - 1e-6:
                    if self._by_soles:
                        weights = stance**2 * (1 - unloaded[row])
                        scatter = self._sole_scatter(feet.normal[row], feet.turning[row], weights)
                    else:
                        scatter = _foothold_scatter(feet.position[row], stance)
                    self._fit_slope(time, scatter)
                velocity = self._velocity - turning[row]
                self._row = np.concatenate([velocity, self._slope, [self._height], stance])
            rows[row] = self._row
        qvel[:, :3] = qvel[:, :3] if self._has_velocity else rows[:, :3]
        return replace(motion, qvel=qvel, footing=rows[:, 3:])

    def _loads(self, motion: Recording) -> Array:
        """From 0 to 1, by the torques that the commands ask for."""
        robot = self._robot
        q, dq = motion.qpos[:, robot.qpos_index], motion.qvel[:, robot.dof_index]
        torque = robot.drives.torque_of(motion.command, q, dq) - self._damping * dq
        return np.clip(torque @ self._levers.T / _LOADED, 0.0, 1.0)

    def _predict(self, elapsed: float, felt: Array, axes: Array) -> None:
        own, shared, bias = self._variances
        if felt.any():
            acceleration = (felt - self._bias) @ axes + self._robot.model.opt.gravity
            self._velocity = self._velocity + elapsed * acceleration
            own += elapsed * (_DRIFT - 2 * shared + elapsed * bias)
            self._variances = own, shared - elapsed * bias, bias + elapsed * _BIAS_DRIFT
        else:
            self._variances = own + elapsed * _BLIND_DRIFT, 0.0, bias

    def _correct(self, elapsed: float, implied: Array, likely: Array, axes: Array) -> Array:
        own, shared, bias = self._variances
        misses = implied - self._velocity
        misses[:, 2] -= self._sinking
        stance: Array = likely * _stillness(misses, own)
        weight = float(stance.sum())
        pull, total = stance @ misses, own * weight + _LEG_NOISE / elapsed
        self._velocity = self._velocity + own / total * pull
        self._bias = self._bias + shared / total * (axes @ pull)
        kept = 1 - own * weight / total
        self._variances = own * kept, shared * kept, bias - shared**2 * weight / total
        return stance

    def _follow_height(self, elapsed: float, heights: Array, stance: Array) -> None:
        """While a foot lands, only the velocity tells how far it has sunk in."""
        weights = stance**2 + _LOWEST_FOOT * (heights == heights.min())
        total = float(weights.sum())
        if not 0 < elapsed < _LONGEST_GAP:
            self._height = -float(weights @ heights) / total
            return
        self._height += elapsed * (self._row[2] - self._row[:2] @ self._slope)
        miss = -float(weights @ heights) / total - self._height
        step = miss * min(1.0, elapsed * total / _HEIGHT_TIME)
        self._height += step
        # Feet land fast and rise out of a soft floor slowly, so on average still ones move.
        self._sinking -= step / _SINKING_TIME

    def _sole_scatter(self, normals: Array, turning: Array, weights: Array) -> Array:
        """Of points in the plane of each sole that lies flat. Two feet seldom stand together, and
        one that rolls over its toe is no guide."""
        slopes = -normals[:, :2] / np.maximum(normals[:, 2:], 0.1)
        doubts = np.c_[turning / _ROLLING, (slopes - self._slope) / _TIPTOE]
        weights = weights / (1 + (doubts**2).sum(axis=1)) ** 2
        scatter = weights.sum() * np.eye(3)
        scatter[:2, 2] = weights @ slopes
        return _SOLE**2 * scatter

    def _fit_slope(self, time: float, scatter: Array) -> None:
        kept, self._sloped = math.exp(-abs(time - self._sloped) / _SLOPE_TIME), time
        self._scatter = kept * self._scatter + scatter
        # Along a direction that no feet have spanned, it stays as it was.
        hold = _LEAST_SPREAD**2 * _SLOPE_TIME / _SLOPE_STEP
        self._slope = np.linalg.solve(
            self._scatter[:2, :2] + hold * np.eye(2), self._scatter[:2, 2] + hold * self._slope
        )


def _foothold_scatter(points: Array, stance: Array) -> Array:
    weights = stance**2 + 1e-9
    spread = points - weights @ points / weights.sum()
    scatter: Array = (spread.T * weights) @ spread
    return scatter


def _stillness(misses: Array, variance: float) -> Array:
    """From 1 for a foot that stands, towards 0. An unsure velocity rules out less."""
    still: Array = (1 + (misses**2).sum(axis=1) / (_STILL**2 + 9 * variance)) ** -2
    return still


def foot_load_levers(robot: Robot) -> Array:
    """From joint torques to the share of the weight on each foot, in the pose of `home`."""
    model, data = robot.model, mujoco.MjData(robot.model)
    data.qpos[:] = robot.home_qpos
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    weight, levers = model.body_subtreemass[robot.base.body] * model.opt.gravity, []
    for sole in robot.base.ground.soles:
        jacobians = np.zeros((len(sole), 3, model.nv))
        for at, jacobian in zip(sole, jacobians, strict=True):
            mujoco.mj_jacGeom(model, data, jacobian, None, robot.base.ground.feet[at])
        slopes = jacobians[..., robot.dof_index].reshape(-1, robot.size)
        levers.append(np.tile(weight, len(sole)) @ np.linalg.pinv(slopes.T, rcond=0.02))
    scaled: Array = np.array(levers) / (weight @ weight)
    return scaled


def state_estimator(robot: Robot, has_velocity: bool | None = None) -> StateEstimator:
    """A new one. By default the base's velocity is measured if the robot file has odometry."""
    has_velocity = not robot.base.estimates_velocity if has_velocity is None else has_velocity
    if robot.base.ground.feet:
        return LeggedEstimator(robot, has_velocity)
    if not has_velocity:
        raise InputError(NO_FEET)
    return StateEstimator()


def velocity_estimator(robot: Robot) -> StateEstimator:
    """For a policy by itself, which has no use for the ground: idle unless the legs are needed."""
    return state_estimator(robot) if robot.base.estimates_velocity else StateEstimator()
