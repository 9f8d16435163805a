"""What a policy is rewarded for. Rewards lie between 0 and 1, so that falling never pays."""

import math
from typing import NamedTuple, Protocol

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.goal_errors import BodyPose, pose_within
from sim2real_inverse.policy.goals import goal_name
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig, ReachConfig
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.tasks import VelocityTask

# A little wider than the scoring task's commands.
_SLOWEST, _FASTEST = [-0.9, -0.45, -0.9], [1.1, 0.45, 0.9]
# Of the goals: an even draw would hardly ever give these.
_STANDING_SHARE, _ONE_AXIS_SHARE = 0.12, 0.2
_STANDING = 0.05  # m/s, below which a command means to stand
_ASTRAY = 0.25  # m outside the goals' box, which ends an episode
_SWING = 0.22
"""A foot's clearance, as a share of the robot's height."""


class Outcome(NamedTuple):
    reward: float
    squared_error: float
    fell: bool
    truth: Array
    """What the critic may know and the robot cannot measure."""


class Objective(Protocol):
    unit: str

    def begin(self, plant: Plant, random: np.random.Generator) -> None:
        """Puts the robot in a state to start from."""

    def draw_goal(self, random: np.random.Generator) -> Array:
        """The next goal of the episode."""

    def judge(self, plant: Plant, goal: Array, time: float, jerk: float) -> Outcome:
        """`jerk` is the mean square of the action's change."""


def objective_for(robot: Robot, layout: NetworkConfig) -> Objective:
    """By the kind of goal that the policy observes."""
    action = layout.action
    if robot.config.objects or action.relative_to or action.tool or action.binary:
        raise InputError("a policy can be trained with no objects, and absolute actions for joints")
    if any(term.port or term.name == "camera" for term in layout.observations):
        raise InputError("PPO trains a network with one input; for a camera, give --teacher")
    if goal_name(layout) == "velocity" and robot.base.has_floor:
        return Walking(robot, layout)
    if goal_name(layout) == "pose" and layout.reach is not None:
        return Reaching(robot, layout, layout.reach)
    raise InputError(
        "there is no reward for this policy: it needs a floating base and velocity_command, or"
        " pose_goal and policy.reach; leave out `policy` to get one of those"
    )


class Walking(Objective):
    """Follow a velocity. With a gait clock, neighbouring feet take turns: a trot, on four legs."""

    unit = "m/s"

    def __init__(self, robot: Robot, layout: NetworkConfig) -> None:
        self._robot, self._rate = robot, layout.rate
        self._frame, self._task = robot.base.frame(layout.base_site), VelocityTask(robot, None)
        self._period = next((term.period for term in layout.observations if term.period), None)
        ground, data = robot.base.ground, mujoco.MjData(robot.model)
        data.qpos[:] = ground.place(robot.home_qpos)
        mujoco.mj_kinematics(robot.model, data)
        self._height = float(data.qpos[2])
        down = ground.feet
        self._feet = np.array(list({robot.model.geom_bodyid[geom]: geom for geom in down}.values()))
        self._soles = data.geom_xpos[self._feet, 2].copy()
        self._turns = _taking_turns(data.geom_xpos[self._feet] - data.qpos[:3])
        effort = robot.drives.effort
        self._per_effort = 1 / np.where(np.isfinite(effort), effort, robot.drives.kp)

    def begin(self, plant: Plant, random: np.random.Generator) -> None:
        robot, data, heading = self._robot, plant.data, random.uniform(-math.pi, math.pi)
        data.qpos[robot.qpos_index] += random.uniform(-0.08, 0.08, robot.size)
        facing = [math.cos(heading / 2), 0.0, 0.0, math.sin(heading / 2)]
        mujoco.mju_mulQuat(data.qpos[3:7], np.array(facing), data.qpos[3:7].copy())
        data.qpos[2] += 0.03 * self._height + plant.terrain.step
        plant.terrain.scatter(data, random)
        data.qvel[:2] = random.uniform(-0.2, 0.2, 2)
        mujoco.mj_kinematics(plant.model, data)
        self._last_feet = data.geom_xpos[self._feet]

    def draw_goal(self, random: np.random.Generator) -> Array:
        goal, kind = random.uniform(_SLOWEST, _FASTEST), random.random()
        if kind < _STANDING_SHARE + _ONE_AXIS_SHARE:
            goal *= (np.arange(3) == random.choice([0, 0, 1, 2])) * (kind > _STANDING_SHARE)
        return goal

    def judge(self, plant: Plant, goal: Array, time: float, jerk: float) -> Outcome:
        robot, data = self._robot, plant.data
        linear, angular, down = self._frame.measure(data.qpos, data.qvel)
        (vx, vy, vz), (roll, pitch, yaw), (x, y, turn) = (
            v.tolist() for v in (linear, angular, goal)
        )
        missed, misturned = (vx - x) ** 2 + (vy - y) ** 2, (yaw - turn) ** 2

        feet = data.geom_xpos[self._feet]
        sliding = (((feet - self._last_feet)[:, :2] * self._rate) ** 2).sum(axis=1)
        self._last_feet, floor = feet, plant.terrain.heights(feet[:, :2], data)
        lifts = (feet[:, 2] - floor - self._soles) / (_SWING * self._height)
        touching = lifts < 0.1
        stands = math.hypot(x, y, turn) < _STANDING
        if stands or self._period is None:
            stepping = math.exp(-float(lifts @ lifts)) if stands else 1.0
        else:
            astray = lifts - np.maximum(0.0, self._turns * math.sin(math.tau * time / self._period))
            stepping = math.exp(-6.0 * float(astray @ astray) / len(astray))

        raised = (data.qpos[2] - floor.sum() / len(floor)) / self._height - 1
        bent = data.qpos[robot.qpos_index] - robot.home
        load = data.actuator_force * self._per_effort
        costs = (
            0.6 * vz**2
            + 0.04 * (roll**2 + pitch**2)
            + 4.0 * (1 - down[2] ** 2)
            + 6.0 * raised**2
            + 0.25 * float(sliding @ touching)
            + 0.12 * jerk
            + ((6.0 if stands else 1.2) * float(bent @ bent) + 0.8 * float(load @ load))
            / robot.size
        )
        gains = (
            0.3 * math.exp(-missed / 0.3)
            + 0.2 * math.exp(-missed / 0.03)
            + 0.1 * math.exp(-misturned / 0.4)
            + 0.1 * math.exp(-misturned / 0.05)
            + 0.3 * stepping
        )
        push = data.xfrc_applied[robot.base.body, :3] @ data.xmat[robot.base.body].reshape(3, 3)
        truth = np.concatenate([linear, angular, down, [raised], lifts, touching, load, push / 100])
        error = missed + 0.25 * misturned
        # This falls off slowly, so that even flailing can tell better from worse.
        return Outcome(gains / (1 + costs), error, self._task.fallen(data.qpos), truth)


