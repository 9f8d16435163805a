"""A stand-in's motors and their friction, where these change with load and speed."""

import math
import warnings
from collections import deque
from pathlib import Path
from typing import Any, Literal

import mujoco
import numpy as np
from pydantic import BaseModel, ValidationError

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.inverse_model.twin import masses_changed
from sim2real_inverse.policy.runtimes.loading import is_torchscript
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.fields import NonNegative, Positive
from sim2real_inverse.simulation.stand_in.drive_gap import ActuatorNetwork, DriveGap


class _Bam(BaseModel):
    """The keys that Rhoban's friction models m1 to m4 have."""

    model: Literal["m1", "m2", "m3", "m4"]
    armature: NonNegative
    friction_viscous: NonNegative
    friction_base: NonNegative
    friction_stribeck: NonNegative = 0.0
    load_friction_base: NonNegative = 0.0
    load_friction_stribeck: NonNegative = 0.0
    dtheta_stribeck: Positive = 1.0
    alpha: Positive = 1.0


def _read_bam(path: Path) -> _Bam:
    try:
        return _Bam.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"drives.bam: {path.name}: {key}{first['msg']}") from None


class _LearnedServo:
    def __init__(self, robot: Robot, config: ActuatorNetwork) -> None:
        import torch

        if not robot.drives.servos.all():
            raise InputError("drives.network needs actuation.mode: position")
        self._torch, self._scale = torch, robot.drives.kp / config.kp
        self._ages = np.arange(config.history) * config.step / robot.dt
        self._past: deque[Array] = deque(maxlen=math.ceil(self._ages[-1]) + 2)
        if not is_torchscript(config.file):
            raise InputError(f"drives.network.file: {config.file.name} is not TorchScript")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                self._network: Any = torch.jit.load(str(config.file), map_location="cpu").eval()
            self(robot.home * 0, robot.home * 0).reshape(robot.size)
        except (RuntimeError, ValueError) as error:
            reason = one_line(str(error).strip().rpartition("\n")[2])
            raise InputError(
                f"drives.network.file: {config.file.name} does not give a torque for"
                f" {2 * config.history} values: {reason}"
            ) from None

    def reset(self) -> None:
        self._past.clear()

    def __call__(self, error: Array, dq: Array) -> Array:
        now = np.array([error * self._scale, dq])
        self._past.extendleft([now] * (1 if self._past else self._past.maxlen or 1))
        past, whole = np.array(self._past), self._ages.astype(int)
        rows = past[whole] + (self._ages - whole)[:, None, None] * (past[whole + 1] - past[whole])
        inputs = rows.transpose(2, 1, 0).reshape(len(dq), -1).astype(np.float32)
        with self._torch.no_grad():
            torque: Array = self._network(self._torch.from_numpy(inputs)).numpy().ravel()
        return torque


class Motors:
    """Writes each tick's torque limits and dry friction into the plant's model."""

    def __init__(self, robot: Robot, gap: DriveGap, model: mujoco.MjModel) -> None:
        self._robot, self._model, dofs = robot, model, robot.dof_index
        scale = robot.per_joint(gap.torque_scale, "drives.torque_scale")[:, None]
        model.actuator_gainprm[:, :1] *= scale
        model.actuator_biasprm[:, :3] *= scale
        self._range = gap.voltage * robot.drives.torque_range
        self._speed = gap.voltage * robot.per_joint(
            gap.no_load_speed, "drives.no_load_speed", np.inf
        )
        if (gap.no_load_speed or gap.voltage != 1) and not np.isfinite(self._range).all():
            raise InputError("drives.no_load_speed and drives.voltage need limits.effort")
        dry, rise = model.dof_frictionloss[dofs], gap.stribeck.rise if gap.stribeck else 0.0
        loaded = robot.per_joint(gap.load_friction, "drives.load_friction")
        self._moving = np.array([dry, loaded])
        self._resting = rise * self._moving
        self._knee: Array | float = gap.stribeck.speed if gap.stribeck else 1.0
        self._power: Array | float = 1.0
        self._counts_load = bool(gap.bam)
        if gap.bam:
            self._use_bam([_read_bam(path) for path in gap.bam])
        self._servo = gap.network and _LearnedServo(robot, gap.network)
        if self._servo:
            # Its torque is then the control of a plain motor.
            model.actuator_gainprm[:, 0], model.actuator_biasprm[:, :3] = scale[:, 0], 0.0
            model.actuator_ctrllimited[:] = model.dof_damping[dofs] = 0

    def reset(self) -> None:
        """Forgets the motion so far."""
        if self._servo:
            self._servo.reset()

    def __call__(self, command: Array, q: Array, dq: Array, load: Array) -> Array:
        """The control for MuJoCo. `load` is the torque that the links' weight takes."""
        model = self._model
        if self._servo:
            torque = command = self._servo(q - command, dq)
        else:
            gain, (stiffness, damping) = (
                model.actuator_gainprm[:, 0],
                model.actuator_biasprm[:, 1:3].T,
            )
            torque = gain * command + stiffness * q + damping * dq
        limits = self._range * np.clip(1 + np.outer([1, -1], dq / self._speed), 1e-9, 1)
        model.actuator_forcerange[:] = limits.T
        through = np.abs(np.clip(torque, *limits) + load * self._counts_load)
        slow = np.exp(-(np.abs(dq / self._knee) ** self._power))
        dry, loaded = self._moving + slow * self._resting
        model.dof_frictionloss[self._robot.dof_index] = dry + loaded * through
        return command

    def _use_bam(self, files: list[_Bam]) -> None:
        def each(key: str) -> Array:
            return self._robot.per_joint([getattr(file, key) for file in files], "drives.bam")

        self._moving = np.array([each("friction_base"), each("load_friction_base")])
        self._resting = np.array([each("friction_stribeck"), each("load_friction_stribeck")])
        self._knee, self._power = each("dtheta_stribeck"), each("alpha")
        self._model.dof_armature[self._robot.dof_index] = each("armature")
        self._model.dof_damping[self._robot.dof_index] = each("friction_viscous")
        masses_changed(self._model, [])
