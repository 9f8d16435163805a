"""Delay prediction alone: the policy sees where the robot will be, and is not corrected."""

from dataclasses import replace

from sim2real_inverse.control.plan import Plan
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.timing import remaining_lag
from sim2real_inverse.simulation.pilot import Pilot


class PredictionPilot(Pilot):
    """It predicts with the fitted twin, since the plain simulator topples a heavy robot."""

    def use(self, model: InverseModel) -> None:
        # Nothing overdrives the lag here, so all of it has to be predicted through.
        physics = model.physics
        overdriven = physics.lag - remaining_lag(self.robot, physics)
        physics = replace(physics, delay=physics.delay + overdriven, lag=physics.lag - overdriven)
        super().use(replace(model, physics=physics))

    def plan(self) -> Plan:
        return replace(super().plan(), twin_effort=None)
