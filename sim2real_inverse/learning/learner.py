"""From recordings to candidate models."""

from dataclasses import replace

import numpy as np

from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.control.residual_network import ResidualNetwork, without_acceleration
from sim2real_inverse.learning.change import ChangeDetector
from sim2real_inverse.learning.equations import EquationBuilder, Equations, sample_interval
from sim2real_inverse.learning.network_fit import fit_network
from sim2real_inverse.learning.residuals import misfit, network_forces
from sim2real_inverse.learning.scores import replay_error
from sim2real_inverse.learning.twin_fit import TwinFit, fit_twin
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.physics import Physics
from sim2real_inverse.robot.recording import Recording

_LEAST_SECONDS = 2.0
_GROWTH = 0.3
_NETWORK_SECONDS = 12.0
_NETWORK_STEPS_A_SECOND = 25
_MOST_NETWORK_STEPS = 2000
_MOST_TWIN_SAMPLES = 3000
_HELD_OUT_SHARE = 5
_HELD_OUT_SECONDS = 0.4
# A model has to explain this much more of the held-out data than what it would replace.
_IMPROVEMENT = 0.97
_NETWORK_IMPROVEMENT = 0.9
_POORLY_EXPLAINED = 0.8
_FAILURES_BEFORE_DOUBT = 2
_STILL = 0.02


