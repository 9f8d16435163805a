"""`pretrain`: examples, the network's fit, and a check in closed loop."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.prior_network import Prior
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.randomising.randomiser import Randomiser
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.statistics import paired_interval
from sim2real_inverse.tools.pretraining.examples import ExampleMaker, Examples, make_examples
from sim2real_inverse.tools.pretraining.fit import fit_prior

_CHUNK = 100  # Robots in a job, so that making its session costs little.
_EPOCHS = 30  # Passes over the examples.
_LEAST_EXAMPLES = 2  # To have a spread to normalise by.
_HARMLESS = 1.03  # Times direct's error, on a robot with no gap.
# The shares of the progress bar.
_MAKING, _FITTING, _CHECKING = 0.75, 0.2, 0.05

Advance = Callable[[float], None]


def pretrain(
    robot: Robot, ranges: Ranges, robots: int, checks: int, seed: int, jobs: int, advance: Advance
) -> tuple[InverseModel, dict[str, Any]]:
    """The prior, and how it did. It is trusted only if it passed the check."""
    ExampleMaker(robot, ranges)
    examples = _examples(robot, ranges, robots, seed, jobs, advance)
    parameters = TwinParameters(robot)
    # Each kind of value counts the same, however many joints it has.
    importance = np.concatenate(
        [
            np.full(at.stop - at.start, 1 / max(1, at.stop - at.start))
            for at in parameters.at.values()
        ]
    )
    threads = torch.get_num_threads()
    torch.set_num_threads(min(4, effective_n_jobs(jobs)))
    weights = fit_prior(
        examples, importance, _EPOCHS, seed, lambda share: advance(_FITTING * share)
    )
    torch.set_num_threads(threads)
    figures = {"seconds": 0.0, "robots": float(len(examples.values))}
    model = InverseModel(
        1,
        parameters.source,
        trusted=True,
        training=figures,
        prior=Prior(weights, tuple(parameters.at)),
    )
    result = _check(robot, ranges, model, checks, seed, jobs)
    advance(_CHECKING)
    return replace(model, trusted=result["trusted"]), {"robots": len(examples.values), **result}


def _examples(
    robot: Robot, ranges: Ranges, robots: int, seed: int, jobs: int, advance: Advance
) -> Examples:
    counts = np.diff(np.r_[np.arange(0, robots, _CHUNK), robots]).tolist()
    tasks = (delayed(make_examples)(robot, ranges, [seed, 0, n], c) for n, c in enumerate(counts))
    rows = []
    for count, made in zip(counts, Parallel(jobs, return_as="generator")(tasks), strict=True):
        rows += made
        advance(_MAKING * count / robots)
    if len(rows) < _LEAST_EXAMPLES:
        raise InputError(
            "the robots fell at once; try the policy with `doctor`, and check --ranges"
        )
    return Examples(*map(np.array, zip(*rows, strict=True)))


def _check(
    robot: Robot, ranges: Ranges, model: InverseModel, checks: int, seed: int, jobs: int
) -> dict[str, Any]:
    """It has to help on robots that it has not seen, and to do no harm where there is no gap."""
    randomiser, random = Randomiser(robot, ranges), np.random.default_rng([seed, 1])
    gaps = [randomiser.gap(randomiser.draw(random), random) for _ in range(checks)]
    cases = [*gaps, *[Gap()] * max(2, checks // 2)]
    played = Parallel(jobs)(delayed(_play)(robot, gap, model, n) for n, gap in enumerate(cases))
    result: dict[str, Any] = {}
    for name, part in (("with_gaps", played[:checks]), ("without", played[checks:])):
        (direct, own), (direct_falls, falls) = np.transpose(part, (2, 1, 0))
        result[name] = {
            "episodes": len(part),
            "direct_error": float(direct.mean()),
            "error": float(own.mean()),
            "direct_falls": int(direct_falls.sum()),
            "falls": int(falls.sum()),
            "ratio": np.exp(
                paired_interval(np.log(own).tolist(), np.log(direct).tolist())
            ).tolist(),
        }
    helps, is_harmless = (
        result["with_gaps"]["ratio"][1] < 1,
        result["without"]["ratio"][0] <= _HARMLESS,
    )
    is_steady = all(part["falls"] <= part["direct_falls"] for part in result.values())
    return result | {"trusted": helps and is_harmless and is_steady}


def _play(robot: Robot, gap: Gap, model: InverseModel, seed: int) -> list[tuple[float, bool]]:
    """One episode's error and fall, without the prior and with it."""
    plain, helped = StandInSession(robot), StandInSession(robot)
    helped.use(model)
    episodes = (Episodes(robot, gap, own).practise(1, seed)[0] for own in (plain, helped))
    return [(episode.error, episode.fell) for episode in episodes]
