"""The ranges file: how far training's robots differ from the simulator."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag

from sim2real_inverse.schema.fields import NonNegative, Number, Positive
from sim2real_inverse.schema.yaml_file import Section, load_yaml

_Value = TypeVar("_Value")


def _as_pair(given: Any) -> Any:
    # YAML takes 1e-3 for text.
    if type(given) in (int, float, str):
        return [given, given]
    if not (isinstance(given, (list, tuple)) and len(given) == 2):
        raise ValueError("should be [least, greatest], one number, or `off`")
    return given


def _ordered(span: list[float]) -> list[float]:
    if span[0] > span[1]:
        raise ValueError(f"{span[0]:g} is above {span[1]:g}; give [least, greatest]")
    return span


def _form(given: Any) -> str:
    return "[off]" if given is False else "[named]" if isinstance(given, dict) else "[one]"


def _as_box(given: Any) -> Any:
    is_box = isinstance(given, list) and all(isinstance(part, list) for part in given)
    return given if is_box else [given] * 3


Span = Annotated[list[_Value], BeforeValidator(_as_pair), AfterValidator(_ordered)]
_Box = Annotated[list[Span[Number]], BeforeValidator(_as_box), Field(min_length=3, max_length=3)]
_Off = Annotated[Literal[False], Tag("[off]")]
_One = Annotated[
    Annotated[_Value, Tag("[one]")] | _Off,
    Discriminator(lambda given: "[off]" if given is False else "[one]"),
]
_Each = Annotated[
    Annotated[_Value, Tag("[one]")] | Annotated[dict[str, _Value], Tag("[named]")] | _Off,
    Discriminator(_form),
]
_Seconds = Annotated[NonNegative, Field(le=1)]


class Ranges(Section):
    """Each value is `[least, greatest]`, one number, or `off`. Those of joints and bodies may be
    given by name. Each episode draws evenly from every range."""

    format: Literal[1] = 1
    """The version of this file format."""
    link_mass: _Each[Span[Positive]] = [0.8, 1.2]
    """Multiplies each body's mass and inertia."""
    added_mass: _Each[Span[Number]] = False
    """kg. Unnamed: on a moving base, or else on the last link."""
    center_shift: _Each[_Box] = [[-0.015, 0.015]] * 3
    """Moves each body's centre of mass, m: one range, or one for each of x, y and z."""
    strength: _Each[Span[Positive]] = [0.85, 1.15]
    """Multiplies each joint's torque commands, or its servo's `kp`."""
    friction: _Each[Span[NonNegative]] = False
    """Each joint's dry friction, Nm."""
    damping: _Each[Span[NonNegative]] = False
    """Each joint's damping, Nm s/rad."""
    armature: _Each[Span[NonNegative]] = False
    """Each joint's armature, kg m^2."""
    delay: _One[Span[_Seconds]] = [0.0, 0.02]
    """From a command to the drive, s."""
    jitter: _One[Span[_Seconds]] = False
    """How far the delay wanders, s."""
    lag: _One[Span[NonNegative]] = False
    """The time constant of a first-order lag on the command, s."""
    position_step: _One[Span[NonNegative]] = [0.0, 0.003]
    """The encoders' step, rad."""
    gyro_noise: _One[Span[NonNegative]] = [0.0, 0.05]
    """rad/s. This and the rest apply to a floating base alone."""
    gyro_drift: _One[Span[NonNegative]] = [0.0, 0.02]
    """The standard deviation of the gyro's wandering bias, rad/s."""
    floor_friction: _One[Span[Positive]] = [0.3, 1.2]
    """The floor's friction."""
    step: _One[Span[Annotated[NonNegative, Field(le=0.2)]]] = [0.0, 0.015]
    """The height of the floor's steps, m. They are 0.4 to 1 m apart."""
    roughness: _One[Span[Annotated[NonNegative, Field(le=0.2)]]] = False
    """The greatest height of random bumps, m. They take the place of steps."""
    slope: _One[Span[Annotated[Number, Field(ge=-45, le=45)]]] = [0.0, 10.0]
    """Degrees. The robot starts facing any way."""
    push: _One[Span[NonNegative]] = [50.0, 150.0]
    """The force of pushes, N. They last 0.1 s and come 3 to 8 s apart."""


PARAMETERS = tuple(name for name in Ranges.model_fields if name != "format")
NO_RANGES = Ranges.model_validate(dict.fromkeys(PARAMETERS, False))


def load_ranges(name: str | Path | None) -> Ranges:
    """A file, `none`, or else the defaults."""
    if name is None:
        return Ranges()
    return NO_RANGES if name == "none" else load_yaml(Path(name), Ranges, "ranges file")
