"""A learned inverse model."""

from dataclasses import dataclass, field

import numpy as np

from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.fallback import Fallback
from sim2real_inverse.inverse_model.prior_network import Prior
from sim2real_inverse.inverse_model.residual_network import (
    ResidualNetwork,
)
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors
from sim2real_inverse.inverse_model.twin import Twin


@dataclass(frozen=True)
class InverseModel:
    version: int
    twin: Twin
    uncertainty: Twin | None = None
    """One standard deviation of each of the twin's values."""
    network: ResidualNetwork | None = None
    trusted: bool = False
    """True for a model that needs no probation, having passed it before."""
    training: dict[str, float] = field(default_factory=dict)
    """Figures from training, for people and for the explorer."""
    prior: Prior | None = None
    """With one, `twin` is the simulator's own."""
    gap: str | None = None
    """The digest of the stand-in's gap, if it was learned from a stand-in."""
    sensors: SensorErrors | None = None
    """The twin and the network are for readings that have been mended for these."""
    detuning: Detuning = field(default_factory=Detuning)
    fallback: Fallback | None = None

    @property
    def is_fitted(self) -> bool:
        """Whether its errors have been measured on this robot. A prior's have not, nor have those
        of the plain simulator, under which only the observer acts."""
        return self.prior is None and self.training.get("seconds") != 0

    @property
    def overdrives(self) -> bool:
        """Whether commands are exaggerated to shorten the drives' lag."""
        return self.prior is None and self.detuning == Detuning()


def knows_other_zeros(model: InverseModel, other: InverseModel) -> bool:
    """Whether the two take the robot's sensors to show different poses."""
    own, theirs = (0.0 if each.sensors is None else each.sensors.angles for each in (model, other))
    return bool(np.any(own != theirs))
