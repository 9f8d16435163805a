"""Training from recordings, with no robot and no ROS."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sim2real_inverse._version import __version__
from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically
from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import load_model, to_bytes
from sim2real_inverse.inverse_model.sensor_errors import recalibrated
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.caution import FLEXIBLE, Caution
from sim2real_inverse.learning.command_scores import command_error, command_errors
from sim2real_inverse.learning.fitting.equations import WINDOW, sample_interval
from sim2real_inverse.learning.fitting.flexibility import WIDE_WINDOW, flexes
from sim2real_inverse.learning.fitting.model_fit import NetworkTraining, fit_model, refit_network
from sim2real_inverse.learning.fitting.network_fit import require_device
from sim2real_inverse.learning.fitting.recipe import Recipe, choose_recipe
from sim2real_inverse.learning.fitting.sensor_fit import as_mended, sensor_errors
from sim2real_inverse.learning.scores import replay_error
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.storage.files import refuse_output_in
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import command_limits, physics
from sim2real_inverse.robot.recording import Recording, split_in_time, spread_out
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import (
    REAL,
    bag_digests,
    origin_of,
    recorded_gap,
    with_recorded_gains,
)
from sim2real_inverse.run_folder.store import ModelStore

_ROUNDS = 3  # Of twin and network in turn.
STEPS = _ROUNDS + 3
"""How often `train_from_bags` reports progress."""
_FORMAT = 1
_TEST_SHARE = 0.2  # Of the data, at its end, where there is no test bag.
_LEAST_SECONDS = 2.0  # s of motion that a twin needs
_NETWORK_SECONDS = 5.0  # s that a network needs
_MOST_TEST_SECONDS = 300.0  # s that are scored: any more would only take longer
_EFFORT = 2.0  # Times a live run's gradient steps, since no robot waits.
_GAIN = 0.9  # Of the last round's misfit, which the next must be below.
# The sharper network does better on faster motion than it saw, even where it fits a little worse.
_SHARPNESS_ALLOWANCE = 1.35


@dataclass(frozen=True)
class Training:
    robot: Robot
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
        errors = sensor_errors(self.robot, recordings)
        mended = [recalibrated(self.robot, errors, recording) for recording in recordings]
        flexible = flexes(self.robot, mended)
        model = self._fit(mended, flexible, recordings)
        return replace(model, sensors=errors, detuning=FLEXIBLE if flexible else Detuning())

    def _fit(
        self, recordings: list[Recording], flexible: bool, measured: list[Recording]
    ) -> InverseModel:
        """Twin and network take turns, each fitting what the other leaves."""
        done, model = self._resume(measured)
        if model is None:
            # Short replays start from the speeds of ringing motors, and would not see the flex.
            window = WIDE_WINDOW if flexible and not self.robot.drives.hold_themselves else WINDOW
            plainest = Recipe(tuple(self.robot.payload_bodies), window)
            recipe = choose_recipe(self.robot, recordings, plainest, narrowest=window)
        else:
            recipe = Recipe.of(model)
        data = list(filter(None, map(recipe.builder(self.robot), recordings)))
        seconds = sum(map(len, data)) * sample_interval(self.robot)
        if seconds < _LEAST_SECONDS:
            raise InputError(
                f"there are {seconds:.1f} s of unbroken motion to train on, and"
                f" {_LEAST_SECONDS:g} s are needed; `inspect` shows a recording's gaps"
            )
        self.on_step()
        robot, network = self.robot.with_payload_bodies(recipe.bodies), None
        if seconds >= _NETWORK_SECONDS and robot.config.inverse_model.network:
            network = NetworkTraining(self.seed, self.device, _EFFORT, not robot.has_contacts)
        for turn in range(1, _ROUNDS + 1):
            if turn > done:
                new, _ = fit_model(robot, data, model, network)
                # Without a clear gain, another round only moves forces from twin to network.
                if model is None or new.training["misfit"] < _GAIN * model.training["misfit"]:
                    model = replace(new, training=new.training | {"window": recipe.window})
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
        sample = spread_out(recordings, _MOST_TEST_SECONDS, robot.dt)
        errors = [command_error(robot, choice, sample) for choice in (sharp, model)]
        return sharp if errors[0] < _SHARPNESS_ALLOWANCE * errors[1] else model

    def forget(self, recordings: list[Recording]) -> None:
        """Removes the checkpoints of a training that has finished."""
        for turn in range(1, _ROUNDS + 1):
            self._checkpoint(recordings, turn).unlink(missing_ok=True)

    def _resume(self, recordings: list[Recording]) -> tuple[int, InverseModel | None]:
        for turn in range(_ROUNDS if self.checkpoints else 0, 0, -1):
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


def train_from_bags(
    robot: Robot,
    bags: Sequence[Path],
    test_bags: Sequence[Path],
    out: Path,
    seed: int = 0,
    device: str = "cpu",
    on_step: Callable[[], None] = lambda: None,
) -> dict[str, Any]:
    """Store a model in `out/models` and score it. With no test bags, the last fifth is held out."""
    require_device(device)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output is a folder")
    refuse_output_in([*bags, *test_bags], out)
    if shared := {bag.resolve() for bag in bags} & {bag.resolve() for bag in test_bags}:
        raise InputError(f"{shared.pop()} is given both to train on and to test on")
    robot, notes = with_recorded_gains(robot, [*bags, *test_bags])
    folder, origin = RunFolder(out.absolute()), origin_of(robot) | REAL
    folder.check(origin)
    digests = bag_digests([*bags, *test_bags])
    logs = load_logs(bags, robot)
    logs.notes += notes
    if test_bags:
        held_out = load_logs(test_bags, robot)
        seen, test = list(logs.recordings), held_out.recordings
        logs.extend(held_out)
    else:
        seen, test = split_in_time(logs.recordings, 1 - _TEST_SHARE)
    on_step()

    training = Training(robot, seed, device, folder.models, on_step)
    used, test = training.within_budget(seen), spread_out(test, _MOST_TEST_SECONDS, robot.dt)
    if sum(map(len, used)) < sum(map(len, seen)):
        logs.notes.append("an even sample of the data was used, to fit learning.memory_budget")
    model = replace(training.fit(used), gap=recorded_gap(bags))
    mended = as_mended(robot, model, used)
    (caution := Caution(robot, seed)).at_least(model.detuning)
    caution.rehearse(model, mended)
    model = replace(model, detuning=caution.detuning)
    scores = _scores(robot, model, mended, as_mended(robot, model, test))
    sources = {
        key: [str(bag.resolve()) for bag in given]
        for key, given in (("bags", bags), ("test_bags", test_bags))
    }
    with folder.open(robot.config, origin):
        store = ModelStore(folder.models, robot)
        result = {
            "model": str(store.path(store.add(model).version)),
            "train_seconds": sum(map(len, used)) * robot.dt,
            "test_seconds": sum(map(len, test)) * robot.dt,
            "has_network": model.network is not None,
            **scores,
            "samples": logs.samples,
            "notes": list(dict.fromkeys(logs.notes)),
        }
        record = {"format": _FORMAT, **sources, "digests": digests, "seed": seed, **result}
        write_atomically(folder.training_file, json.dumps(record, indent=1).encode())
    training.forget(used)
    on_step()
    return result


def _scores(
    robot: Robot, model: InverseModel, training: list[Recording], test: list[Recording]
) -> dict[str, Any]:
    scores: dict[str, Any] = {"command": command_errors(robot, model, training, test)}
    if robot.has_model:
        scores["replay"] = {
            "source_rms": replay_error(robot, Twin.of_source(robot), test),
            "twin_rms": replay_error(robot, model.twin, test),
        }
    return scores
