"""What a model holds, in a few plain sentences, for an operator who has no time for a report."""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.explaining import wording
from sim2real_inverse.robot.model import Robot

_LEAST_FRICTION_SHARE = 0.01  # Of a drive's limit.


def findings(robot: Robot, model: InverseModel) -> list[str]:
    """The twin's values that are large, and two standard deviations from the simulator's. Unlike
    a report's, they are not checked against other causes that would look alike."""
    if model.prior is not None:
        return ["It is a prior, which infers the gap from the last moments of motion"]
    if model.uncertainty is None:
        return ["It has no fitted twin, and cancels the forces that it observes"]
    found = [*_differences(robot, model.twin, model.uncertainty)]
    found += wording.sensor_errors(robot, model.sensors, robot.dt)
    found += ["A network adds forces that the twin lacks"] * (model.network is not None)
    return found or ["No difference from the simulator stands out from the noise"]


def origin(model: InverseModel) -> str:
    if not model.is_fitted:
        return "not fitted to this robot"
    return f"learned from {model.training.get('seconds', 0):.0f} s of data"


def briefing(robot: Robot, model: InverseModel) -> list[str]:
    """Its findings, and what it is expected to do."""
    figures, trial = model.training, "It has not been rehearsed"
    if "rehearsed_error" in figures:
        own, direct = figures["rehearsed_error"], figures["rehearsed_direct_error"]
        trial = f"In rehearsal, the task's error is {own:.2g} with it and {direct:.2g} without"
    data = [f"It was {origin(model)}"] * model.is_fitted
    share = [f"It gives {model.detuning.gain:.0%} of its correction"] * (model.detuning.gain < 1)
    return [*findings(robot, model), *data, *share, trial]


def _differences(robot: Robot, twin: Twin, spread: Twin) -> Iterator[str]:
    source = Twin.of_source(robot, twin.bodies.tolist())

    def sure(term: str, least: Array | float) -> Array:
        change = np.atleast_1d(twin.values[term] - source.values[term])
        return np.where(np.abs(change) > np.maximum(least, 2 * spread.values[term]), change, 0.0)

    # Their sum is known far better than either.
    if (late := twin.delay + twin.lag) > max(wording.LEAST_DELAY, robot.dt):
        yield f"Commands arrive {1e3 * late:.0f} ms late"
    yield from wording.strengths(robot, sure("strength", wording.LEAST_STRENGTH), is_brief=True)
    masses = sure("added_mass", wording.LEAST_MASS_SHARE * robot.moving_mass)
    for row in np.flatnonzero(masses):
        yield wording.mass(robot, int(twin.bodies[row]), masses[row])
    # The ground's forces bias a leg's own values by more than a fit can know.
    if not robot.base.moves:
        least = _LEAST_FRICTION_SHARE * np.nan_to_num(robot.drives.effort, posinf=0.0)
        yield from wording.more_or_less(robot, sure("friction", least), "Nm", "dry friction")
