"""Reacher, Hopper, HalfCheetah and a humanoid, as robots with experts and rewards."""

import importlib.resources
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.random import Generator

from sim2real_inverse.arrays import Array
from sim2real_inverse.benchmarks.planar import PlanarSession
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import InputError, require_extra
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.policy.runtimes.loading import open_network
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.simulation.stand_in.sensors import Measurement
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import VelocityTask, walks
from sim2real_inverse.simulation.trial import WALKING

# The paper's robots are scored under noise that would trip a real one, whatever the method.
# Nor is any of that noise a contact.
_NO_TRIPS = {"max_stray": 1e6, "max_oscillation": 1e6, "contact_force": 1e6}
_PLANAR_ROOT = ("rootx", "rootz", "rooty")


def _robot(name: str, joints: list[str], rate: float, passive: tuple[str, ...] = ()) -> Robot:
    require_extra("gymnasium", "bench", "bench paper")
    config = {
        "name": name,
        "model": Path(
            str(importlib.resources.files("gymnasium")), f"envs/mujoco/assets/{name}.xml"
        ),
        "joints": joints,
        "rate": rate,
        "actuation": {"mode": "effort"},
        "safety": _NO_TRIPS,
        # The task itself is the policy; of this section only the rate is read.
        "policy": {"type": "computed_torque", "rate": rate},
        # These robots' sensors are exact, so the observer can trust a single step.
        "inverse_model": {"observer_time": 1 / rate if passive else 1e-4, "gravity_uncertainty": 3},
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*settotalmass")
        robot = Robot(RobotConfig.model_validate(config), passive)
    # Noise enters before the actuators clip, so cancelling it takes commands beyond their range.
    effort = robot.drives.effort
    robot.limits = replace(
        robot.limits, command_range=(-4 * effort, 4 * effort), correction=3 * effort
    )
    return robot


class PaperTask(Policy):
    """Also the task's expert, as a `Policy`. An action of 1 is the actuator's whole torque."""

    robot: Robot
    steps = 1000
    ticks_a_sample = 1
    memory: Any = None

    @property
    def action_unit(self) -> Array:
        """The command for an action of 1."""
        return self.robot.drives.effort

    def session(self, learns: bool, seed: int) -> StandInSession:
        """One that runs the expert."""
        return StandInSession(self.robot, Trainer if learns else None, seed, policy=self)

    def reset(self, qpos: Array) -> None:
        pass

    def follow(self, goal: Any, now: float) -> None:
        self.memory = goal

    def take_goal(self, memory: Any) -> None:
        self.memory = memory

    def act(self, time: float, qpos: Array, qvel: Array) -> Array:
        return np.clip(self.action(qpos, qvel), -1, 1) * self.robot.drives.effort

    def action(self, qpos: Array, qvel: Array) -> Array:
        """The expert's, from -1 to 1."""
        raise NotImplementedError

    def draw(self, random: Generator) -> tuple[Measurement, Any]:
        """The first state, and the goal."""
        raise NotImplementedError

    def reward(self, before: Array, qpos: Array, action: Array, goal: Any) -> float:
        """`action` is what the actuators gave, noise included."""
        raise NotImplementedError

    def fallen(self, qpos: Array) -> bool:
        """Whether the episode ends here."""
        return False

    def _near_rest(self, random: Generator, position: float, velocity: float) -> Measurement:
        model = self.robot.model
        qpos = model.qpos0 + random.uniform(-position, position, model.nq)
        return Measurement(qpos, random.uniform(-velocity, velocity, model.nv))


@dataclass(frozen=True, eq=False)
class _Reach(Trajectory):
    tip: complex = 0j


class Reacher(PaperTask):
    """The expert is inverse kinematics under a gentle PD law, since actions are costly."""

    steps = 50
    _LINKS = (0.1, 0.11)
    _GAINS = (0.15, 0.05)

    def __init__(self, experts: Path | None = None) -> None:
        self.robot = _robot("reacher", ["joint0", "joint1"], 50)

    def draw(self, random: Generator) -> tuple[Measurement, Any]:
        goal = 0.2 * np.sqrt(random.random()) * np.exp(2j * np.pi * random.random())
        first, second = self._LINKS
        cosine = (abs(goal) ** 2 - first**2 - second**2) / (2 * first * second)
        elbow = np.sign(goal.imag or 1) * min(np.arccos(np.clip(cosine, -1, 1)), 2.9)
        shoulder = np.angle(goal / (first + second * np.exp(1j * elbow)))
        # The expert reads no time. This one gives the goal checks nothing to refuse.
        reach = _Reach(np.ones(1), np.array([[shoulder, elbow]]), tip=goal)
        return self._near_rest(random, 0.1, 0.005), reach

    def action(self, qpos: Array, qvel: Array) -> Array:
        return self._GAINS[0] * (self.memory.positions[0] - qpos) - self._GAINS[1] * qvel

    def reward(self, before: Array, qpos: Array, action: Array, goal: Any) -> float:
        tip = np.dot(self._LINKS, np.exp(1j * np.cumsum(qpos)))
        return float(-abs(tip - goal.tip) - action @ action)


class _Runner(PaperTask):
    def __init__(self, name: str, joints: list[str], rate: float, experts: Path | None) -> None:
        if experts is None or not (experts / f"{name}.onnx").is_file():
            raise InputError(f"{name} needs its expert: give --experts, a folder with {name}.onnx")
        self.robot = _robot(name, joints, rate, _PLANAR_ROOT)
        self._network = open_network(
            experts / f"{name}.onnx", 2 * self.robot.model.nv - 1, len(joints)
        )

    def session(self, learns: bool, seed: int) -> StandInSession:
        return PlanarSession(self.robot, learns, seed, self)

    def _expert(self, observation: Array) -> Array:
        return self._network(observation, None)[0]

    def _speed(self, before: Array, qpos: Array) -> float:
        return float(qpos[0] - before[0]) / self.robot.dt


class Hopper(_Runner):
    def __init__(self, experts: Path | None) -> None:
        super().__init__("hopper", ["thigh_joint", "leg_joint", "foot_joint"], 125, experts)

    def draw(self, random: Generator) -> tuple[Measurement, Any]:
        return self._near_rest(random, 0.005, 0.005), None

    def action(self, qpos: Array, qvel: Array) -> Array:
        return self._expert(np.concatenate([qpos[1:], np.clip(qvel, -10, 10)]))

    def reward(self, before: Array, qpos: Array, action: Array, goal: Any) -> float:
        return self._speed(before, qpos) + (not self.fallen(qpos)) - 1e-3 * float(action @ action)

    def fallen(self, qpos: Array) -> bool:
        return not (qpos[1] > 0.7 and abs(qpos[2]) < 0.2)


class HalfCheetah(_Runner):
    def __init__(self, experts: Path | None) -> None:
        joints = [side + part for side in "bf" for part in ("thigh", "shin", "foot")]
        super().__init__("half_cheetah", joints, 20, experts)

    def draw(self, random: Generator) -> tuple[Measurement, Any]:
        qpos, qvel, _ = self._near_rest(random, 0.1, 0.0)
        return Measurement(qpos, 0.1 * random.standard_normal(len(qvel))), None

    def action(self, qpos: Array, qvel: Array) -> Array:
        return self._expert(np.concatenate([qpos[1:], qvel]))

    def reward(self, before: Array, qpos: Array, action: Array, goal: Any) -> float:
        return self._speed(before, qpos) - 0.1 * float(action @ action)


class Humanoid(PaperTask):
    """An imported biped under its own policy. The return is the distance that it walks."""

    _SECONDS = 10.0

    def __init__(self, robot_file: Path | None) -> None:
        if robot_file is None:
            raise InputError("humanoid needs its robot file: give --humanoid")
        # As in the other tasks, exact sensors let the observer be quick.
        parts = {"observer": True, "observer_time": 0.1, "gravity_uncertainty": 3}
        robot = load_robot(robot_file).with_parts(**parts)
        self.robot = robot.with_config(safety=robot.config.safety.model_copy(update=_NO_TRIPS))
        config = robot.config.required_policy
        if not (config.type == "network" and walks(robot)):
            raise InputError(f"--humanoid: {robot_file} has no network that follows a velocity")
        self.steps = round(self._SECONDS / robot.dt)
        self.ticks_a_sample = round(robot.config.rate / config.rate)
        self._scale = robot.per_joint(config.action.scale, "policy.action.scale")
        self._walking = VelocityTask(robot, None)

    @property
    def action_unit(self) -> Array:
        return np.abs(self._scale)

    def session(self, learns: bool, seed: int) -> StandInSession:
        return StandInSession(self.robot, Trainer if learns else None, seed)

    def draw(self, random: Generator) -> tuple[Measurement, Any]:
        robot, qpos = self.robot, self.robot.home_qpos.copy()
        qpos[robot.qpos_index] += random.uniform(-0.01, 0.01, robot.size)
        return Measurement(robot.base.ground.place(qpos), np.zeros(robot.model.nv)), WALKING

    def reward(self, before: Array, qpos: Array, action: Array, goal: Any) -> float:
        """Along its heading, since nothing tells the policy where it is."""
        forward = np.empty(3)
        mujoco.mju_rotVecQuat(forward, np.array([1.0, 0, 0]), qpos[3:7])
        return float((qpos[:2] - before[:2]) @ forward[:2])

    def fallen(self, qpos: Array) -> bool:
        return self._walking.fallen(qpos)


TASKS = {"reacher": Reacher, "hopper": Hopper, "half_cheetah": HalfCheetah, "humanoid": Humanoid}
