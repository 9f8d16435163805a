"""Training from recordings, with no robot and no ROS."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.camera.adapting import learn_translator
from sim2real_inverse.learning.camera.translator import Translator, translated_cameras
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.learning.caution import Caution
from sim2real_inverse.learning.command_scores import with_fallback
from sim2real_inverse.learning.explaining.changes import keep_latest_robot
from sim2real_inverse.learning.fitting.network_fit import require_device
from sim2real_inverse.learning.fitting.residuals import MOST_UNEXPLAINED
from sim2real_inverse.learning.fitting.sensor_fit import as_mended
from sim2real_inverse.learning.scores import replay_error
from sim2real_inverse.recordings.efforts import as_logged
from sim2real_inverse.recordings.footage import load_footage
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.storage.files import refuse_output_in
from sim2real_inverse.robot.agreement import disagreements
from sim2real_inverse.robot.model import Robot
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
from sim2real_inverse.run_folder.translators import TranslatorStore
from sim2real_inverse.tools.offline_fit import MOST_TEST_SECONDS, ROUNDS, Training

STEPS = ROUNDS + 3
"""How often `train_from_bags` reports progress."""
_FORMAT = 1
_TEST_SHARE = 0.2  # Of the data, at its end, where there is no test bag.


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
    commanded, notes = with_recorded_gains(robot, [*bags, *test_bags])
    robot = as_logged(commanded, [*bags, *test_bags])
    folder, origin = RunFolder(out.absolute()), origin_of(commanded) | REAL
    folder.check(origin)
    digests = bag_digests([*bags, *test_bags])
    logs = load_logs(bags, robot)
    logs.notes += notes + disagreements(commanded) + keep_latest_robot(robot, logs)
    if test_bags:
        held_out = load_logs(test_bags, robot)
        seen, test = list(logs.recordings), held_out.recordings
        logs.extend(held_out)
    else:
        seen, test = split_in_time(logs.recordings, 1 - _TEST_SHARE)
    on_step()

    training = Training(robot, logs.period, seed, device, folder.models, on_step)
    used, test = training.within_budget(seen), spread_out(test, MOST_TEST_SECONDS, robot.dt)
    if sum(map(len, used)) < sum(map(len, seen)):
        logs.notes.append("an even sample of the data was used, to fit learning.memory_budget")
    model = replace(training.fit(used), gap=recorded_gap(bags))
    mended = as_mended(robot, model, used)
    (caution := Caution(commanded, seed)).at_least(model.detuning)
    caution.rehearse(model, mended)
    model = replace(model, detuning=caution.detuning)
    test = as_mended(robot, model, test)
    model, errors = with_fallback(robot, model, mended, test)
    logs.notes += _shortcomings(model, errors)
    if robot is not commanded:
        # It recovers the measured torques, which are not this robot's commands.
        model = model if commanded.drives.take_torques.all() else replace(model, fallback=None)
    scores = {"command": errors, **_replay_scores(robot, model, test)}
    sources = {
        key: [str(bag.resolve()) for bag in given]
        for key, given in (("bags", bags), ("test_bags", test_bags))
    }
    translators = _learn_translators(commanded, bags, seed, logs.notes)
    with folder.open(commanded.config, origin):
        store = ModelStore(folder.models, commanded)
        result = {
            "model": str(store.path(store.add(model).version)),
            "train_seconds": sum(map(len, used)) * robot.dt,
            "test_seconds": sum(map(len, test)) * robot.dt,
            "of_efforts": robot is not commanded,
            "has_network": model.network is not None,
            **scores,
            **{
                f"translator_{own.camera}": _stored(
                    TranslatorStore(folder.models, commanded, own.camera), own
                )
                for own in translators
            },
            "samples": logs.samples,
            "notes": list(dict.fromkeys(logs.notes)),
        }
        record = {"format": _FORMAT, **sources, "digests": digests, "seed": seed, **result}
        write_atomically(folder.training_file, json.dumps(record, indent=1).encode())
    training.forget(used)
    on_step()
    return result


def _learn_translators(
    robot: Robot, bags: Sequence[Path], seed: int, notes: list[str]
) -> list[Translator]:
    """Adds a note on each camera."""
    translators = []
    for name in translated_cameras(robot):
        try:
            if (footage := load_footage(bags, robot, name)) is None:
                raise InputError("the recordings hold none of its pictures")
            translators.append(learn_translator(robot, name, footage, seed))
            reason = objection(translators[-1].figures)
        except InputError as error:
            reason = str(error)
        notes.append(
            f"the camera {name} gets " + (f"no translator: {reason}" if reason else "a translator")
        )
    return translators


def _stored(store: TranslatorStore, translator: Translator) -> dict[str, Any]:
    return {"file": str(store.path(store.add(translator).version)), **translator.figures}


def _shortcomings(model: InverseModel, errors: dict[str, float]) -> Iterator[str]:
    if (left := model.training["twin_leaves"]) > MOST_UNEXPLAINED:
        yield f"the twin explains little: it leaves {left:.0%} of what the drives do"
    if model.fallback is not None:
        linear, baseline = model.fallback.shares
        yield (
            "a plain model recovered the test commands better, so the saved one is"
            f" {linear:.0%} the linear model and {baseline:.0%} the baseline"
        )
    elif errors["model_rms"] > min(errors.values()):
        yield "a plain model recovers the commands better, but could not balance a legged robot"


def _replay_scores(robot: Robot, model: InverseModel, test: list[Recording]) -> dict[str, Any]:
    twins = {"source_rms": Twin.of_source(robot), "twin_rms": model.twin}
    if not robot.has_model:
        return {}
    return {"replay": {key: replay_error(robot, twin, test) for key, twin in twins.items()}}
