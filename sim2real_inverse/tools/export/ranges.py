"""Randomisation ranges from the twin's uncertainty."""

from typing import Any

import numpy as np
import yaml

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.model import Robot

_FORMAT = 1
# The fit's uncertainty knows nothing of what the twin cannot express, so ranges are generous.
_DEVIATIONS = 3.0
_HEADING = """\
# Least and greatest values, three standard deviations either side of the twin, in SI units.
# strength multiplies the twin's drives; added_mass and center_shift are added to its bodies.
"""


def ranges_about(robot: Robot, twin: Twin, spread: Twin) -> dict[str, Any]:
    """The content of a ranges file around the twin."""

    def span(value: Array | float, deviation: Array | float, least: Array | float = 0.0) -> Any:
        reach = _DEVIATIONS * np.asarray(deviation)
        ends = np.stack([np.maximum(value - reach, least), value + reach], axis=-1)
        return np.vectorize(lambda number: float(f"{number:.4g}"), [float])(ends).tolist()

    def by_joint(spans: Any) -> dict[str, Any]:
        return dict(zip(robot.joints, spans, strict=True))

    bodies = [robot.body_name(int(body)) for body in twin.bodies]
    mass = robot.model.body_mass[twin.bodies] + twin.added_mass
    masses = span(0.0, spread.added_mass, -0.7 * mass)
    shifts = span(0.0, spread.added_moment / mass[:, None], -np.inf)
    return {
        "format": _FORMAT,
        "delay": span(twin.delay, spread.delay),
        "lag": span(twin.lag, spread.lag),
        "strength": by_joint(span(1.0, spread.strength / twin.strength, 0.2)),
        "friction": by_joint(span(twin.friction, spread.friction)),
        "damping": by_joint(span(twin.damping, spread.damping)),
        "armature": by_joint(span(twin.armature, spread.armature)),
        "added_mass": dict(zip(bodies, masses, strict=True)),
        "center_shift": dict(zip(bodies, shifts, strict=True)),
    }


def ranges_yaml(content: dict[str, Any]) -> str:
    """The file."""
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None)
    return f"{_HEADING}{text}link_mass: off\n"
