"""What has been fitted of a real camera, and of what it sees."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array

SHIFT, TURN, ZOOM, DISTORTION, DELAY = slice(0, 3), slice(3, 6), 6, 7, 8
"""The parts of a view, which is all zeros for the model's own camera: a shift in m and a turn in
rad, in that camera's frame; the log of the focal length's ratio; k, where a pixel at r from the
axis shows the ray at r (1 + k r^2); and the seconds from an exposure to its arrival."""
VIEW_SIZE = 9


class Look(NamedTuple):
    sun: Array
    """The direction in which the light shines."""
    shadows: bool
    light: Array
    """The strengths of the ambient light, of a light at the camera, and of the sun."""
    albedo: Array
    """A colour for each of the renderer's materials."""
    backdrop: Array
    """A picture of all that is not rendered, before any light falls on it."""
    gain: Array
    """For each pixel, on what is rendered. A lens is darker at its rim, and no light is even."""
    blur: float = 0.0
    """In pixels."""
    noise: float = 0.0


@dataclass(frozen=True)
class CameraTwin:
    view: Array
    sigma: Array
    """One standard deviation of each of the view's values."""
    look: Look

    def fovy(self, nominal: float) -> float:
        """The vertical field of view at the axis' own scale, in degrees as `nominal` is."""
        return float(
            np.degrees(2 * np.arctan(np.tan(np.radians(nominal) / 2) / np.exp(self.view[ZOOM])))
        )
