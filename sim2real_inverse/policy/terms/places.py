"""Terms that say where the tool, an object or the goal is."""

from collections.abc import Callable

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import Read, plain, term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.poses import composed, pose_in, seen_from
from sim2real_inverse.robot.scene import find_place, scene_of
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm, Place

_Pose = Callable[[PolicyState], Array]


@term(required=("of",), optional=("origin", "frame"))
def _position(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return _vector_to(robot, own, _pose_of(robot, own.of))


@term(goal="pose", optional=("origin", "frame"))
def _goal_position(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    given_in = _pose_of(robot, config.reach.frame if config.reach else None)
    return _vector_to(robot, own, lambda state: composed(given_in(state), state.goal))


@term(required=("of",), optional=("frame", "quaternion"))
def _orientation(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    pose, frame = _pose_of(robot, own.of), _pose_of(robot, own.frame)

    def read(state: PolicyState) -> Array:
        wxyz = seen_from(frame(state), pose(state))[3:]
        return np.roll(-wxyz if wxyz[0] < 0 else wxyz, -(own.quaternion == "xyzw"))

    return plain(read)


def _vector_to(robot: Robot, own: ObservationTerm, end: _Pose) -> Read:
    origin, frame = _pose_of(robot, own.origin or own.frame), _pose_of(robot, own.frame)
    return plain(lambda s: seen_from(np.append(origin(s)[:3], frame(s)[3:]), end(s))[:3])


def _pose_of(robot: Robot, place: Place | str | None) -> _Pose:
    scene = scene_of(robot)
    name = scene.object_at(place, "policy.observations")
    if name is not None and not robot.config.objects[name].tracked:
        raise InputError(f"policy.observations: {name} is not tracked, so its place is not known")
    found = find_place(scene.model, place or "world", "policy.observations")
    return lambda state: pose_in(scene.place(state.qpos, state.objects), found)
