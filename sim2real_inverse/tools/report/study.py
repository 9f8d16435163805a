"""Gathering all that a report shows."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.safety.limiter import limited_ticks
from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.explaining.changes import keep_latest_robot
from sim2real_inverse.learning.explaining.explanation import Estimate, explain
from sim2real_inverse.learning.explaining.quantities import Quantities
from sim2real_inverse.learning.fitting.equations import Equations
from sim2real_inverse.learning.fitting.recipe import Recipe
from sim2real_inverse.learning.fitting.residuals import MOST_UNEXPLAINED
from sim2real_inverse.learning.fitting.sensor_fit import as_mended
from sim2real_inverse.learning.fitting.twin_fit import TwinProblem, fit_twin
from sim2real_inverse.learning.scores import replay_error, replay_errors
from sim2real_inverse.learning.verdict import Verdict
from sim2real_inverse.recordings.aligning.align import Aligned
from sim2real_inverse.recordings.efforts import as_logged
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, split_in_time, spread_out
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.store import ModelStore, open_model
from sim2real_inverse.tools.report.following import Following
from sim2real_inverse.tools.report.run_summary import SUMMARY_FILE

_TEST_SHARE = 0.2  # Of the data, at its end, where there is no test bag.
_REPLAYED_SECONDS = 30.0  # s of test data, to keep a report quick
_CURVE_SECONDS = 60.0  # s of data at the learning curve's end
_CURVE_POINTS = 5  # Each has half the data of the next.


@dataclass
class RunRecord:
    verdicts: list[Verdict] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)
    commands: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @property
    def goal_errors(self) -> list[str]:
        """Before and after, where the run has measured them."""
        if summary := self.summary:
            before, after, unit = (summary[k] for k in ("direct_error", "adapted_error", "unit"))
            return [f"The error against its goals went from {before:.3g} to {after:.3g} {unit}"]
        errors = [
            verdict.task_errors
            for verdict in self.verdicts
            if verdict.accepted and verdict.task_errors
        ]
        if not errors:
            return []
        return [
            "While models were on trial, the error against its goals went from"
            f" {errors[0][0]:.3g} to {errors[-1][1]:.3g}, in m or m/s"
        ]

    @staticmethod
    def read(folder: RunFolder, robot: Robot) -> "RunRecord":
        """What the folder lacks is left empty."""
        faults = sorted(folder.faults.glob("*/fault.json"))
        return RunRecord(
            ModelStore(folder.models, robot).verdicts,
            _read_json(folder.report / SUMMARY_FILE),
            _read_json(folder.commands_file),
            _read_json(folder.training_file),
            [str(_read_json(path).get("reason")) for path in faults],
        )


class Study:
    """With no model that has a fitted twin, it trains one on the first four fifths of the data."""

    def __init__(
        self,
        robot: Robot,
        bags: list[Path],
        test_bags: list[Path],
        model: InverseModel | None,
        since: InverseModel | None = None,
    ) -> None:
        self.commanded, self.since = robot, since
        self.robot = robot = as_logged(robot, [*bags, *test_bags])
        self.logs: Aligned = load_logs(bags, robot)
        self.changes = keep_latest_robot(robot, self.logs)
        self._training, test = split_in_time(self.logs.recordings, 1 - _TEST_SHARE)
        if test_bags:
            self._training, test = self.logs.recordings, load_logs(test_bags, robot).recordings
        self.test = spread_out(test, _REPLAYED_SECONDS, robot.dt)
        self.is_new = model is None or model.uncertainty is None
        self.model = self._train() if model is None or self.is_new else model
        self._training, self.test = (
            as_mended(robot, self.model, part) for part in (self._training, self.test)
        )
        mended = as_mended(robot, since or self.model, self.logs.recordings)
        recipe = Recipe.of(since or self.model)
        self.explanation = explain(
            robot, mended, self.logs.period, recipe, None if since is None else since.twin
        )
        self.quantities = Quantities(robot, self.explanation, self.logs.period)
        self.is_explained = self.explanation.unexplained <= MOST_UNEXPLAINED
        self.source = Twin.of_source(robot, self.model.twin.bodies.tolist())
        self.source_errors, self.twin_errors = (
            np.sqrt((replay_errors(robot, physics, self.test) ** 2).mean(axis=0))
            for physics in (self.source, self.model.twin)
        )
        self.following = Following.of(self.commanded, self._as_commanded(bags))
        sample = spread_out(self.logs.recordings, 10 * _CURVE_SECONDS, robot.dt)
        self.q: Array = np.vstack([part.qpos[:, robot.qpos_index] for part in sample])
        self.dq: Array = np.vstack([part.qvel[:, robot.dof_index] for part in sample])
        self.command: Array = np.vstack([part.command for part in sample])
        self.limited: Array = limited_ticks(robot, self.command, self.q, self.dq, robot.dt).mean(
            axis=0
        )
        """Each joint's share of ticks with its command at a limit."""
        self.limited *= robot is self.commanded

    @property
    def values(self) -> dict[str, Estimate]:
        """What `report --json` gives."""
        found = self.quantities.named() if self.is_explained else {}
        if "delay" in found and not self.robot.drives.servos.any():
            # A torque follows its command by that, and no joint has a target to follow.
            found["following_lag"] = found["delay"]
        return found | self.following.estimates(
            self.robot.joints, max(self.logs.period, self.robot.dt)
        )

    @property
    def seconds(self) -> float:
        """Of usable data."""
        return self.robot.dt * sum(map(len, self.logs.recordings))

    def learning_curve(self) -> list[tuple[float, float]]:
        """Seconds of data, and the replay error of a twin that was fitted on no more."""
        if not isinstance(self.explanation.problem, TwinProblem):
            return []
        recipe = Recipe.of(self.model)
        robot = self.robot.with_payload_bodies(recipe.bodies)
        total = robot.dt * sum(map(len, self._training))
        first: list[Recording] = split_in_time(self._training, min(1, _CURVE_SECONDS / total))[0]
        if not (parts := list(filter(None, map(recipe.builder(robot), first)))):
            return []
        data, points = Equations.join(parts), []
        for share in 0.5 ** np.arange(_CURVE_POINTS)[::-1]:
            if (rows := round(share * len(data))) >= 25:
                twin = fit_twin(robot, data[:rows]).twin
                points.append(
                    (share * min(total, _CURVE_SECONDS), replay_error(robot, twin, self.test))
                )
        return points

    def _as_commanded(self, bags: list[Path]) -> list[Recording]:
        """Beside its measured torques, a log may have commands too."""
        if self.robot is self.commanded:
            return self.logs.recordings
        try:
            return load_logs(bags, self.commanded).recordings
        except InputError:
            return []

    def _train(self) -> InverseModel:
        # torch takes seconds to import.
        from sim2real_inverse.tools.offline_fit import Training

        training = Training(self.robot, self.logs.period)
        return training.fit(training.within_budget(self._training))


def best_model(folder: RunFolder, robot: Robot) -> InverseModel | None:
    """The one that `--model` would take, if there is one."""
    try:
        return open_model(folder.path, robot)
    except InputError:
        return None


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"cannot read {path}: {one_line(error)}") from None
