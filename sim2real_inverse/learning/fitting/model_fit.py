"""One round of training: the twin, and then the network on what the twin leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.residual_network import ResidualNetwork, without_acceleration
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.fitting.equations import Equations, sample_interval
from sim2real_inverse.learning.fitting.residuals import misfit, network_forces, unexplained_share
from sim2real_inverse.learning.fitting.screening import in_contact
from sim2real_inverse.learning.fitting.term_choice import choose_terms
from sim2real_inverse.learning.fitting.twin_fit import TwinFit, fit_twin
from sim2real_inverse.robot.model import Robot

_NETWORK_STEPS_A_SECOND = 25  # Gradient steps for each second of data.
_MOST_NETWORK_STEPS = 2000  # So that a fit takes seconds, on a CPU.
_MOST_TWIN_SAMPLES = 3000  # A minute's worth, which is plenty for so few values.
_DRIVE_TERM_SECONDS = 4.0  # s of data, with less than which the held-out part is one block
_HELD_OUT_SHARE = 5  # One block in so many.
_HELD_OUT_SECONDS = 0.4  # s in a block, many windows long
_NETWORK_IMPROVEMENT = 0.9  # Of the twin's own misfit: any less gain is not worth its risk.
_ON_FEET = 0.75  # Likewise. With no gap at all it gains a sixth there, from soft contacts.


@dataclass(frozen=True)
class NetworkTraining:
    seed: int
    device: str = "cpu"
    effort: float = 1.0
    """Multiplies the number of steps."""
    learns_reversals: bool = False
    """Whether it also learns the static friction of a joint that pauses to turn round."""


def fit_model(
    robot: Robot,
    data: Sequence[Equations],
    previous: InverseModel | None,
    network_training: NetworkTraining | None,
) -> tuple[InverseModel, Equations]:
    """Also returns the data that was held out. With no training, the previous network may stay."""
    everything = Equations.join(data)
    training, held_out = split(robot, everything)
    seconds = len(everything) * sample_interval(robot)
    source, parts = Twin.of_source(robot), robot.config.inverse_model
    fitted = _fit_twin(robot, _thinned(training), previous)
    network = None if previous is None else previous.network
    free = _free_motion(robot, everything, fitted.twin, network)
    if len(free) < len(everything):
        training, held_out = split(robot, free)
        fitted = _fit_twin(robot, _thinned(training), previous)
    # The choice costs several fits, so it stands until the data has doubled.
    before = 0.0 if previous is None else previous.training.get("seconds", 0.0)
    if parts.twin and 0 < _doublings(seconds) != _doublings(before):
        chosen = choose_terms(robot, fitted.twin, _thinned(training), held_out)
        if chosen.twin.values.keys() != fitted.twin.values.keys():
            # The network has learned what these terms explain, or has not.
            fitted, network = chosen, None
    twin = fitted.twin
    if not parts.twin:
        twin = source.changed(delay=twin.delay, lag=twin.lag)
    if network_training is not None:
        network = _fit_network(robot, twin, training, held_out, seconds, network_training)
    alone, own = misfit(robot, held_out, twin), misfit(robot, held_out, twin, network)
    if not (
        parts.network
        and own < (_ON_FEET if robot.base.ground.feet else _NETWORK_IMPROVEMENT) * alone
    ):
        network, own = None, alone
    figures = fit_figures(robot, held_out, twin, seconds, own)
    return InverseModel(1, twin, fitted.uncertainty, network, training=figures), held_out


def fit_figures(
    robot: Robot, held_out: Equations, twin: Twin, seconds: float, own: float | None = None
) -> dict[str, float]:
    """A model's `training`. `own` is its misfit, where it has a network."""
    alone, plain = (misfit(robot, held_out, each) for each in (twin, Twin.of_source(robot)))
    own = alone if own is None else own
    return {
        "seconds": seconds,
        "misfit": own,
        "twin_misfit": alone,
        "source_misfit": plain,
        "unexplained": own / max(plain, 1e-12),
        "twin_leaves": unexplained_share(robot, held_out, twin, np.zeros_like(held_out.q)),
    }


def refit_network(
    robot: Robot, data: Sequence[Equations], model: InverseModel, how: NetworkTraining
) -> InverseModel:
    """The same twin, with a network that is trained on these equations."""
    free = _free_motion(robot, Equations.join(data), model.twin, model.network)
    training, held_out = split(robot, free)
    seconds = model.training["seconds"]
    return replace(model, network=_fit_network(robot, model.twin, training, held_out, seconds, how))


def _doublings(seconds: float) -> int:
    return int(seconds / _DRIVE_TERM_SECONDS).bit_length()


def _free_motion(
    robot: Robot, everything: Equations, twin: Twin, network: ResidualNetwork | None
) -> Equations:
    touched = in_contact(robot, everything, twin, network_forces(everything, network))
    # A force that is there most of the time, across poses, is the robot's.
    return everything[~touched] if 0 < touched.mean() < 0.5 else everything


def split(robot: Robot, everything: Equations) -> tuple[Equations, Equations]:
    """Held out in blocks of time: neighbouring samples are nearly copies of each other."""
    length = max(2, min(round(_HELD_OUT_SECONDS / sample_interval(robot)), len(everything) // 10))
    held = np.arange(len(everything)) // length % _HELD_OUT_SHARE == _HELD_OUT_SHARE // 2
    return everything[~held], everything[held]


def _thinned(training: Equations) -> Equations:
    runs = np.arange(len(training)) // 50
    return training[runs % (1 + len(training) // _MOST_TWIN_SAMPLES) == 0]


def _fit_twin(robot: Robot, thinned: Equations, previous: InverseModel | None) -> TwinFit:
    if previous is None:
        return fit_twin(robot, thinned)
    # What the last network explains no longer biases the twin, so each round refines both.
    known = previous.network if robot.config.inverse_model.twin else None
    # Inertia is left to the twin alone, since the predictor and the observer rest on it.
    steady = replace(thinned, features=without_acceleration(thinned.features))
    return fit_twin(robot, thinned, network_forces(steady, known), previous.twin)


def _fit_network(
    robot: Robot,
    twin: Twin,
    training: Equations,
    held_out: Equations,
    seconds: float,
    how: NetworkTraining,
) -> ResidualNetwork:
    # Torch takes seconds to import, and the first twins need none of it.
    from sim2real_inverse.learning.fitting.network_fit import fit_network

    if how.learns_reversals:
        training, held_out = training.with_reversals(robot), held_out.with_reversals(robot)
    steps = min(_MOST_NETWORK_STEPS, 300 + round(_NETWORK_STEPS_A_SECOND * seconds))
    steps = round(how.effort * steps)
    return fit_network(robot, twin, training, held_out, steps, how.seed, how.device)
