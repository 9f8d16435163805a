"""The `policies` section of the robot file."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from sim2real_inverse.schema.fields import NonNegativePerJoint, Number
from sim2real_inverse.schema.policy import PolicyConfig
from sim2real_inverse.schema.safety import CommandRange
from sim2real_inverse.schema.yaml_file import Section

NAME = r"[A-Za-z](_?[A-Za-z0-9])*"  # It ends the name of a ROS service.
DEFAULT = "default"
"""The name of the one under `policy`."""


def _checked_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(
            "a policy's name is letters, digits and single _, and begins with a letter"
        )
    if name == DEFAULT:
        raise ValueError(f"{DEFAULT} is the name of the one under policy")
    return name


PolicyName = Annotated[str, AfterValidator(_checked_name)]


class OtherPolicy(Section):
    """One that can be [switched to](operating.md#several-policies). In place of these keys, name
    another robot file, which gives them. All else is this file's."""

    policy: PolicyConfig
    """As the top level's."""
    joints: list[str] | None = Field(default=None, min_length=1)
    """The order of the lists here. Joints that it leaves out are held at the robot's `home`.
    Default: the robot's."""
    home: list[Number] | None = None
    """The pose that it counts from, rad. Default: the robot's."""
    kp: NonNegativePerJoint | None = None
    """The servos' stiffness while it runs, which the driver must be able to take. Default: the
    robot's."""
    kd: NonNegativePerJoint | None = None
    """Their damping, likewise."""
    velocity_command: CommandRange | None = None
    """In place of `limits.velocity_command`."""

    @model_validator(mode="after")
    def _check_joints(self) -> "OtherPolicy":
        if self.joints and len(set(self.joints)) < len(self.joints):
            raise ValueError("joints names one twice")
        return self
