"""The driver that a robot file describes."""

from collections.abc import Callable

from sim2real_inverse.drivers.driver import Driver
from sim2real_inverse.drivers.interbotix import InterbotixGroup, InterbotixSingle
from sim2real_inverse.drivers.standard import standard_driver
from sim2real_inverse.drivers.unitree import UnitreeGo, UnitreeHg
from sim2real_inverse.errors import InputError
from sim2real_inverse.plugins import load_plugin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import changes_gains
from sim2real_inverse.schema.profiles import shipped_profiles
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.ros import INTERBOTIX_GROUP, INTERBOTIX_SINGLE, LOW_CMD_GO, LOW_CMD_HG

_MAKERS: dict[str, Callable[[RobotConfig], Driver]] = {
    LOW_CMD_GO: UnitreeGo,
    LOW_CMD_HG: UnitreeHg,
    INTERBOTIX_GROUP: InterbotixGroup,
    INTERBOTIX_SINGLE: InterbotixSingle,
}


def load_driver(config: RobotConfig) -> Driver:
    """Another package's, by its name; or else the built-in one for `ros.command.type`."""
    if config.driver is not None and config.driver not in shipped_profiles():
        return load_plugin("drivers", config.driver, shipped_profiles(), Driver)(config)
    return _MAKERS.get(config.ros.command.type, standard_driver)(config)


def require_gains(robot: Robot) -> None:
    """Raises if the robot file changes gains that its driver cannot be sent."""
    config = robot.config
    if not (config.ros.command.kp_topic or load_driver(config).sends_gains):
        if key := changes_gains(robot):
            raise InputError(
                f"{key} has other gains than actuation, and the driver is sent none; give"
                " ros.command.kp_topic and kd_topic, or a driver whose commands hold them"
            )
