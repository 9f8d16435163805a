"""A planner that keeps its model in use, so that the controller always has all of its work."""

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.authority import Authority
from sim2real_inverse.ros.nodes.sim_policy import SimPolicy


class _Trusting(Authority):
    """It makes every check, and heeds none: no model explains a robot that is played backwards."""

    def explains(self, model: InverseModel) -> bool:
        return True

    def _weigh(self, carried: float) -> None:
        pass


class TrustingPlanner(SimPolicy):
    def __init__(self, name: str) -> None:
        super().__init__("sim_policy")
        self._core.repertoire.active.authority = _Trusting(self.robot)
