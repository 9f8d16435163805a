"""Fitting a model to recordings, with no robot waiting."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sim2real_inverse._version import __version__
from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically
from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import load_model, to_bytes
from sim2real_inverse.inverse_model.sensor_errors import recalibrated
from sim2real_inverse.inverse_model.terms import longest_shift
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.caution import FLEXIBLE
from sim2real_inverse.learning.command_scores import command_error
from sim2real_inverse.learning.explaining.explanation import Explanation, explain, has_equations
from sim2real_inverse.learning.explaining.weighing import is_too_slow
from sim2real_inverse.learning.fitting.equations import WINDOW, Equations, sample_interval
from sim2real_inverse.learning.fitting.flexibility import WIDE_WINDOW, flexes
from sim2real_inverse.learning.fitting.model_fit import (
    NetworkTraining,
    fit_figures,
    fit_model,
    refit_network,
)
from sim2real_inverse.learning.fitting.recipe import Recipe, choose_recipe
from sim2real_inverse.learning.fitting.sensor_fit import sensor_errors
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import command_limits, physics
from sim2real_inverse.robot.recording import Recording, spread_out

ROUNDS = 3  # Of twin and network in turn.

_LEAST_SECONDS = 2.0  # s of motion that a twin needs
_NETWORK_SECONDS = 5.0  # s that a network needs
MOST_TEST_SECONDS = 300.0  # s that are scored: any more would only take longer
_EFFORT = 2.0  # Times a live run's gradient steps, since no robot waits.
_GAIN = 0.9  # Of the last round's misfit, which the next must be below.
# The sharper network does better on faster motion than it saw, even where it fits a little worse.
_SHARPNESS_ALLOWANCE = 1.35


@dataclass(frozen=True)
class Training:
    robot: Robot
    period: float
    """Between the log's samples."""
    seed: int = 0
    device: str = "cpu"
    checkpoints: Path | None = None
    on_step: Callable[[], None] = lambda: None

    def within_budget(self, recordings: list[Recording]) -> list[Recording]:
        """An even sample that fits `learning.memory_budget`."""
        robot = self.robot
        probe = Recipe(tuple(robot.payload_bodies)).builder(robot)(
            max(recordings, key=len)[: round(1 / robot.dt)]
        )
        if probe is None:
            return recordings
        a_second = probe.megabytes / len(probe) / sample_interval(robot)
        return spread_out(recordings, robot.config.learning.memory_budget / a_second, robot.dt)

    def fit(self, recordings: list[Recording]) -> InverseModel:
        """The sensors' errors, and then a model for readings that are mended for them."""
        if not has_equations(self.robot, recordings, self.period):
            return self._fit_twin_alone(recordings)
        errors = sensor_errors(self.robot, recordings)
        mended = [recalibrated(self.robot, errors, recording) for recording in recordings]
        flexible = flexes(self.robot, mended)
        model = self._fit(mended, flexible, recordings)
        return replace(model, sensors=errors, detuning=FLEXIBLE if flexible else Detuning())

    def _fit_twin_alone(self, recordings: list[Recording]) -> InverseModel:
        """The network learns from the equations of motion, so it cannot where they will not do."""
        robot, recipe = self.robot, Recipe(tuple(self.robot.payload_bodies))
        if is_too_slow(robot, self.period):
            # Weighing cannot tell a load from weak drives, and a later load is weighed by them.
            robot = robot.with_known(added_mass=[0.0])
        data, seconds = self._equations(recipe, recordings)
        found = explain(robot, recordings, self.period, recipe)
        figures = fit_figures(robot, Equations.join(data), found.twin, seconds)
        for _ in range(ROUNDS + 1):
            self.on_step()
        figures["twin_leaves"] = found.unexplained
        return InverseModel(1, found.twin, found.spread, training=figures)

    def _equations(
        self, recipe: Recipe, recordings: list[Recording]
    ) -> tuple[list[Equations], float]:
        data = list(filter(None, map(recipe.builder(self.robot), recordings)))
        seconds = sum(map(len, data)) * sample_interval(self.robot)
        if seconds < _LEAST_SECONDS:
            raise InputError(
                f"there are {seconds:.1f} s of unbroken motion to train on, and"
                f" {_LEAST_SECONDS:g} s are needed; `inspect` shows a recording's gaps"
            )
        return data, seconds

    def _physical(self, found: Explanation) -> tuple[Robot, Recipe]:
        """Left free, what the data does not need takes up the twin's other errors."""
        robot, recipe, twin = self.robot, found.recipe, found.twin
        masses = robot.model.body_mass[twin.bodies] + twin.added_mass
        is_wild = (np.linalg.norm(twin.added_moment, axis=1) > masses * longest_shift(robot)).any()
        if "links" not in found.kept:
            recipe = replace(recipe, bodies=tuple(robot.payload_bodies))
        if found.onset is not None:
            robot = robot.with_known(delay=found.onset, lag=0.0)
        if "strength" not in found.kept:
            robot = robot.with_known(strength=[1.0])
        if is_wild or not found.kept & {"shape", "links"}:
            robot = robot.with_known(added_moment=0)
        return robot.with_payload_bodies(recipe.bodies), recipe

    def _fit(
        self, recordings: list[Recording], flexible: bool, measured: list[Recording]
    ) -> InverseModel:
        """Twin and network take turns, each fitting what the other leaves."""
        done, model = self._resume(measured)
        # Short replays start from the speeds of ringing motors, and would not see the flex.
        window = WIDE_WINDOW if flexible and not self.robot.drives.hold_themselves else WINDOW
        plainest = Recipe(tuple(self.robot.payload_bodies), window)
        self._equations(plainest, spread_out(recordings, MOST_TEST_SECONDS / 10, self.robot.dt))
        recipe = choose_recipe(self.robot, recordings, plainest, narrowest=window)
        found = explain(self.robot, recordings, self.period, recipe)
        (robot, recipe), network = self._physical(found), None
        data, seconds = self._equations(recipe, recordings)
        self.on_step()
        if seconds >= _NETWORK_SECONDS and robot.config.inverse_model.network:
            network = NetworkTraining(self.seed, self.device, _EFFORT, not robot.has_contacts)
        for turn in range(1, ROUNDS + 1):
            if turn > done:
                new, _ = fit_model(robot, data, model, network)
                # Without a clear gain, another round only moves forces from twin to network.
                if model is None or new.training["misfit"] < _GAIN * model.training["misfit"]:
                    model = replace(
                        new,
                        uncertainty=_with_held(robot, new, found),
                        training=new.training
                        | {"window": recipe.window, "twin_leaves": found.unexplained},
                    )
                if self.checkpoints is not None:
                    self.checkpoints.mkdir(parents=True, exist_ok=True)
                    write_atomically(self._checkpoint(measured, turn), to_bytes(model, robot))
            self.on_step()
        assert model is not None
        if network is None or model.network is None or recipe.window == WINDOW:
            return model
        # A window that steadies the twin may blur the reversals that the network is there for.
        data = list(filter(None, map(Recipe(recipe.bodies).builder(robot), recordings)))
        sharp = refit_network(robot, data, model, network)
        sharp = replace(sharp, training=sharp.training | {"network_window": WINDOW})
        sample = spread_out(recordings, MOST_TEST_SECONDS, robot.dt)
        errors = [command_error(robot, choice, sample) for choice in (sharp, model)]
        return sharp if errors[0] < _SHARPNESS_ALLOWANCE * errors[1] else model

    def forget(self, recordings: list[Recording]) -> None:
        """Removes the checkpoints of a training that has finished."""
        for turn in range(1, ROUNDS + 1):
            self._checkpoint(recordings, turn).unlink(missing_ok=True)

    def _resume(self, recordings: list[Recording]) -> tuple[int, InverseModel | None]:
        for turn in range(ROUNDS if self.checkpoints else 0, 0, -1):
            try:
                return turn, load_model(self._checkpoint(recordings, turn), self.robot)
            except InputError:
                continue
        return 0, None

    def _checkpoint(self, recordings: list[Recording], turn: int) -> Path:
        """Its name depends on all that the result does, so no other training can pick it up."""
        assert self.checkpoints is not None
        config = self.robot.config
        digest = hashlib.sha256(f"{__version__} {self.seed} {config.to_yaml()}".encode())
        digest.update(json.dumps(physics(self.robot) | command_limits(self.robot)).encode())
        for recording in recordings:
            digest.update(
                b"".join(
                    part.tobytes()
                    for part in (*recording.arrays.values(), *(recording.gains or ()))
                )
            )
        return self.checkpoints / f"checkpoint_{digest.hexdigest()[:16]}_{turn}.safetensors"


def _with_held(robot: Robot, model: InverseModel, found: Explanation) -> Twin:
    """A value that was held only for want of data is no surer than the data says."""
    assert model.uncertainty is not None
    known, spread = robot.config.inverse_model.known, found.spread.for_bodies(robot.payload_bodies)
    held = [name for name, values in known or () if values is not None]
    return model.uncertainty.changed(**{name: spread.values[name] for name in held})
