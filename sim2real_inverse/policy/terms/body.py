"""Terms of the robot's own state, and the user's own."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.entry_point import UserFunction
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import (
    Memory,
    Read,
    from_input,
    input_size,
    is_of_the_scene,
    joints_of,
    plain,
    scene_joints,
    term,
)
from sim2real_inverse.robot.frames import FloatingFrame
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.scene import scene_of
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm


@term(needs_imu=True, optional=("at",))
def _base_linear_velocity(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    if own.at is None:
        return plain(lambda state: state.base_linear_velocity)
    centre = FloatingFrame(robot.base.centre, np.eye(3))
    return plain(lambda state: centre.measure(state.qpos, state.qvel)[0])


@term(needs_imu=True)
def _base_angular_velocity(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: state.base_angular_velocity)


@term(needs_imu=True)
def _projected_gravity(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: state.projected_gravity)


@term(needs_imu=True)
def _accelerometer(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    """The mean over the last step, since a planned state has no sensor to ask."""
    place = robot.base.place(config.base_site)

    def read(state: PolicyState, memory: Memory) -> tuple[Array, Memory]:
        _, axes, velocity, _ = place(state.qpos, state.qvel)
        change = config.rate * (velocity - memory.get("velocity", velocity))
        return (change - robot.model.opt.gravity) @ axes, {"velocity": velocity}

    return read


@term(optional=("joints",))
def _joint_position(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    if is_of_the_scene(robot, own):
        return _of_the_scene(robot, own, 0)
    joints = joints_of(robot, config, own)
    return plain(lambda state: state.joint_position[joints])


@term(optional=("joints",))
def _joint_velocity(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    if is_of_the_scene(robot, own):
        return _of_the_scene(robot, own, 1)
    joints = joints_of(robot, config, own)
    return plain(lambda state: state.joint_velocity[joints])


def _of_the_scene(robot: Robot, own: ObservationTerm, row: int) -> Read:
    scene, places = scene_of(robot), scene_joints(robot, own)[row]
    return plain(lambda s: scene.joint_states(s.qpos, s.qvel, s.objects)[row][places])


@term()
def _last_action(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: state.last_action)


@term(required=("value",))
def _constant(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: np.array(own.value))


@term(required=("source",), optional=("value",))
def _input(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    values = np.array(own.value or [0.0])
    if len(values) == 1:
        values = values.repeat(input_size(robot, own.source or ""))
    return from_input(robot, own, plain(lambda state: values), len(values))


@term(required=("entry",))
def _python(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return UserFunction(own.entry or "", "policy.observations")
