"""Each joint's drive: what its command means, and the torque that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.calibration import EFFORT, POSITION


class Gains(NamedTuple):
    """Each joint's servo: its stiffness, Nm/rad, and its damping, Nm s/rad."""

    kp: Array
    kd: Array


@dataclass(frozen=True)
class Mode:
    """A kind of drive."""

    name: str
    """As in the robot file, and as the field of a `JointState` that holds its commands."""
    unit: str
    row: int
    """Its commands' place among position, velocity and effort."""
    is_servo: bool
    """Whether it closes a loop of its own, and so holds its joint under a constant command."""
    overdrive: float
    """The factor by which commands are exaggerated to shorten the drive's lag."""


MODES = {
    mode.name: mode
    for mode in (
        # Overdriving a torque would multiply its chatter.
        Mode("effort", "Nm", EFFORT, is_servo=False, overdrive=1.0),
        Mode("position", "rad", POSITION, is_servo=True, overdrive=3.0),
    )
}


@dataclass(frozen=True)
class Drives:
    """Each joint's torque is `gain * command - kp * q - kd * dq`, within `torque_range`."""

    modes: tuple[Mode, ...]
    kp: Array
    kd: Array
    torque_range: Array
    """A row of the least, and a row of the most."""

    @cached_property
    def servos(self) -> Array:
        """For each joint, whether its command is a target and not a torque."""
        return np.array([mode.is_servo for mode in self.modes])

    @cached_property
    def hold_themselves(self) -> bool:
        """Whether the robot stays put when commands stop. Under a constant torque it does not."""
        return bool(self.servos.all())

    @cached_property
    def gain(self) -> Array:
        """Torque for each unit of command."""
        return self.choose(self.kp, 1.0)

    @cached_property
    def gains(self) -> Gains:
        """The servos' usual gains, which are zero where a joint takes torques."""
        return Gains(self.kp, self.kd)

    @cached_property
    def effort(self) -> Array:
        """The largest torque, in either direction."""
        return np.abs(self.torque_range).max(axis=0)

    @property
    def mode(self) -> Mode:
        """The one that all joints share, for a message or a label that has room for only one."""
        (mode,) = set(self.modes)
        return mode

    def choose(self, target: Array | float, torque: Array | float) -> Array:
        """For each joint, the value for a drive that takes a `target` or a `torque`."""
        return np.where(self.servos, target, torque)

    def with_gains(self, gains: Gains) -> "Drives":
        """The same drives, under other servo gains."""
        return replace(self, kp=gains.kp, kd=gains.kd)

    def command_for(self, torque: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The command under which drives of this `strength` give `torque` at a state."""
        return self.servos * q + (torque + self.kd * dq) / (self.gain * strength)

    def torque_of(self, command: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The inverse of `command_for`, before the drives saturate."""
        return (command - self.servos * q) * (self.gain * strength) - self.kd * dq

    def write(self, model: mujoco.MjModel) -> None:
        """Sets these gains in a model that has one actuator a joint, in order."""
        model.actuator_gainprm[:, 0] = self.gain
        model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = -self.kp, -self.kd
