"""What a policy may know at one step."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import mujoco

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot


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
    """A network's last output, or a Python policy's last command. It starts at zero."""
    model: mujoco.MjModel = field(repr=False)
    qpos: Array = field(repr=False)
    """The simulator's state, for terms that need MuJoCo."""
    qvel: Array = field(repr=False)
    inputs: Mapping[str, Array] = field(default_factory=dict, repr=False)
    """The newest values of the robot file's `inputs`. A stand-in robot has none."""


class StateReader:
    def __init__(self, robot: Robot, base_site: str | None, rate: float) -> None:
        self._robot, self._period = robot, 1 / rate
        self._frame = robot.base.frame(base_site)

    def __call__(
        self,
        step: int,
        qpos: Array,
        qvel: Array,
        goal: Array,
        last_action: Array,
        inputs: Mapping[str, Array] | None = None,
    ) -> PolicyState:
        robot = self._robot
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
            qpos.copy(),
            qvel.copy(),
            inputs or {},
        )
