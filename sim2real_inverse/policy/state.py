"""What a policy may know at one step."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import pose_in
from sim2real_inverse.robot.scene import ObjectStates, find_place, scene_of


@dataclass(frozen=True)
class PolicyState:
    """The argument of a Python policy or term. Joints are in the order of `joints`."""

    time: float
    """Seconds of policy steps since it began, this one included."""
    joint_position: Array
    """rad. `home` is not subtracted."""
    joint_velocity: Array
    base_linear_velocity: Array
    """These three are in the frame of `base_site`. A fixed base is level and at rest."""
    base_angular_velocity: Array
    projected_gravity: Array
    goal: Array
    """Forward, sideways and turning velocity; a position and a wxyz quaternion; or the time in a
    reference motion."""
    last_action: Array
    """A network's last output, or what a Python policy last returned. It starts at zero."""
    model: mujoco.MjModel = field(repr=False)
    qpos: Array = field(repr=False)
    """The simulator's state, for terms that need MuJoCo."""
    qvel: Array = field(repr=False)
    inputs: Mapping[str, Array] = field(repr=False)
    """The newest values of the robot file's `inputs`, of which a stand-in robot has none; and the
    newest picture from each of its `cameras`, as rows, columns and channels of floats."""
    objects: ObjectStates = field(repr=False)
    """A tracked body's position and wxyz quaternion in the world's frame, or a tracked joint's
    position and velocity."""
    pose: Callable[[str], Array] = field(repr=False)
    """From the name of any site or body to its position and wxyz quaternion, in that frame."""


class StateReader:
    def __init__(self, robot: Robot, base_site: str | None, rate: float) -> None:
        self._robot, self._period = robot, 1 / rate
        self._frame = robot.base.frame(base_site)
        self._resting = scene_of(robot).resting if robot.config.objects else {}
        self._blank = {
            name: np.zeros(own.shape, np.float32) for name, own in robot.config.cameras.items()
        }

    def __call__(
        self,
        step: int,
        qpos: Array,
        qvel: Array,
        goal: Array,
        last_action: Array,
        inputs: Mapping[str, Array] | None = None,
        objects: ObjectStates | None = None,
    ) -> PolicyState:
        robot, qpos, objects = self._robot, qpos.copy(), objects or self._resting
        linear, angular, down = self._frame.measure(qpos, qvel)
        q, dq = qpos[robot.qpos_index], qvel[robot.dof_index]
        return PolicyState(
            step * self._period,
            q,
            dq,
            linear,
            angular,
            down,
            goal,
            last_action,
            robot.model,
            qpos,
            qvel.copy(),
            {**self._blank, **(inputs or {})},
            objects,
            partial(self._pose, qpos, objects),
        )

    def _pose(self, qpos: Array, objects: ObjectStates, name: str) -> Array:
        scene = scene_of(self._robot)
        return pose_in(scene.place(qpos, objects), find_place(scene.model, name, "state.pose"))
