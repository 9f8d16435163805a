"""The methods that `evaluate` and the benchmarks can score."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from sim2real_inverse.benchmarks.rivals.adaptive_mpc import AdaptiveMpc
from sim2real_inverse.benchmarks.rivals.prediction import PredictingPlanner
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.errors import unknown
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.policy.base import Policy
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.stand_in_session import NoTraining, StandInSession

Settings = dict[str, float]


@dataclass(frozen=True)
class Method:
    make: Callable[..., StandInSession]
    """From a robot, a seed and one of `choices`."""
    choices: Callable[[Robot], list[Settings]] = lambda robot: [{}]
    """The settings to tune over."""
    needs_prior: bool = False


def _grid(**values: tuple[float, ...]) -> list[Settings]:
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def _learned(planner: type[Planner] = Planner, **parts: Any) -> Method:
    return Method(
        lambda robot, seed: StandInSession(robot.with_parts(**parts), Trainer, seed, planner)
    )


def _network(history: bool) -> Method:
    def make(robot: Robot, seed: int) -> StandInSession:
        from sim2real_inverse.benchmarks.rivals.correction_network import CorrectionNetwork

        # With no physics to lean on, it does best with bolder exploration.
        bold = robot.with_parts()
        bold.limits = replace(robot.limits, exploration=3 * robot.limits.exploration)
        return StandInSession(bold, NoTraining, seed, partial(CorrectionNetwork, seed, history))

    return Method(make)


def _prior_tuning(trainer: str) -> Method:
    def make(robot: Robot, seed: int) -> StandInSession:
        from sim2real_inverse.benchmarks.rivals import prior_tuning

        return StandInSession(robot, getattr(prior_tuning, trainer), seed)

    return Method(make, needs_prior=True)


def _observer(robot: Robot, seed: int, time: float, delay: float) -> StandInSession:
    # The textbook observer cancels any force, the world's too.
    robot = robot.with_config(safety=robot.config.safety.model_copy(update={"contact_force": 1e6}))
    session = StandInSession(robot.with_parts(observer=True, observer_time=time, prediction=False))
    session.use(InverseModel(1, Twin.of_source(robot).changed(delay=delay)))
    return session


def _observer_choices(robot: Robot) -> list[Settings]:
    if robot.base.moves:
        return _grid(time=(0.02, 0.05, 0.15, 0.5, 4.0), delay=(0.0, 0.02))
    return _grid(time=(0.006, 0.008, 0.01, 0.013, 0.018, 0.03), delay=(0.0, 0.01, 0.02))


def _mpc(**values: tuple[float, ...]) -> Method:
    def make(robot: Robot, seed: int, policy: Policy | None = None, **own: Any) -> StandInSession:
        return StandInSession(robot, planner=partial(AdaptiveMpc, **own), policy=policy)

    return Method(make, lambda _: _grid(**values))


BASELINES = {
    "direct": Method(lambda robot, seed: StandInSession(robot)),
    "prediction": _learned(PredictingPlanner, network=False, observer=False),
    "observer": Method(_observer, _observer_choices),
    "twin": _learned(network=False, observer=False),
    "network": _network(history=True),
    "network-no-history": _network(history=False),
    "output-error": _mpc(forgetting=(0.25, 0.6, 1.0), smoothing=(0.03, 0.3, 1.5)),
    "gaussian": _mpc(forgetting=(0.3, 0.6, 0.9), smoothing=(0.03, 0.5), prior=(0.03, 0.3, 3.0)),
}
ABLATIONS = {
    f"without-{part}": _learned(**{part: False})  # type: ignore[arg-type]
    for part in ("twin", "prediction", "network", "observer")
}
_PRIOR_TUNINGS = {
    "fine-tune": "FineTuning",
    "reptile": "Reptile",
    "progressive": "ProgressiveColumn",
}
METHODS = {"inverse": _learned(), **BASELINES, **ABLATIONS}
METHODS |= {name: _prior_tuning(trainer) for name, trainer in _PRIOR_TUNINGS.items()}
FIXED_BASE_ONLY = ("output-error", "gaussian")


def find_method(name: str) -> Method:
    """Raises for a name that is unknown."""
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]
