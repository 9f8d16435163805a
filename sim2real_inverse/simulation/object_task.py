"""Bringing an object to a goal, or the robot to an object."""

import numpy as np
from numpy.random import Generator

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import pose_in, seen_from, turned
from sim2real_inverse.robot.scene import ObjectStates, find_place, scene_of
from sim2real_inverse.schema.policy import ReachConfig


def scattered(robot: Robot, random: Generator) -> ObjectStates:
    """The objects at an episode's start."""
    scene = scene_of(robot)
    objects = dict(scene.resting)
    for name, own in robot.config.objects.items():
        if scene.objects[name].is_free:
            *shift, yaw = random.uniform(-1, 1, 4) * own.scatter
            objects[name] = turned(objects[name], np.array([0.0, 0.0, yaw]))
            objects[name][:3] += shift
    return objects


class ObjectDistance:
    """From `policy.reach`'s body to a goal, m."""

    def __init__(self, robot: Robot, reach: ReachConfig) -> None:
        self._scene, self._own = scene_of(robot), robot.model.nq
        self._body = find_place(self._scene.model, reach.body, "policy.reach")
        self._frame = find_place(self._scene.model, reach.frame or "world", "policy.reach.frame")

    def __call__(self, goal: Array, truth: Array) -> float:
        """`truth` is the robot's `qpos`, and then the objects' values."""
        data = self._scene.place(truth[: self._own], self._scene.named(truth[self._own :]))
        pose = seen_from(pose_in(data, self._frame), pose_in(data, self._body))
        return float(np.linalg.norm(pose[:3] - goal[:3]))
