"""A model is trusted only while it explains what the robot has just done."""

from collections.abc import Sequence

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import EquationBuilder, Equations
from sim2real_inverse.learning.fitting.recipe import Recipe
from sim2real_inverse.learning.fitting.residuals import misfit
from sim2real_inverse.learning.fitting.support import STANDING
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_PERIOD = 0.1  # s of motion in each check
_KEPT_EVIDENCE = 0.5  # The weight of earlier checks, so that one stumble does not flip it.
# Its misfit over the simulator's, at which it loses its authority, and at which it regains it.
_WORSE, _BETTER = 1.2, 0.9
# A force of the world's may happen to offset the model's load, so in contact it takes more.
_WORSE_IN_CONTACT = 4.0
_NEGLIGIBLE = 0.05  # rad/s^2 of misfit, as at rest, which says nothing either way
_LIFTED = 0.35  # Of its weight on its feet, below which a robot is no longer standing.


class _Evidence:
    def __init__(self) -> None:
        self.misfits, self.holds = np.zeros(2), True


class Authority:
    """Checks models by the equations that they were fitted to, on the last tenth of a second."""

    def __init__(self, robot: Robot) -> None:
        self._robot = robot
        self._recipes: dict[Recipe, tuple[Robot, EquationBuilder, Twin]] = {}
        self._evidence: dict[int, _Evidence] = {}
        self._floor = _NEGLIGIBLE * float(np.sqrt(robot.dof_inertia).mean())
        self.reset()

    def reset(self) -> None:
        """The robot has been placed, and is taken to stand."""
        self._checked, self._carried = -np.inf, 1.0
        self.is_standing = True
        """False while a legged robot hangs, is carried or lies."""

    def explains(self, model: InverseModel) -> bool:
        """Whether it did so at least as well as the simulator, when the robot last stood."""
        return model.version not in self._evidence or self._evidence[model.version].holds

    def update(self, recent: Recording, models: Sequence[InverseModel], in_contact: bool) -> bool:
        """Call after a plan, while the history's commands are the ones that the robot got. True if
        a check was due."""
        if 0 <= recent.time[-1] - self._checked < _PERIOD - self._robot.dt / 2:
            return False
        self._checked = recent.time[-1]
        self._evidence = {m.version: self._evidence.get(m.version) or _Evidence() for m in models}
        built: dict[Recipe, Equations | None] = {}
        for model in models:
            robot, build, source = self._parts(recipe := Recipe.of(model))
            if recipe not in built:
                built[recipe] = build(recent[-build.ticks_for(_PERIOD) :])
            if (equations := built[recipe]) is None:
                continue
            if model is models[0]:
                self._weigh(float(equations.carried.mean()))
            if self.is_standing and equations.carried.mean() > _LIFTED:
                own = misfit(robot, equations, model.twin, model.network)
                self._judge(model, np.array([own, misfit(robot, equations, source)]), in_contact)
        return True

    def _weigh(self, carried: float) -> None:
        self._carried += (1 - _KEPT_EVIDENCE) * (min(carried, 1.5) - self._carried)
        self.is_standing = self._carried > (_LIFTED if self.is_standing else STANDING)

    def _judge(self, model: InverseModel, misfits: Array, in_contact: bool) -> None:
        evidence = self._evidence[model.version]
        evidence.misfits = _KEPT_EVIDENCE * evidence.misfits + misfits
        own, source = evidence.misfits + self._floor / (1 - _KEPT_EVIDENCE)
        worse = _WORSE_IN_CONTACT if in_contact else _WORSE
        evidence.holds = bool(own < (worse if evidence.holds else _BETTER) * source)

    def _parts(self, recipe: Recipe) -> tuple[Robot, EquationBuilder, Twin]:
        if recipe not in self._recipes:
            robot = self._robot.with_payload_bodies(recipe.bodies)
            self._recipes[recipe] = robot, recipe.builder(robot), Twin.of_source(robot)
        return self._recipes[recipe]
