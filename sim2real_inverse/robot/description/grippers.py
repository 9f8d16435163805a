"""Which commanded joints are grippers."""

import re

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.robot.description.mechanism import actuators_on, joints_above
from sim2real_inverse.schema.robot_file import RobotConfig

FINGER = re.compile("grip|finger|jaw|knuckle", re.IGNORECASE)


def find_grippers(model: mujoco.MjModel, config: RobotConfig) -> Array:
    """For each of the robot file's joints, whether it is one. A hand's fingers are not, since they
    have several joints each, and a policy that moves them wants them corrected."""
    if config.grippers is not None:
        for name in config.grippers:
            if name not in config.joints:
                raise InputError(f"grippers: {unknown('joint', name, config.joints)}")
        return np.isin(config.joints, config.grippers)
    ids = {name: model.joint(name).id for name in config.joints}
    above = {own: joints_above(model, model.jnt_bodyid[own]) - {own} for own in ids.values()}
    fingers = {own for name, own in ids.items() if _is_named_so(model, name)}
    carrying = set().union(*above.values())
    return np.array([own in fingers - carrying and not above[own] & fingers for own in above])


def _is_named_so(model: mujoco.MjModel, joint: str) -> bool:
    """Makers number some grippers' joints, and name only their actuators."""
    names = [joint, *(actuator.name for actuator, _ in actuators_on(model, joint))]
    return any(map(FINGER.search, names))
