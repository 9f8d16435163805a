"""Where a policy trains: the robot's simulator or its twin, and the ranges around that."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.robot.description.actuators import NOMINAL_GAIN
from sim2real_inverse.robot.limits import clips_targets
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import command_limits, gains, physics, portable
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.simulation.randomising.ranges import Ranges, load_ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.tools.training.environment import RobotEnv
from sim2real_inverse.tools.training.layout import layout_for
from sim2real_inverse.tools.training.learned_forces import LearnedForces


@dataclass(frozen=True)
class Setting:
    config: RobotConfig
    """The user's own, whatever the simulator."""
    layout: NetworkConfig
    ranges: Ranges
    simulator: Robot
    drives: Gap
    twin_digest: str | None
    learned: LearnedForces | None = None

    @staticmethod
    def of(robot: Robot, ranges: str | None, twin: Path | None) -> "Setting":
        """From the options of `train-policy`."""
        simulator, drives, digest, learned = robot, Gap(), None, None
        if twin is not None:
            file = twin / "twin.xml" if twin.is_dir() else twin
            simulator, drives = _load_twin(robot, file)
            digest, network = _digest(file), file.with_name("network.onnx")
            if network.is_file():
                learned, digest = LearnedForces(network, robot), digest + _digest(network)
        loaded = load_ranges(ranges)
        if twin is not None and ranges is None:
            beside = file.with_name("ranges.yaml")
            # The usual range of delays would overrule the twin's own.
            loaded = load_ranges(beside) if beside.is_file() else Ranges(delay=False)
        # The robot file that is written must treat targets as training did.
        clips = {"clip_targets": clips_targets(robot.config, robot.base)}
        config = robot.config.changed(limits=robot.config.limits.model_copy(update=clips))
        return Setting(config, layout_for(robot), loaded, simulator, drives, digest, learned)

    def make_env(self) -> RobotEnv:
        """One environment."""
        return RobotEnv(self.simulator, self.layout, self.ranges, self.drives, self.learned)

    def identity(self) -> dict[str, Any]:
        """What must be the same for training to resume."""
        config, simulator = self.config, self.simulator
        layout = self.layout.model_dump(mode="json", exclude={"file", "known_pairs"})
        code = (file for file in config.changed(policy=self.layout).files if file.suffix == ".py")
        # The first release's checkpoints do not have this range.
        unused = {"roughness"} if self.ranges.roughness is False else None
        return {
            "robot": [
                config.name,
                config.joints,
                config.rate,
                not simulator.drives.hold_themselves,
            ],
            "gains": gains(simulator),
            "model": physics(simulator),
            "limits": command_limits(simulator),
            "home": simulator.home.tolist(),
            "layout": portable(layout),
            "Python terms": [_digest(file) for file in code if file != self.layout.file],
            "--ranges": self.ranges.model_dump(mode="json", exclude=unused),
            "--twin": self.twin_digest,
        }


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _load_twin(robot: Robot, path: Path) -> tuple[Robot, Gap]:
    """The robot with the twin's bodies and joints, and a gap for the twin's drives."""
    if not path.is_file():
        raise InputError(f"no twin at {path}; give the twin.xml that `export` wrote, or its folder")
    drives, actuation = robot.drives, robot.config.actuation.model_copy(update={"armature": None})
    if drives.hold_themselves:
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
    # The robot's gains may have changed since the export. The first release's twins do not say.
    numerics = {model.numeric(i).name: model.numeric(i).data[0] for i in range(model.nnumeric)}
    nominal = [
        numerics.get(NOMINAL_GAIN + j, gain)
        for j, gain in zip(robot.joints, drives.gain, strict=True)
    ]
    first, step = own[0], model.opt.timestep
    lags = model.actuator_dyntype[first] == int(mujoco.mjtDyn.mjDYN_FILTEREXACT)
    return twin, Gap(
        strength=(model.actuator_gainprm[own, 0] / nominal).tolist(),
        delay=float(model.actuator_delay[first]),
        lag=float(step / np.expm1(step / model.actuator_dynprm[first, 0])) if lags else 0.0,
    )
