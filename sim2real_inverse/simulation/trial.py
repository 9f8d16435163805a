"""Trying a policy in its own simulator: does it do its job?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goal_bounds import command_range
from sim2real_inverse.policy.goal_errors import BodyPose, is_among_objects, pose_within
from sim2real_inverse.policy.goals import Goal, goal_name
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.schema.policy import ReachConfig
from sim2real_inverse.simulation.falls import Falls
from sim2real_inverse.simulation.object_task import ObjectDistance
from sim2real_inverse.simulation.tasks import (
    EPISODE_SECONDS,
    MotionTask,
    TrackingTask,
    task_for,
    walks,
)

WALKING = np.array([0.5, 0.0, 0.0])  # m/s, m/s and rad/s, within any walking policy's range
_CURVING = np.array([0.4, 0.25, 0.6])  # Likewise, with every axis in use.
_GLANCE = 1.5  # s for each variant, of which there may be hundreds
# Of the squared errors in linear velocity, angular velocity and the direction of gravity.
_SWAY_WEIGHTS = np.array([[1, 1, 1], [0.1, 0.1, 0.25], [0, 0, 1]])
_FAR = 0.05  # m from a pose goal, which is a failure to reach it
_OFF_THE_MOTION = 0.3  # rad RMS, which is a failure to track
_OFF_COURSE = 0.6  # Of the commanded speed, which is a failure to walk.


@dataclass(frozen=True)
class Trial:
    summary: str
    shortfall: float
    """0 is perfect, and above 1 the policy has failed."""
    motion: Recording
    figures: dict[str, float] = field(default_factory=dict)


def try_policy(robot: Robot, longest: float | None = None) -> Trial:
    """On a plain goal of its own kind, for an episode or a whole reference motion."""
    seconds = longest or EPISODE_SECONDS
    config, rollout = robot.config.required_policy, Rollout(robot, load_policy(robot))
    if walks(robot):
        command = np.clip(WALKING, *command_range(robot))
        return _walk(robot, command, rollout.run([(0.0, command)], seconds))
    if goal_name(config) == "motion":
        return _track(robot, rollout, longest)
    if (
        (config.type == "network" or config.type == "python")
        and goal_name(config) == "pose"
        and config.reach is not None
    ):
        goal = pose_within(config.reach, np.full(6, 0.5))
        return _reach(robot, config.reach, goal, rollout.run([(0.0, goal)], seconds))
    motion = rollout.run(task_goals(robot, 0), seconds)
    if fallen := _fallen(Falls(robot), motion):
        return fallen
    is_finite = np.isfinite(motion.command).all()
    summary = f"runs for {seconds:g} s" if is_finite else "gives commands that are not finite"
    if is_finite and config.type == "computed_torque":
        task = TrackingTask(robot)
        task.draw(np.random.default_rng([2, 0]))
        states = zip(motion.time, motion.qpos, motion.qvel, strict=True)
        error = math.sqrt(fmean(task.squared_error(*state) for state in states))
        summary = f"follows a trajectory to within {error:.2g} rad"
    return Trial(summary, 0.0 if is_finite else np.inf, motion)


def clumsiness(robot: Robot) -> float:
    """A quick score, to compare variants of one policy. A robust gait survives some mistakes, but
    then follows a curve less well, and sways."""
    if not walks(robot):
        return 1 + try_policy(robot, _GLANCE).shortfall
    motion = Rollout(robot, load_policy(robot)).run([(0.0, _CURVING)], _GLANCE)
    later = motion[len(motion) // 3 :: 5]
    errors = np.array([*map(robot.base.frame().measure, later.qpos, later.qvel)])
    errors -= [[*_CURVING[:2], 0], [0, 0, _CURVING[2]], [0, 0, -1]]
    return float(np.sqrt((errors**2 * _SWAY_WEIGHTS).sum(axis=(1, 2)).mean()))


def task_goals(robot: Robot, seed: int) -> list[tuple[float, Goal]]:
    """An episode of the built-in task, or no goals where there is none."""
    try:
        return task_for(robot).draw(np.random.default_rng([2, seed]))
    except InputError:
        return []


def _fallen(has_fallen: Callable[[Array], bool], motion: Recording) -> Trial | None:
    fall = next((row for row, qpos in enumerate(motion.qpos) if has_fallen(qpos)), None)
    if fall is None:
        return None
    at, upright = motion.time[fall], motion[: max(fall, 1)]
    figures = {"distance": _distance(upright), "fell": True}
    return Trial(f"falls after {at:.1f} s", 4 - at / motion.time[-1], upright, figures)


def _distance(motion: Recording) -> float:
    return float(np.linalg.norm(motion.qpos[-1, :2] - motion.qpos[0, :2]))


def _walk(robot: Robot, command: Array, motion: Recording) -> Trial:
    if fallen := _fallen(Falls(robot), motion):
        return fallen
    later, distance = motion[len(motion) // 3 :], _distance(motion)
    linear, angular, _ = np.mean([*map(robot.base.frame().measure, later.qpos, later.qvel)], axis=0)
    error = np.linalg.norm([*linear[:2], 0.5 * angular[2]] - command) / WALKING[0]
    summary = (
        f"{'rolls' if robot.wheels.any() else 'walks'} {distance:.2f} m in {motion.time[-1]:.0f} s"
        f" at a command of {command[0]:g} m/s"
    )
    return Trial(summary, float(error / _OFF_COURSE), motion, {"distance": distance, "fell": False})


def _track(robot: Robot, rollout: Rollout, longest: float | None) -> Trial:
    task = MotionTask(robot, from_start=True)
    goals, seconds = task.draw(np.random.default_rng(0)), longest or task.seconds
    rollout.reset(task.start and task.start[:2])
    motion = rollout.run(goals, seconds)
    if fallen := _fallen(task.fallen, motion):
        return fallen
    sample = motion[::10]
    error = math.sqrt(fmean(map(task.squared_error, sample.time, sample.qpos, sample.qvel)))
    summary = f"follows its motion for {seconds:.0f} s, to within {error:.3f} rad"
    return Trial(summary, error / _OFF_THE_MOTION, motion, {"motion_error": error, "fell": False})


def _reach(robot: Robot, reach: ReachConfig, goal: Array, motion: Recording) -> Trial:
    if is_among_objects(robot, reach):
        distance = ObjectDistance(robot, reach)(goal, motion.qpos[-1])
        summary = f"brings {reach.body} within {distance:.3f} m of its goal"
        return Trial(summary, distance / _FAR, motion, {"goal_distance": distance})
    pose = BodyPose(robot, reach)(motion.qpos[-1, : robot.model.nq])
    distance = float(np.linalg.norm(pose[:3] - goal[:3]))
    angle = 2 * float(np.arccos(min(1.0, abs(float(pose[3:] @ goal[3:])))))
    summary = f"brings {reach.body} within {distance:.3f} m and {angle:.2f} rad of its goal"
    figures = {"goal_distance": distance, "goal_angle": angle}
    # A tool's frame is often turned from one model of a robot to another, so only distance counts.
    return Trial(summary, distance / _FAR, motion, figures)


def can_stand(robot: Robot, seconds: float) -> bool:
    """Whether the servos alone keep a floating base up at `home`, as a biped's do not."""
    data = mujoco.MjData(robot.model)
    data.qpos[:], data.ctrl[:] = (
        robot.base.ground.place(robot.home_qpos),
        robot.drives.choose(robot.home, 0.0),
    )
    mujoco.mj_step(robot.model, data, round(seconds / robot.model.opt.timestep))
    return not Falls(robot)(data.qpos)
