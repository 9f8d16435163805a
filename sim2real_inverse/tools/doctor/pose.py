"""What one reading of the joints gives away: units, signs and order."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.rest_pose import rest_pose
from sim2real_inverse.tools.doctor.finding import Finding, error, fine, warning
from sim2real_inverse.tools.doctor.mix_ups import MixUp, all_mix_ups

_SLACK = 0.1  # rad past a limit, which a joint can be pushed by hand
_NOTICEABLE, _GLARING = 0.18, 0.5  # rad from a known pose, for a warning and for an error
_AT_REST = 0.1  # rad/s, below which gravity is most of a joint's effort
# One less the cosine between the measured efforts and those that would hold the model.
_UNLIKE, _ALIKE = 0.1, 0.01


def check_pose(robot: Robot, state: Array) -> list[Finding]:
    """`state` has a row each for position, velocity and effort."""
    q = state[0]
    if found := _wrong_unit(robot, q) or _near_known_pose(robot, q) or _outside(robot, q):
        return [found]
    return [_against_gravity(robot, state) or fine("pose", "the joints are within their limits")]


def _beyond(robot: Robot, q: Array) -> Array:
    return np.abs(robot.limits.beyond(q))


def _wrong_unit(robot: Robot, q: Array) -> Finding | None:
    unlimited = np.isinf(robot.limits.upper) & (np.abs(q) > 3 * math.tau)
    odd = (np.abs(q) > math.tau) & ((_beyond(robot, q) > _SLACK) | unlimited)
    if not odd.any():
        return None
    joint = int((np.abs(q) * odd).argmax())
    name, unit, scale = ("degrees", "deg", math.tau / 360)
    if not robot.hinges[joint]:
        name, unit, scale = ("millimetres", "mm", 1e-3)
    if _beyond(robot, scale * q)[joint] > _SLACK:
        return None
    report = warning if unlimited[joint] else error
    return report(
        "units",
        f"{robot.joints[joint]} reads {q[joint]:.1f}, which looks like {name}",
        f"set ros.unit: {unit}, or for one joint ros.joints.{robot.joints[joint]}.unit",
    )


def _near_known_pose(robot: Robot, q: Array) -> Finding | None:
    """A robot that waits is often at home or lying, but for the joints that are mixed up."""
    best, least = None, math.inf
    for pose in (robot.home, rest_pose(robot)):
        before = np.abs(q - pose)
        for mix_up in all_mix_ups(robot.size):
            after, own = np.abs(mix_up.applied(q) - pose), list(mix_up)
            off = before[own].min()
            explains = off > _NOTICEABLE and after[own].max() < off / 3 and after.max() < off / 2
            if explains and after.sum() < least:
                best, least = (mix_up, off), after.sum()
    if best is None:
        return None
    mix_up, off = best
    report = error if off > _GLARING or _beyond(robot, q).max() > _SLACK else warning
    message = f"the robot looks to be at home or lying, except that {mix_up.describe(robot.joints)}"
    return report(mix_up.check, message, mix_up.mend(robot.joints))


def _outside(robot: Robot, q: Array) -> Finding | None:
    beyond = _beyond(robot, q)
    if beyond.max() <= _SLACK:
        return None
    joint = int(beyond.argmax())
    message = (
        f"{robot.joints[joint]} reads {q[joint]:.2f}, outside its limits of"
        f" {robot.limits.lower[joint]:.2f} to {robot.limits.upper[joint]:.2f}"
    )
    fitting = (m for m in all_mix_ups(robot.size) if _beyond(robot, m.applied(q)).max() <= _SLACK)
    if (mix_up := next(fitting, None)) is None:
        return error("pose", message, f"set ros.joints.{robot.joints[joint]}.offset or .unit")
    message += f"; it would fit if {mix_up.describe(robot.joints)}"
    return error(mix_up.check, message, mix_up.mend(robot.joints))


def _against_gravity(robot: Robot, state: Array) -> Finding | None:
    effort, dynamics = state[2], Dynamics(robot)
    is_moving = np.abs(np.nan_to_num(state[1])).max() > _AT_REST
    if robot.base.moves or is_moving or np.isnan(effort).any():
        return None
    # Currents, and torques without gravity, are much smaller.
    if np.linalg.norm(effort) <= 0.3 * np.linalg.norm(dynamics.gravity(state[0])):
        return None

    def misfit(mix_up: MixUp | None) -> float:
        q, _, measured = state if mix_up is None else mix_up.applied(state)
        needed = dynamics.gravity(q)
        sizes = np.linalg.norm(needed) * np.linalg.norm(measured)
        return float(1 - needed @ measured / sizes) if sizes > 1e-6 else 0.0

    if misfit(None) < _UNLIKE:
        return None
    message = "the joints' efforts are not those that would hold the model against gravity"
    if misfit(best := min(all_mix_ups(robot.size), key=misfit)) < _ALIKE:
        message += f"; they would be if {best.describe(robot.joints)}"
        return warning(best.check, message, best.mend(robot.joints))
    return warning("gravity", message, "check the mounting (the key gravity) and the joints' signs")
