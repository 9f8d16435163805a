"""Measured torques in place of commands."""

import copy
from collections.abc import Sequence
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.storage.files import find_bags
from sim2real_inverse.recordings.writing.segments import is_segment
from sim2real_inverse.robot.drives import MODES, Drives
from sim2real_inverse.robot.model import Robot


def as_logged(robot: Robot, paths: Sequence[Path]) -> Robot:
    """Under `log.effort`, the same body on ideal drives, which are told what was measured."""
    config, log = robot.config, robot.config.log
    if log.effort is None:
        return robot
    are_own = [is_segment(bag) for path in paths for bag in find_bags(path)]
    if all(are_own):
        return robot
    if any(are_own):
        raise InputError("a run's bags hold commands, and the others log.effort; use one kind")
    effort = log.effort
    if effort.topic is None and log.position is not None:
        effort = effort.model_copy(update={"topic": log.position.topic})

    command = config.ros.command.model_copy(update={"topic": config.ros.joint_states})
    other = robot.with_known(strength=[1.0], delay=0.0, lag=0.0).with_config(
        log=log.model_copy(update={"command": effort, "effort": effort}),
        ros=config.ros.model_copy(update={"command": command}),
        actuation=config.actuation.model_copy(update={"gravity_compensated": False}),
    )
    own = robot.drives
    other.drives = Drives((MODES["effort"],) * robot.size, 0 * own.kp, 0 * own.kd, own.torque_range)
    other.model = copy.copy(robot.model)
    other.drives.write(other.model)
    return other
