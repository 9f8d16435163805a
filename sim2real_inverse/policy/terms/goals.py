"""Terms that show a policy its goal."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.reference import reference_of
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import Memory, Read, joints_of, plain, term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import TO_XYZW
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm

_SKIP = 0.25  # s of the motion from one step to the next, beyond which it has begun anew


@term(goal="velocity")
def _velocity_command(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: state.goal)


@term(goal="pose", optional=("quaternion",))
def _pose_goal(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    order = TO_XYZW if own.quaternion == "xyzw" else slice(None)
    return plain(lambda state: state.goal[order])


@term(goal="motion", optional=("joints",))
def _motion_joints(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    reference, joints = reference_of(robot, config), joints_of(robot, config, own)

    def read(state: PolicyState) -> Array:
        qpos, qvel = reference.at(state.goal[0])
        return np.concatenate([qpos[robot.qpos_index[joints]], qvel[robot.dof_index[joints]]])

    return plain(read)


@term(goal="motion", needs_imu=True)
def _motion_anchor_orientation(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    anchor = _Anchor(robot, config)

    def read(state: PolicyState, memory: Memory) -> tuple[Array, Memory]:
        _, axes, memory = anchor(state, memory)
        return axes[:, :2].ravel(), memory

    return read


@term(goal="motion", needs_imu=True)
def _motion_anchor_position(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    anchor = _Anchor(robot, config)
    return lambda state, memory: anchor(state, memory)[::2]


class _Anchor:
    """The reference's anchor, seen from the robot's. The motion is laid down where the robot
    stands, and as it faces, when it begins. From there the robot's way is reckoned by its speed."""

    def __init__(self, robot: Robot, config: NetworkConfig) -> None:
        self._reference, self._period = reference_of(robot, config), 1 / config.rate
        self._ground = robot.base.ground
        anchor = config.motion.anchor if config.motion else None
        self._place = robot.base.place(anchor, "policy.motion.anchor")

    def __call__(self, state: PolicyState, memory: Memory) -> tuple[Array, Array, Memory]:
        time, qpos = float(state.goal[0]), self._ground.located(state.qpos).copy()
        qpos[:2] = 0.0
        own, own_axes = self._place.pose(qpos)
        wanted, axes = self._place.pose(self._reference.at(time)[0])
        if abs(time - memory.get("time", math.inf)) > _SKIP + self._period:
            angle = math.atan2(own_axes[1, 0], own_axes[0, 0]) - math.atan2(axes[1, 0], axes[0, 0])
            cos, sin = math.cos(angle), math.sin(angle)
            turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
            base = (turn @ wanted - own) * [1, 1, 0]
        else:
            turn, base = memory["turn"], memory["base"] + state.qvel[:3] * [1, 1, 0] * self._period
        memory = {"time": time, "turn": turn, "base": base}
        return (turn @ wanted - base - own) @ own_axes, own_axes.T @ turn @ axes, memory
