"""A prior at work: inferring the twin from the last seconds of motion."""

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model import prior_network as network
from sim2real_inverse.inverse_model.history import History
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.predictor import Predictor
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.scores import replay
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_REMEMBERED_WINDOWS = 100  # 4 s, so that it follows a change of load.
# A twin takes milliseconds to build, so they come ever less often, down to once in so many windows.
_LONGEST_WAIT = 25
_REPLAYED_SECONDS = 0.3  # s of motion on which each inferred twin is checked
_KEPT_EVIDENCE = 0.6  # The weight of earlier checks, so that one bad replay does not flip it.
# Its replays' squared error must be below this share of the simulator's.
_CLOSER = 0.7
# Errors this small, rad, come from sensor noise, which a stiffer twin would seem to explain.
_NEGLIGIBLE = 0.001


class Belief(NamedTuple):
    """Replaced, and never changed in place."""

    code: Array | float = 0.0
    windows: int = 0
    next_twin: int = 1
    own_error: float = 0.0
    source_error: float = 0.0
    twin: Twin | None = None
    """None unless the inferred twins replay the robot's motion better than the simulator does.
    So a robot that has no gap, or one that the prior cannot read, gets no correction."""


class Inference:
    def __init__(self, robot: Robot, model: InverseModel) -> None:
        assert model.prior is not None
        self._robot, self._weights = robot, model.prior.weights
        self._read = network.WindowReader(robot)
        self._parameters = TwinParameters(
            robot.with_payload_bodies(model.twin.bodies.tolist()), model.prior.terms
        )
        self._source = Predictor(robot, model.twin)
        self.version = model.version
        self.believe(Belief())

    def believe(self, belief: Belief) -> None:
        """Carries on from this belief."""
        self.belief, self._time = belief, -np.inf
        self._trial: Iterator[bool] = iter(())

    def update(self, history: History) -> None:
        """Call once for each plan. The costly work is spread over several calls."""
        recent, dt = history.recent, self._robot.dt
        is_early = 0 <= recent.time[-1] - self._time < network.STRIDE - dt / 2
        if len(recent) >= self._read.ticks and not is_early:
            self._time = recent.time[-1]
            self._watch(recent[-self._read.ticks :])
        belief = self.belief
        if not next(self._trial, False) and belief is self.belief:
            if belief.windows >= belief.next_twin and len(recent) >= self._read.ticks:
                wait = min(1 + belief.windows, _LONGEST_WAIT)
                self.belief = belief._replace(next_twin=belief.windows + wait)
                self._trial = self._try_estimate(
                    deepcopy(recent[-1 - round(_REPLAYED_SECONDS / dt) :])
                )
                next(self._trial)

    def _watch(self, window: Recording) -> None:
        belief, code = self.belief, network.code_of(self._weights, *self._read(window))
        if np.isfinite(code).all():
            windows = belief.windows + 1
            code = belief.code + (code - belief.code) / min(windows, _REMEMBERED_WINDOWS)
            self.belief = belief._replace(code=code, windows=windows)

    def _try_estimate(self, motion: Recording) -> Iterator[bool]:
        parameters = self._parameters
        values = network.estimate(self._weights, np.asarray(self.belief.code), self.belief.windows)
        twin = parameters.unpack(np.clip(values, parameters.lower, parameters.upper))
        own = self._replay_error(Predictor(self._robot, twin), motion)
        yield True
        source = self._replay_error(self._source, motion)
        own += _KEPT_EVIDENCE * self.belief.own_error
        source += _KEPT_EVIDENCE * self.belief.source_error
        if np.isfinite(own + source):
            chosen = twin if own < _CLOSER * source else None
            self.belief = self.belief._replace(own_error=own, source_error=source, twin=chosen)

    def _replay_error(self, predictor: Predictor, motion: Recording) -> float:
        replayed = replay(self._robot, predictor, motion)
        errors = replayed - motion.qpos[1:][: len(replayed), self._robot.qpos_index]
        return float((errors**2 + _NEGLIGIBLE**2).sum())