class Learner:
    def __init__(self, robot: Robot, seed: int = 0, memory_time: float | None = None) -> None:
        self._robot, self._seed = robot, seed
        self._build = EquationBuilder(robot)
        self._interval = sample_interval(robot)
        self._detector = ChangeDetector(robot)
        self._data: list[Equations] = []
        self._unfitted = 0.0
        self._latest: InverseModel | None = None
        self._last_version = 0
        self._network_wait = _NETWORK_SECONDS
        self._tried_observer = False
        self._memory_time = memory_time or robot.config.learning.memory_time
        # Offline, all the data that was asked for is kept.
        self._memory_budget = np.inf if memory_time else robot.config.learning.memory_budget
        self.changes = 0
        """How often the robot was found to have changed."""

    @property
    def seconds(self) -> float:
        """Of data in memory."""
        return sum(map(len, self._data)) * self._interval

    @property
    def megabytes(self) -> float:
        return 1e-6 * sum(array.nbytes for part in self._data for array in vars(part).values())

    def due(self, on_probation: bool = False) -> bool:
        """Whether enough is new to be worth a fit. A candidate on probation is left to finish,
        unless the robot has changed since it was made."""
        if on_probation and not (self.changes and self._latest is None):
            return False
        return self._unfitted >= max(_LEAST_SECONDS, _GROWTH * (self.seconds - self._unfitted))

    def add(self, recording: Recording) -> None:
        equations = self._build(recording)
        if equations is None:
            return
        self._newest = recording
        since = self._detector.parts_since_change(self._latest, equations)
        if since:
            self._data, self._latest = self._data[len(self._data) + 1 - since :], None
            self._unfitted = self.seconds
            self._network_wait = _NETWORK_SECONDS
            self.changes += 1
        self._data.append(equations)
        self._unfitted += len(equations) * self._interval
        while self._remembers_too_much() and len(self._data) > 1:
            # Hours of standing still must not push out the motion that the twin was fitted on.
            still = (
                i for i, part in enumerate(self._data[:-1]) if part.dq.std(axis=0).max() < _STILL
            )
            del self._data[next(still, 0)]

    def _remembers_too_much(self) -> bool:
        return self.seconds > self._memory_time or self.megabytes > self._memory_budget

    def propose(self, incumbent: InverseModel | None) -> InverseModel | None:
        """A new model, unless held-out data shows it to be no better than the `incumbent`."""
        candidate, held_out = self.fit()
        to_beat = candidate.training["source_misfit"]
        if incumbent is not None:
            to_beat = misfit(self._robot, held_out, incumbent.physics, incumbent.network)
        # The equations assume smooth motion between ticks. A replay assumes nothing.
        robot, source = self._robot, Physics.of_source(self._robot)
        replayed = [replay_error(robot, p, [self._newest]) for p in (candidate.physics, source)]
        doubtful = replayed[0] > _POORLY_EXPLAINED * replayed[1]
        doubtful |= incumbent is None and self._last_version >= _FAILURES_BEFORE_DOUBT
        if doubtful and self._observer_may_try(incumbent):
            candidate = InverseModel(1, source, training={"seconds": 0.0})
        elif not candidate.training["misfit"] < _IMPROVEMENT * to_beat or (
            candidate.network is None and replayed[0] > replayed[1]
        ):
            return None
        self._last_version = max(self._last_version, incumbent.version if incumbent else 0) + 1
        return replace(candidate, version=self._last_version)

    def _observer_may_try(self, incumbent: InverseModel | None) -> bool:
        """Where no lasting physics explain the data, as under drifting motor noise, a fit only
        misleads. The plain simulator with the observer then gets every other turn."""
        in_use = incumbent is not None and incumbent.uncertainty is None
        allowed = self._robot.uses_observer and not in_use
        self._tried_observer = allowed and not self._tried_observer
        return self._tried_observer

    def fit(self) -> tuple[InverseModel, Equations]:
        """A model from all data in memory, and the part that was held out from it."""
        robot, parts = self._robot, self._robot.config.inverse_model
        training, held_out = self._split()
        source = Physics.of_source(robot)
        twin = self._fit_twin(training, self._latest)
        physics = twin.physics
        if not parts.twin:
            physics = replace(source, delay=physics.delay, lag=physics.lag)
        network = self._fit_network(physics, training, held_out) if parts.network else None
        own, plain = misfit(robot, held_out, physics, network), misfit(robot, held_out, source)
        figures = {"seconds": self.seconds, "misfit": own, "source_misfit": plain}
        figures["unexplained"] = own / max(plain, 1e-12)
        self._latest = InverseModel(1, physics, twin.uncertainty, network, training=figures)
        self._unfitted = 0.0
        return self._latest, held_out

    def _split(self) -> tuple[Equations, Equations]:
        """Held out in blocks of time: neighbouring samples are nearly copies of each other."""
        everything = Equations.join(self._data)
        length = max(2, min(round(_HELD_OUT_SECONDS / self._interval), len(everything) // 10))
        held = np.arange(len(everything)) // length % _HELD_OUT_SHARE == _HELD_OUT_SHARE // 2
        return everything[~held], everything[held]

    def _fit_twin(self, training: Equations, previous: InverseModel | None) -> TwinFit:
        runs = np.arange(len(training)) // 50
        thinned = training[runs % (1 + len(training) // _MOST_TWIN_SAMPLES) == 0]
        if previous is None:
            return fit_twin(self._robot, thinned)
        # What the last network explains no longer biases the twin, so each round refines both.
        known = previous.network if self._robot.config.inverse_model.twin else None
        # Inertia is left to the twin alone, since the predictor and the observer rest on it.
        steady = replace(thinned, features=without_acceleration(thinned.features))
        return fit_twin(self._robot, thinned, network_forces(steady, known), previous.physics)

    def _fit_network(
        self, physics: Physics, training: Equations, held_out: Equations
    ) -> ResidualNetwork | None:
        if self.seconds < self._network_wait:
            return None
        robot = self._robot
        steps = min(_MOST_NETWORK_STEPS, 300 + round(_NETWORK_STEPS_A_SECOND * self.seconds))
        network = fit_network(robot, physics, training, held_out, steps, self._seed)
        alone = misfit(robot, held_out, physics)
        helps = misfit(robot, held_out, physics, network) < _NETWORK_IMPROVEMENT * alone
        # Training is the costly part, so a network that found nothing waits for twice the data.
        self._network_wait = (
            _NETWORK_SECONDS if helps else min(2 * self.seconds, self._memory_time / 2)
        )
        return network if helps else None
