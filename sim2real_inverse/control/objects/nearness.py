"""Which of an arm's parts are at which object, as closely as a tracker can tell."""

from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.description.mechanism import joints_above
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import Scene

_NEAR = 0.015  # m: a tracker's error, and what an object moves while its news is on the way
_SQUEEZE = 0.05  # Of the most that a gripper can give.
_OPPOSED = -0.8  # The cosine between two contacts' normals, within which friction holds.
_AT_ITS_END = 0.02  # Of its range: there it presses on its own stop.


class Hand(NamedTuple):
    joint: int
    """Its gripper, among the robot's joints."""
    body: int
    fingers: frozenset[int]
    """The bodies that the gripper moves."""
    palm: frozenset[int]
    """Those that are fixed to `body`, which may have a jaw."""

    def pinches(self, near: list["Approach"]) -> bool:
        """Whether it has the object between two of its parts. Fingers that push one do not."""
        moving = [own.direction for own in near if own.body in self.fingers]
        others = [own.direction for own in near if own.body in self.fingers | self.palm]
        return any(one @ other < _OPPOSED for one in moving for other in others)


class Approach(NamedTuple):
    """Of one of the robot's shapes to an object."""

    body: int
    direction: Array


class Nearness:
    def __init__(self, robot: Robot, scene: Scene) -> None:
        self._robot, self._model = robot, (model := scene.model)
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        above = [joints_above(model, body) for body in range(model.nbody)]

        def moved_by(joints: set[int]) -> list[int]:
            return [body for body in range(model.nbody) if above[body] & joints]

        def geoms(joints: set[int]) -> Array:
            return np.flatnonzero(collides & np.isin(model.geom_bodyid, moved_by(joints)))

        driven = [model.joint(name).id for name in robot.joints]
        self._own = geoms({*driven, *scene.followers})
        self._geoms = {
            name: geoms({int(model.dof_jntid[own.dofs.start])})
            for name, own in scene.objects.items()
        }
        self._hands = []
        for index in np.flatnonzero(robot.grippers).tolist():
            joint = driven[index]
            linked = {own for own, leader in scene.followers.items() if leader == joint}
            body = int(model.body_parentid[model.jnt_bodyid[joint]])
            palm = np.flatnonzero(model.body_weldid == model.body_weldid[body]).tolist()
            self._hands.append(
                Hand(index, body, frozenset(moved_by({joint, *linked})), frozenset(palm))
            )
        drives, self._span = robot.drives, robot.limits.upper - robot.limits.lower
        pull = np.where(drives.servos, drives.gain * np.minimum(self._span, 1.0), np.inf)
        self._least = _SQUEEZE * np.minimum(drives.effort, pull)

    def approaches(self, data: mujoco.MjData, name: str) -> list[Approach]:
        """Those that are near an object, once all bodies have been placed."""
        model, theirs = self._model, self._geoms[name]
        apart = np.linalg.norm(data.geom_xpos[self._own, None] - data.geom_xpos[theirs], axis=2)
        apart -= model.geom_rbound[self._own, None] + model.geom_rbound[theirs]
        found, ends = [], np.empty(6)
        for row, column in np.argwhere(apart < _NEAR):
            own = self._own[row]
            gap = mujoco.mj_geomDistance(model, data, own, theirs[column], _NEAR, ends)
            if gap < _NEAR:
                found.append(
                    Approach(int(model.geom_bodyid[own]), (ends[3:] - ends[:3]) / (gap or 1.0))
                )
        return found

    def squeezing(self, q: Array, dq: Array, command: Array) -> list[Hand]:
        """The hands whose gripper pushes against something."""
        limits, room = self._robot.limits, _AT_ITS_END * np.minimum(self._span, 1.0)
        pushes = np.abs(self._robot.drives.torque_of(command, q, dq)) > self._least
        pushes &= (q > limits.lower + room) & (q < limits.upper - room)
        return [hand for hand in self._hands if pushes[hand.joint]]