def _taking_turns(feet: Array) -> Array:
    """1 or -1 for each foot, changing from one to the next along a side, and across the body."""
    left = feet[:, 1] > 0
    ahead = ((feet[:, 0] > feet[:, :1]) & (left == left[:, None])).sum(axis=1)
    return 1.0 - 2 * ((ahead + left) % 2)


class Reaching(Objective):
    """Bring a body to a pose, and rest there."""

    unit = "m"

    def __init__(self, robot: Robot, layout: NetworkConfig, reach: ReachConfig) -> None:
        self._robot, self._reach, self._pose = robot, reach, BodyPose(robot, reach)
        corners = np.array([reach.lower, reach.upper, self._pose(robot.home_qpos)[:3]])
        # An arm that has collapsed would spend the rest of its episode learning nothing.
        self._bounds = corners.min(axis=0) - _ASTRAY, corners.max(axis=0) + _ASTRAY

    def begin(self, plant: Plant, random: np.random.Generator) -> None:
        robot = self._robot
        pose = robot.home + random.uniform(-0.2, 0.2, robot.size)
        plant.data.qpos[robot.qpos_index] = np.clip(pose, robot.limits.lower, robot.limits.upper)
        mujoco.mj_kinematics(plant.model, plant.data)

    def draw_goal(self, random: np.random.Generator) -> Array:
        return pose_within(self._reach, random.random(6))

    def judge(self, plant: Plant, goal: Array, time: float, jerk: float) -> Outcome:
        data, turn = plant.data, np.empty(3)
        pose = self._pose.read(data)
        offset, dq = goal[:3] - pose[:3], data.qvel[self._robot.dof_index]
        mujoco.mju_subQuat(turn, goal[3:], pose[3:])
        distance, angle = math.hypot(*offset), math.hypot(*turn)
        gains = 0.5 / (1 + distance / 0.2) + 0.3 / (1 + distance / 0.02) + 0.2 / (1 + angle / 0.5)
        costs = 0.1 * jerk + 0.05 * float(dq @ dq) / len(dq)
        is_lost = (np.clip(pose[:3], *self._bounds) != pose[:3]).any()
        return Outcome(
            gains / (1 + costs), distance**2, bool(is_lost), np.concatenate([offset, turn, dq])
        )
