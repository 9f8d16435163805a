"""The `policy` section of the robot file."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, model_validator

from sim2real_inverse.robot.fields import ExistingFile, PerJoint, Positive, PositivePerJoint
from sim2real_inverse.robot.yaml_file import Section

TermName = Literal[
    "base_linear_velocity",
    "base_angular_velocity",
    "projected_gravity",
    "joint_position",
    "joint_velocity",
    "last_action",
    "velocity_command",
]


class ComputedTorqueConfig(Section):
    """Follows `ros.trajectory` with the simulator's own dynamics."""

    type: Literal["computed_torque"]
    """Selects this policy."""
    rate: Positive = 50.0
    """Policy steps a second."""
    kp: PositivePerJoint = [100.0]
    """Position gain, 1/s^2."""
    kd: PositivePerJoint = [20.0]
    """Velocity gain, 1/s."""


class ObservationTerm(Section):
    """One part of the observation: a name, or `{name: {options}}`."""

    name: TermName
    """What is observed. `joint_position` is relative to `home`."""
    scale: PerJoint = [1.0]
    """Multiplies the term: one number, or one an element."""
    clip: Positive | None = None
    """Bounds the term's size, before `scale`."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given}
        if isinstance(given, dict) and len(given) == 1 and "name" not in given:
            ((name, options),) = given.items()
            if not isinstance(options or {}, dict):
                raise ValueError(f"the options of {name} are a mapping, as in {{scale: 0.05}}")
            return {"name": name, **(options or {})}
        return given


class ActionConfig(Section):
    """How the network's output becomes a command."""

    scale: PerJoint = [1.0]
    """Position mode: target = home + scale * action. Effort mode: torque = scale * action."""
    clip: Positive | None = None
    """Bounds the action's size, before `scale`."""


class NetworkConfig(Section):
    """A feed-forward network trained in simulation."""

    type: Literal["network"]
    """Selects this policy."""
    file: ExistingFile
    """An ONNX file with one input, the observation, whose first output is the action."""
    rate: Positive
    """Policy steps a second, as in training."""
    base_site: str | None = None
    """The site where the base terms were measured in training. Default: the base's origin."""
    observations: list[ObservationTerm] = Field(min_length=1)
    """The terms of the observation, in order."""
    action: ActionConfig = ActionConfig()
    """How the output becomes a command."""


def _policy_type(given: Any) -> str:
    kind = given.get("type") if isinstance(given, dict) else getattr(given, "type", None)
    return f"[{kind}]"


PolicyConfig = Annotated[
    Annotated[ComputedTorqueConfig, Tag("[computed_torque]")]
    | Annotated[NetworkConfig, Tag("[network]")],
    Discriminator(
        _policy_type,
        custom_error_type="policy_type",
        custom_error_message="needs a valid type; valid choices: computed_torque, network",
    ),
]
