"""The `cameras` section of the gap file."""

from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from sim2real_inverse.schema.fields import Integer, NonNegative, Number, Positive, Vector
from sim2real_inverse.schema.yaml_file import Section

MOST_CLUTTER = 12
_Share = Annotated[Number, Field(ge=0, le=1)]


class Light(Section):
    """One distant light, in place of the model's."""

    direction: Vector = [0.0, 0.0, -1.0]
    """In which it shines, in the world's frame."""
    strength: _Share = 0.6
    """On a face that is turned to it."""
    ambient: _Share = 0.25
    """On every face."""
    colour: Annotated[list[NonNegative], Field(min_length=3, max_length=3)] = [1.0, 1.0, 1.0]
    """Multiplies the red, green and blue of both."""
    shadows: bool = True
    """Whether it casts any."""

    @model_validator(mode="after")
    def _check_direction(self) -> "Light":
        if not any(self.direction):
            raise ValueError("direction cannot be zero")
        return self


class CameraGap(Section):
    """How one of the robot file's `cameras` differs from the model's."""

    shift: Vector = [0.0, 0.0, 0.0]
    """Moves it right, up and backwards, as it sees them, m."""
    turn: Vector = [0.0, 0.0, 0.0]
    """Turns it about those axes: up, left and anticlockwise, degrees."""
    fovy: Annotated[Number, Field(ge=-20, le=20)] = 0.0
    """Added to its vertical field of view, degrees."""
    delay: Annotated[NonNegative, Field(le=1)] = 0.0
    """From an exposure to the picture's arrival, s. Its stamp is that of its arrival."""
    light: Light | None = None
    """Default: the model's."""
    tint: _Share = 0.0
    """The most by which each colour's red, green and blue are changed at random."""
    textures: bool = False
    """Whether fixed shapes get random patterns."""
    clutter: Annotated[Integer, Field(ge=0, le=MOST_CLUTTER)] = 0
    """Boxes in view, up to 12. They are only seen, and lie clear of the objects' `scatter`."""
    seed: Annotated[Integer, Field(ge=0)] = 0
    """For the tint, the textures and the clutter."""
    distortion: Annotated[Number, Field(ge=-0.5, le=0.5)] = 0.0
    """A pixel r focal lengths from the axis shows the ray at `r / (1 - distortion * r^2)`."""
    vignette: _Share = 0.0
    """How much darker the corners are."""
    blur: Annotated[NonNegative, Field(le=10)] = 0.0
    """A standard deviation, in the policy's pixels."""
    noise: _Share = 0.0
    """A standard deviation: of colours from 0 to 1, or as a share of the depth."""
    holes: _Share = 0.0
    """The share of a depth picture that is missing, in patches. Edges are then missing too."""
    freezes_at: Positive | None = None
    """Seconds after its first picture, from which it repeats its last with new stamps."""


def random_camera_gap(random: np.random.Generator, is_depth: bool = False) -> CameraGap:
    """A camera that was mounted by eye, in another room."""
    uniform = random.uniform
    light = Light(
        direction=[*uniform(-0.9, 0.9, 2), -1.0],
        strength=uniform(0.35, 0.8),
        ambient=uniform(0.15, 0.4),
        colour=uniform(0.8, 1.1, 3).tolist(),
    )
    return CameraGap(
        shift=uniform(-0.03, 0.03, 3).tolist(),
        turn=uniform(-3, 3, 3).tolist(),
        fovy=uniform(-4, 4),
        delay=uniform(0, 0.12),
        light=light,
        tint=uniform(0, 0.25),
        textures=bool(random.random() < 0.7),
        clutter=int(random.integers(9)),
        seed=int(random.integers(2**31)),
        distortion=round(uniform(-0.1, 0.15), 2),
        vignette=uniform(0, 0.3),
        blur=uniform(0, 0.6),
        noise=uniform(0, 0.01 if is_depth else 0.04),
        holes=uniform(0, 0.05) * is_depth,
    )
