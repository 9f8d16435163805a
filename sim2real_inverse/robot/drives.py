"""Each joint's drive: what its command means, and the torque that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.calibration import EFFORT, POSITION, VELOCITY


class Gains(NamedTuple):
    """Each joint's servo: its stiffness, Nm/rad, and its damping, Nm s/rad."""

    kp: Array
    kd: Array


Order = tuple[Array, Gains]
"""A command, and the gains that go with it."""


@dataclass(frozen=True)
class Mode:
    """A kind of drive."""

    name: str
    """As in the robot file, and as the field of a `JointState` that holds its commands."""
    unit: str
    row: int
    """Its commands' place among position, velocity and effort."""
    overdrive: float
    """The factor by which commands are exaggerated to shorten the drive's lag."""


MODES = {
    mode.name: mode
    for mode in (
        # Overdriving a torque would multiply its chatter.
        Mode("effort", "Nm", EFFORT, overdrive=1.0),
        Mode("position", "rad", POSITION, overdrive=3.0),
        Mode("velocity", "rad/s", VELOCITY, overdrive=3.0),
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
    def rows(self) -> Array:
        """For each joint, its commands' place among position, velocity and effort."""
        return np.array([mode.row for mode in self.modes])

    @cached_property
    def servos(self) -> Array:
        """For each joint, whether its command is a target position."""
        return np.equal(self.rows, POSITION)

    @cached_property
    def speed_loops(self) -> Array:
        """For each joint, whether its command is a velocity, as a wheel's is."""
        return np.equal(self.rows, VELOCITY)

    @cached_property
    def take_torques(self) -> Array:
        """For each joint, whether its command is a torque."""
        return np.equal(self.rows, EFFORT)

    @cached_property
    def hold_themselves(self) -> bool:
        """Whether a constant command can keep the robot still. No constant torque can."""
        return not self.take_torques.any()

    @cached_property
    def gain(self) -> Array:
        """Torque for each unit of command."""
        return self.gain_under(self.gains)

    @cached_property
    def damping(self) -> Array:
        """A position servo's `kd`. A velocity drive's is its gain."""
        return np.where(self.speed_loops, 0.0, self.kd)

    @cached_property
    def shares(self) -> Array:
        """Turn commands of other modes into those of `mode` that give as much torque."""
        is_usual = self.rows == self.mode.row
        return np.where(is_usual, 1.0, self.gain / np.median(self.gain[is_usual]))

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
        """That of most joints, for a label that has room for only one."""
        return max(self.modes, key=self.modes.count)

    def choose(
        self, target: Array | float, torque: Array | float, speed: Array | float = 0.0
    ) -> Array:
        """For each joint, the value for a drive that takes a `target`, a `torque` or a `speed`."""
        return np.where(self.servos, target, np.where(self.speed_loops, speed, torque))

    def fed_back(self, q: Array, dq: Array) -> Array:
        """What each drive compares its command with."""
        return np.add(self.servos * q, self.speed_loops * dq)

    def with_gains(self, gains: Gains) -> "Drives":
        """The same drives, under other servo gains."""
        return replace(self, kp=gains.kp, kd=gains.kd)

    def gain_under(self, gains: Gains) -> Array:
        """`gain`, under other servo gains."""
        return self.choose(gains.kp, 1.0, gains.kd)

    def blend(self, first: Order, second: Order, share: float) -> Order:
        """The order whose torque is, in any state, that share of the way to the second's."""
        if first[1] is not second[1]:
            near, far = np.array(first[1]), np.array(second[1])
            gains = Gains(*(near + share * (far - near)))
            weight = share * self.gain_under(second[1]) / self.gain_under(gains)
            return first[0] + weight * (second[0] - first[0]), gains
        return first[0] + share * (second[0] - first[0]), first[1]

    def command_for(self, torque: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The command under which drives of this `strength` give `torque` at a state."""
        return self.fed_back(q, dq) + (torque + self.damping * dq) / (self.gain * strength)

    def torque_of(self, command: Array, q: Array, dq: Array, strength: Array | float = 1) -> Array:
        """The inverse of `command_for`, before the drives saturate."""
        return (command - self.fed_back(q, dq)) * (self.gain * strength) - self.damping * dq

    def write(self, model: mujoco.MjModel) -> None:
        """Sets these gains in a model that has one actuator a joint, in order."""
        model.actuator_gainprm[:, 0] = self.gain
        model.actuator_biasprm[:, 1], model.actuator_biasprm[:, 2] = -self.kp, -self.kd


def as_fields(command: Array, rows: Array) -> list[Array | None]:
    """Position, velocity and effort for a message. Where modes differ by joint, each field has
    NaN for the joints that do not use it."""
    return [np.where(rows == row, command, np.nan) if row in rows else None for row in range(3)]


def from_fields(fields: Array, rows: Array) -> Array:
    """The inverse of `as_fields`."""
    return fields[rows, np.arange(len(rows))]
