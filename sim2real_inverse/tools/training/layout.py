"""What a policy that is to be trained observes, and what its actions mean."""

import math
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig

_RATE = 50.0  # Hz, as most walking policies have
# A stride takes this share of the period of a pendulum as long as the robot is high.
_STRIDE = 0.37
_REACH = 0.15  # m, from the last link's place at home to the farthest goal on each axis
_ACCELERATION = 10.0  # rad/s^2, for an action of 1


def layout_for(robot: Robot) -> NetworkConfig:
    """The robot file's own network layout, or else a usual one for such a robot."""
    policy = robot.config.policy
    if isinstance(policy, NetworkConfig):
        return policy
    if robot.base.moves and not robot.base.has_floor:
        raise InputError("a policy can be trained for a fixed base, or a floating one on a floor")
    rate = min(_RATE, robot.config.rate)
    keys = _walking(robot, rate) if robot.base.floats else _reaching(robot)
    action: dict[str, Any] = {"scale": 0.3, "clip": 6.0}
    if robot.drives.speed_loops.any():
        action["scale"] = robot.drives.choose(0.3, 0.3, np.where(robot.wheels, 5.0, 0.3)).tolist()
    if not robot.drives.hold_themselves:
        holding = Dynamics(robot).gravity(robot.home)
        scale = 0.2 * robot.drives.effort
        if not robot.base.floats:  # An arm's drives could fling its light joints about.
            scale = np.minimum(scale, _ACCELERATION * robot.free_inertia + 0.3 * np.abs(holding))
        action |= {"scale": scale.round(4).tolist(), "offset": holding.round(4).tolist()}
    # There are no weights yet, so any file will do.
    keys |= {"type": "network", "file": __file__, "rate": rate, "action": action}
    return NetworkConfig.model_validate(keys)


def _walking(robot: Robot, rate: float) -> dict[str, Any]:
    height = robot.base.ground.place(robot.home_qpos)[2]
    steps = 2 * max(1, round(rate * _STRIDE * math.pi * math.sqrt(max(height, 0.0) / 9.81)))
    terms = [
        *["base_linear_velocity"] * (not robot.base.estimates_velocity),
        "base_angular_velocity",
        "projected_gravity",
        "joint_position",
        "joint_velocity",
        "last_action",
        "velocity_command",
        {"gait_phase": {"period": steps / rate}},
    ]
    # With no odometry, the speed has to be read from the last few steps.
    history = {"length": 3, "order": "newest_first", "layout": "by_frame"}
    return {"observations": terms, "history": history if robot.base.estimates_velocity else None}


def _reaching(robot: Robot) -> dict[str, Any]:
    """Goals are in a box round where the last link is at home, with its orientation there."""
    body = int(robot.model.dof_bodyid[robot.dof_index.max()])
    data = mujoco.MjData(robot.model)
    data.qpos[:] = robot.home_qpos
    mujoco.mj_kinematics(robot.model, data)
    turn = data.xmat[body].reshape(3, 3)
    pitch = math.asin(np.clip(-turn[2, 0], -1, 1))
    angles = math.atan2(turn[2, 1], turn[2, 2]), pitch, math.atan2(turn[1, 0], turn[0, 0])
    rpy = np.round(angles, 4).tolist()
    lower, upper = ((data.xpos[body] + side).round(3).tolist() for side in (-_REACH, _REACH))
    reach = {"lower": lower, "upper": upper, "rpy_lower": rpy, "rpy_upper": rpy}
    return {
        "observations": ["joint_position", "joint_velocity", "pose_goal", "last_action"],
        "reach": {"body": robot.body_name(body), **reach},
    }
