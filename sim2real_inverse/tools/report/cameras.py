"""What a report says of the cameras."""

from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.camera_fit import fit_camera
from sim2real_inverse.learning.camera.translator import translated_cameras
from sim2real_inverse.learning.camera.wording import camera_values, describe_camera
from sim2real_inverse.learning.explaining.explanation import Estimate
from sim2real_inverse.recordings.footage import load_footage
from sim2real_inverse.robot.model import Robot


def camera_findings(robot: Robot, bags: list[Path]) -> tuple[list[str], dict[str, Estimate]]:
    """A sentence on each camera that the model has, and the values behind them."""
    findings, values = [], dict[str, Estimate]()
    for name in translated_cameras(robot):
        try:
            if (footage := load_footage(bags, robot, name)) is None:
                raise InputError("the recordings hold none of its pictures")
            twin = fit_camera(robot, name, footage)
        except InputError as error:
            findings.append(f"The camera {name} was not fitted: {error}")
            continue
        fovy = float(robot.model.camera(robot.config.cameras[name].camera).fovy[0])
        findings.append(describe_camera(name, twin, fovy))
        values |= {key: Estimate(*own) for key, own in camera_values(name, twin, fovy).items()}
    return findings, values
