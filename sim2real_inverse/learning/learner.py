"""From recordings to candidate models."""

import math
from dataclasses import replace

from sim2real_inverse.inverse_model.model import InverseModel, knows_other_zeros
from sim2real_inverse.inverse_model.sensor_errors import SensorErrors, recalibrated
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.caution import FLEXIBLE, Caution
from sim2real_inverse.learning.change import ChangeDetector
from sim2real_inverse.learning.fitting.equations import WINDOW, Equations, sample_interval
from sim2real_inverse.learning.fitting.flexibility import (
    FLEXIBLE_SECONDS,
    WIDE_WINDOW,
    flexes,
)
from sim2real_inverse.learning.fitting.model_fit import NetworkTraining, fit_model
from sim2real_inverse.learning.fitting.recipe import Recipe, choose_recipe
from sim2real_inverse.learning.fitting.residuals import misfit
from sim2real_inverse.learning.fitting.screening import spans_poses
from sim2real_inverse.learning.fitting.sensor_fit import better_angles, velocity_lag
from sim2real_inverse.learning.scores import replay_error
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording

_LEAST_SECONDS = 2.0  # s of new data before another fit: a little under a segment
_GROWTH = 0.3  # Of the data in memory that must be new, so that fits grow rarer.
_NETWORK_SECONDS = 12.0  # s of data before a network has enough to learn from
# A model has to explain this much more of the held-out data than what it would replace.
_IMPROVEMENT = 0.97
_RECIPE_SECONDS = 10.0  # s of data before other recipes are first tried
_RECIPE_GAIN = 1.3  # Times better on replays that one must be, to be changed to.
_POORLY_EXPLAINED = 0.8  # Of the simulator's replay error that a twin still leaves.
_FAILURES_BEFORE_DOUBT = 2  # Models dropped, before the observer alone gets a turn.
_SENSOR_STEPS = 2  # Of Gauss-Newton before each fit.
_NEWEST_PARTS = 8  # Recordings, which are plenty to find one value.
_STILL = 0.02  # rad/s of spread, below which a segment is only sensor noise


