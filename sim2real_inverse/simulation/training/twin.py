"""Training in the twin that `export` wrote."""

from pathlib import Path

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.gap import Gap


def load_twin(robot: Robot, path: Path) -> tuple[Robot, Gap]:
    """The robot with the twin's bodies and joints, and a gap for the twin's drives."""
    if not path.is_file():
        raise InputError(f"no twin at {path}; give the twin.xml that `export` wrote, or its folder")
    drives, actuation = robot.drives, robot.config.actuation.model_copy(update={"armature": None})
    if not robot.effort_mode:
        actuation = actuation.model_copy(
            update={"kp": drives.kp.tolist(), "kd": drives.kd.tolist()}
        )
    keys = {"actuation": actuation, "home": robot.home.tolist(), "gravity": None}
    try:
        twin = Robot(robot.config.changed(model=path.resolve(), **keys))
        model = mujoco.MjModel.from_xml_path(str(path))
    except (InputError, ValueError) as error:
        raise InputError(
            f"{path} is not a twin of {robot.config.name}: {one_line(error)}"
        ) from None
    on_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    driven = np.where(on_joint, model.actuator_trnid[:, 0], -1).tolist()
    for name in robot.joints:
        if model.joint(name).id not in driven:
            raise InputError(f"{path} is not a twin of {robot.config.name}: {name} has no actuator")
    own = [driven.index(model.joint(name).id) for name in robot.joints]
    first, step = own[0], model.opt.timestep
    lags = model.actuator_dyntype[first] == int(mujoco.mjtDyn.mjDYN_FILTEREXACT)
    return twin, Gap(
        strength=(model.actuator_gainprm[own, 0] / drives.gain).tolist(),
        delay=float(model.actuator_delay[first]),
        lag=float(step / np.expm1(step / model.actuator_dynprm[first, 0])) if lags else 0.0,
    )
