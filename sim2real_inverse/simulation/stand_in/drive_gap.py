"""The gap file's section on drives: what motors, gearboxes and their bus do."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from sim2real_inverse.schema.fields import (
    NamedFile,
    NonNegative,
    NonNegativePerJoint,
    Positive,
    PositivePerJoint,
    as_list,
)
from sim2real_inverse.schema.yaml_file import Section


class Stribeck(Section):
    """Dry friction is `1 + rise * exp(-|dq / speed|)` times as large."""

    rise: NonNegative
    """At rest, as a share."""
    speed: Positive = 0.05
    """rad/s."""


class ActuatorNetwork(Section):
    """A network that gives a servo's torque. It reads the position less the target, now and at each
    earlier step, and then the velocity likewise. It replaces the joint's damping too."""

    file: NamedFile
    """TorchScript, which takes a row for each joint."""
    kp: Positive
    """The stiffness that it was fitted at. Errors are scaled from the robot's own to this."""
    step: Positive = 0.005
    """Seconds from one input to the one before."""
    history: Annotated[int, Field(ge=1, le=50)] = 3
    """How many errors it reads."""


class DriveGap(Section):
    """Motors, gearboxes and their bus."""

    torque_scale: PositivePerJoint = [1.0]
    """Multiplies a drive's whole torque, a servo's damping included."""
    no_load_speed: PositivePerJoint | None = None
    """The torque that a drive can give falls in a line, to none at this speed, rad/s."""
    voltage: Positive = 1.0
    """As a share of the rated one. It multiplies the largest torque, and `no_load_speed`."""
    load_friction: NonNegativePerJoint = [0.0]
    """Dry friction for each Nm that the drive gives."""
    stribeck: Stribeck | None = None
    """More dry friction at low speed."""
    bam: Annotated[list[NamedFile], BeforeValidator(as_list)] = []
    """Rhoban's `bam` files of models m1 to m4: one, or one a joint. Their friction, damping and
    armature replace the model's. Their motor constants are not used."""
    network: ActuatorNetwork | None = None
    """A learned servo."""
    stiffness: PositivePerJoint | None = None
    """Of each gearbox, Nm/rad. Armature, friction and encoder are then on the motor's side, and
    the score on the link's."""
    backlash: NonNegativePerJoint = [0.0]
    """The play to each side, rad. Likewise."""
    bus_period: Annotated[NonNegative, Field(le=1)] = 0.0
    """Seconds between exchanges with the drives. States and commands stand in between."""

    @property
    def flexes(self) -> bool:
        """Whether motor and link can move apart."""
        return bool(self.stiffness or any(self.backlash))