class Learner:
    def __init__(self, robot: Robot, seed: int = 0) -> None:
        self._robot, self._seed = robot, seed
        self._interval = sample_interval(robot)
        self._data: list[Equations] = []
        self._recordings: list[Recording] = []
        self._sensors = SensorErrors.none(robot)
        self._use(Recipe(tuple(robot.payload_bodies)))
        self._unfitted = 0.0
        self._latest: InverseModel | None = None
        self._last_version = 0
        self._network_wait, self._recipe_wait = _NETWORK_SECONDS, _RECIPE_SECONDS
        self._tried_observer = self._flexes = False
        self._is_new = True
        self.caution = Caution(robot, seed)
        self._memory_time = robot.config.learning.memory_time
        self.changes = 0
        """How often the robot was found to have changed."""

    @property
    def seconds(self) -> float:
        """Of data in memory."""
        return sum(map(len, self._data)) * self._interval

    @property
    def megabytes(self) -> float:
        """Of data in memory."""
        recorded = sum(array.nbytes for part in self._recordings for array in part.arrays.values())
        return 1e-6 * recorded + sum(part.megabytes for part in self._data)

    def due(self, on_probation: bool = False) -> bool:
        """Whether enough is new to be worth a fit. A candidate on probation is left to finish,
        unless the robot has changed since it was made."""
        if on_probation and not (self.changes and self._latest is None):
            return False
        if self._latest is not None and self._latest.detuning != self.caution.detuning:
            return True
        return self._unfitted >= max(_LEAST_SECONDS, _GROWTH * (self.seconds - self._unfitted))

    def add(self, recording: Recording) -> None:
        """Takes in a recording, and forgets what a change or the budget outdates."""
        recording = recalibrated(self._robot, self._sensors, recording)
        equations = self._build(recording)
        if equations is None:
            return
        since = self._detector.parts_since_change(self._latest, equations)
        if since:
            self._forget(slice(len(self._data) + 1 - since))
            self._latest = None
            self._unfitted = self.seconds
            self._network_wait = _NETWORK_SECONDS
            self.changes += 1
        self._data.append(equations)
        self._recordings.append(recording)
        self._unfitted += len(equations) * self._interval
        while self._remembers_too_much() and len(self._data) > 1:
            # Hours of standing still must not push out the motion that the twin was fitted on.
            still = (
                i for i, part in enumerate(self._data[:-1]) if part.dq.std(axis=0).max() < _STILL
            )
            self._forget(next(still, 0))

    def _forget(self, parts: int | slice) -> None:
        del self._data[parts], self._recordings[parts]

    def _remembers_too_much(self) -> bool:
        budget = self._robot.config.learning.memory_budget
        return self.seconds > self._memory_time or self.megabytes > budget

    def _use(self, recipe: Recipe) -> None:
        self._recipe, self._robot = recipe, self._robot.with_payload_bodies(recipe.bodies)
        self._build, self._detector = recipe.builder(self._robot), ChangeDetector(self._robot)
        built = [(part, self._build(part)) for part in self._recordings]
        self._recordings = [part for part, equations in built if equations]
        self._data = [equations for _, equations in built if equations]

    def _mend_for(self, sensors: SensorErrors) -> None:
        """The caller builds the equations again."""
        left, self._sensors = sensors.beyond(self._sensors), sensors
        self._recordings = [recalibrated(self._robot, left, part) for part in self._recordings]

    def _reconsider_sensors(self) -> None:
        """Each step rebuilds all equations, but only wrong sensors ever take one."""
        for _ in range(_SENSOR_STEPS):
            known = self._sensors, self._recordings, self._data, self._latest
            if (better := better_angles(self._robot, *known)) is None:
                break
            self._mend_for(better)
            self._use(self._recipe)
            self._latest = self._latest and replace(self._latest, network=None)
        lag = velocity_lag(self._robot, self._recordings[-_NEWEST_PARTS:])
        self._sensors = replace(self._sensors, velocity_lag=lag)

    def _carry_on_from(self, incumbent: InverseModel) -> None:
        """A model that was trained elsewhere, or before a restart, is the start of learning."""
        bodies = tuple(sorted({*self._recipe.bodies, *incumbent.twin.bodies.tolist()}))
        is_foreign, self._is_new = self._is_new and not self.changes, False
        self.caution.at_least(incumbent.detuning)
        if is_foreign and incumbent.sensors is not None:
            self._mend_for(incumbent.sensors)
        if set(bodies) != set(self._recipe.bodies) or is_foreign:
            window = Recipe.of(incumbent).window if is_foreign else self._recipe.window
            self._use(Recipe(bodies, window))
        if is_foreign and "misfit" in incumbent.training:
            self._latest = incumbent

    def _knows_flexibility(self) -> bool:
        """False while more data is needed, without which a model might shake the robot."""
        if self._flexes or flexes(self._robot, self._recordings[-_NEWEST_PARTS:]):
            if self.seconds < FLEXIBLE_SECONDS:
                return False
            if not self._flexes:
                self._flexes, self._latest = True, None
                self.caution.at_least(FLEXIBLE)
                self._use(Recipe(self._recipe.bodies, WIDE_WINDOW))
        return True

    def _reconsider_recipe(self) -> None:
        """Only while the twin explains little, since each trial costs a few fits."""
        if self._latest is None or self.seconds < self._recipe_wait:
            return
        self._recipe_wait = 3 * self.seconds
        robot, newest = self._robot, self._recordings[-2:]
        plain = replay_error(robot, Twin.of_source(robot), newest)
        if replay_error(robot, self._latest.twin, newest) > _POORLY_EXPLAINED * plain:
            narrowest = WIDE_WINDOW if self._flexes else WINDOW
            recipe = choose_recipe(robot, self._recordings, self._recipe, _RECIPE_GAIN, narrowest)
            if recipe != self._recipe:
                self._use(recipe)
                self._latest = None

    def propose(self, incumbent: InverseModel | None) -> InverseModel | None:
        """A new model, unless held-out data shows it to be no better than the `incumbent`."""
        if incumbent is not None:
            self._carry_on_from(incumbent)
        self._reconsider_recipe()
        has_moved = any(spans_poses(self._robot, part.q, part.dq) for part in self._data)
        if not (has_moved and self._knows_flexibility()):
            self._unfitted, self._latest = 0.0, None
            return None
        self._reconsider_sensors()
        candidate, held_out = self.fit()
        self.caution.rehearse(candidate, self._recordings)
        self._latest = candidate = self.caution.applied_to(candidate)
        if self.caution.is_useless(candidate):
            return None
        to_beat = candidate.training["source_misfit"]
        if incumbent is not None:
            to_beat = misfit(self._robot, held_out, incumbent.twin, incumbent.network)
            # These equations would credit it with zeros that it does not have.
            is_outdated = knows_other_zeros(candidate, incumbent)
            is_outdated |= candidate.detuning != incumbent.detuning
            to_beat = math.inf if is_outdated else to_beat
        # The equations assume smooth motion between ticks. A replay assumes nothing.
        robot, source = self._robot, Twin.of_source(self._robot)
        replayed = [
            replay_error(robot, p, [self._recordings[-1]]) for p in (candidate.twin, source)
        ]
        if self._flexes and not robot.drives.hold_themselves:
            # Its short replays start from the speeds of ringing motors, and not of the links.
            replayed = [candidate.training["misfit"], candidate.training["source_misfit"]]
        doubtful = replayed[0] > _POORLY_EXPLAINED * replayed[1]
        doubtful |= incumbent is None and self._last_version >= _FAILURES_BEFORE_DOUBT
        if doubtful and self._observer_may_try(incumbent):
            candidate = InverseModel(1, source, training={"seconds": 0.0})
        elif not candidate.training["misfit"] < _IMPROVEMENT * to_beat or (
            candidate.network is None and replayed[0] > replayed[1]
        ):
            return None
        self._last_version = max(self._last_version, incumbent.version if incumbent else 0) + 1
        return replace(candidate, version=self._last_version, detuning=self.caution.detuning)

    def _observer_may_try(self, incumbent: InverseModel | None) -> bool:
        """Where no lasting physics explain the data, as under drifting motor noise, a fit only
        misleads. The plain simulator with the observer then gets every other turn."""
        in_use = incumbent is not None and incumbent.uncertainty is None
        allowed = self._robot.uses_observer and not in_use
        self._tried_observer = allowed and not self._tried_observer
        return self._tried_observer

    def fit(self) -> tuple[InverseModel, Equations]:
        """A model from all data in memory, and the part that was held out from it."""
        trains = self._robot.config.inverse_model.network and self.seconds >= self._network_wait
        training = NetworkTraining(self._seed) if trains else None
        model, held_out = fit_model(self._robot, self._data, self._latest, training)
        # Training is the costly part, so a network that found nothing waits for twice the data.
        if trains:
            later = min(2 * self.seconds, self._memory_time / 2)
            self._network_wait = later if model.network is None else _NETWORK_SECONDS
        figures = model.training | {"window": self._recipe.window}
        self._latest = replace(
            model, training=figures, sensors=self._sensors, detuning=self.caution.detuning
        )
        self._unfitted, self._is_new = 0.0, False
        return self._latest, held_out
