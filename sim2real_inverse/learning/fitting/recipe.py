"""How to set up the twin's equations for a robot, which only its data can tell.

Backlash, vibration and timing jitter put noise into a real robot's accelerations, and a fit then
makes it too light and too strong. A wider window cures that, but blurs delay and friction. And a
model may be wrong in any link, not only in the one that carries a payload.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.fitting.equations import WINDOW, EquationBuilder, Equations
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.learning.scores import replay_error
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out

# By how much each choice must beat the plainest on replays.
_WINDOW_COSTS = {WINDOW: 1.0, 2 * WINDOW: 1.02, 4 * WINDOW: 1.2}
_EVERY_LINK_COST = 1.05  # Likewise, for fitting the mass of every link.
_TRIAL_SECONDS = 30.0  # s of data for each choice, since there are up to six


@dataclass(frozen=True)
class Recipe:
    bodies: tuple[int, ...]
    """Whose mass and inertia are fitted."""
    window: float = WINDOW

    @staticmethod
    def of(model: InverseModel) -> "Recipe":
        """The one that a model was fitted with."""
        return Recipe(tuple(model.twin.bodies.tolist()), model.training.get("window", WINDOW))

    def builder(self, robot: Robot) -> EquationBuilder:
        """What turns recordings into equations this way."""
        return EquationBuilder(robot.with_payload_bodies(self.bodies), self.window)


def choose_recipe(
    robot: Robot,
    recordings: Sequence[Recording],
    present: Recipe,
    least_gain: float = 1.0,
    narrowest: float = WINDOW,
) -> Recipe:
    """Contacts come and go within a wider window, so a robot with feet keeps the `present` one."""
    if robot.base.moves:
        return present
    links = tuple(sorted({*present.bodies, *robot.model.dof_bodyid[robot.dof_index].tolist()}))
    bodies = {present.bodies: 1.0}
    own = robot.config.inverse_model
    if robot.has_model and own.payload_bodies is None and not (own.known and own.known.added_mass):
        bodies.setdefault(links, _EVERY_LINK_COST)
    sample, errors = spread_out(recordings, _TRIAL_SECONDS, robot.dt), {}
    for chosen, body_cost in bodies.items():
        for window, cost in _WINDOW_COSTS.items():
            recipe = Recipe(chosen, window)
            # A window below half a tick is no different from the narrowest.
            is_moot = window != WINDOW and window <= robot.dt / 2
            if (
                window >= narrowest
                and not is_moot
                and (parts := list(filter(None, map(recipe.builder(robot), sample))))
            ):
                twin = fit_twin(robot.with_payload_bodies(chosen), Equations.join(parts)).twin
                cost *= body_cost * (1.0 if recipe == present else least_gain)
                errors[recipe] = cost * replay_error(robot, twin, sample)
    return min(errors, key=errors.__getitem__, default=present)
