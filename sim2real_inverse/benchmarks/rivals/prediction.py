"""Delay prediction alone: the policy sees where the robot will be, and is not corrected."""

from dataclasses import replace

from sim2real_inverse.control.plan import DIRECT, Plan
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.timing import remaining_lag


class PredictingPlanner(Planner):
    """It predicts with the fitted twin, since the plain simulator topples a heavy robot."""

    def offer(self, model: InverseModel) -> None:
        # Nothing overdrives the lag here, so all of it has to be predicted through.
        twin = model.twin
        overdriven = twin.lag - remaining_lag(self.robot.drives, twin)
        twin = twin.changed(delay=twin.delay + overdriven, lag=twin.lag - overdriven)
        super().offer(replace(model, twin=twin))

    def make_plan(self) -> Plan:
        return replace(super().make_plan(), version=DIRECT, twin_effort=None)
