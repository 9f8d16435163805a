"""The transfer benchmark: every method on every gap of a robot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sim2real_inverse.benchmarks.evaluation import LEARN_TIME, Evaluation, summarise
from sim2real_inverse.benchmarks.inputs import inputs_digest
from sim2real_inverse.benchmarks.methods import ABLATIONS, BASELINES, FIXED_BASE_ONLY
from sim2real_inverse.benchmarks.runner import Job
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.stand_in.gap import load_gap, shipped_gaps
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession

NO_GAP = "none"
_CHECKPOINTS = (0.0, 10.0, 30.0, 60.0)  # s of data at which the learning curve is scored
_CURVE_EPISODES = 4  # For each of those: the curve shows a shape, not a figure.
_DROP_GAP = "arm/dropped"
# Where direct is good already, every model that the gate lets through is scored.
_AUDITED = (NO_GAP, "quadruped/mild")
_ABLATED = ("arm/unmodelled", "quadruped/severe")


@dataclass(frozen=True)
class TransferJob(Job):
    robot: Path
    robot_name: str
    gap: str
    method: str
    seed: int
    episodes: int
    learn_time: float
    gap_name: str
    """Without its folder, for results that are shared."""
    inputs: str

    @property
    def name(self) -> str:
        return f"{self.robot_name} {self.gap_name} {self.method} {self.seed}"

    def run(self) -> dict[str, Any]:
        gap = None if self.gap == NO_GAP else self.gap
        evaluation = Evaluation(
            self.robot, gap, self.method, self.episodes, self.learn_time, seed=self.seed
        )
        curve = self._curve(evaluation) if (self.method, self.seed) == ("inverse", 0) else {}
        result = {
            "robot": self.robot_name,
            "gap": self.gap_name,
            "seed": self.seed,
            **evaluation.run(),
        }
        if curve:
            curve[self.learn_time] = _mean(result["errors"][:_CURVE_EPISODES])
            result["curve"] = sorted(curve.items())
        if self.method == "inverse" and self.gap in _AUDITED:
            result["accepted_errors"] = self._audit(evaluation, result["errors"])
        if self.method == "direct" and evaluation.robot.base.moves:
            evaluation.episodes.learn(self.learn_time, self.seed)
            result["learning_falls"] = sum(episode.fell for episode in evaluation.episodes.learned)
        return result

    def _curve(self, evaluation: Evaluation) -> dict[float, float]:
        """Scored on a copy, so that looking changes nothing in the learning."""
        curve = {}
        for seconds in _CHECKPOINTS if self.gap != _DROP_GAP else ():
            if seconds < self.learn_time:
                evaluation.episodes.learn(seconds, self.seed)
                model = evaluation.session.planner.gate.incumbent
                curve[seconds] = _mean(
                    _errors(evaluation, model, min(_CURVE_EPISODES, self.episodes))
                )
        return curve

    def _audit(self, evaluation: Evaluation, last_errors: list[float]) -> list[list[float]]:
        accepted = evaluation.session.planner.gate.accepted
        earlier = [_errors(evaluation, model, self.episodes) for model in accepted[:-1]]
        return [*earlier, last_errors] if accepted else []


def _errors(evaluation: Evaluation, model: Any, episodes: int) -> list[float]:
    session = StandInSession(evaluation.robot)
    if model is not None:
        session.use(model)
    scored = Episodes(evaluation.robot, evaluation.gap, session).score(episodes)
    return summarise(evaluation.robot, scored)["errors"]


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


def transfer_jobs(
    robot_file: Path,
    gaps: list[str],
    methods: list[str],
    seeds: int,
    other_seeds: int,
    short: bool,
) -> list[TransferJob]:
    """By default, the shipped gaps for this kind of robot, and every method that applies."""
    robot = load_robot(robot_file)
    kind = "quadruped/" if robot.base.moves else "servo_" * robot.drives.hold_themselves + "arm/"
    gaps = gaps or [name for name in shipped_gaps() if name.startswith(kind)]
    size = (2, 10.0) if short else (20, LEARN_TIME)
    jobs = []
    names = {gap: Path(gap).name if Path(gap).is_absolute() else gap for gap in [NO_GAP, *gaps]}
    for number, (gap, name) in enumerate(names.items()):
        loaded = load_gap(None if gap == NO_GAP else gap)
        Plant(robot, loaded)
        label = name if [*names.values()].count(name) == 1 else f"{name} {number}"
        inputs = inputs_digest(robot, loaded.model_dump_json().encode())
        usual = [name for name in BASELINES if not (robot.base.moves and name in FIXED_BASE_ONLY)]
        if short or gap in (NO_GAP, _DROP_GAP):
            usual = []
        elif gap in _ABLATED:
            usual += [m for m in ABLATIONS if robot.uses_observer or m != "without-observer"]
        for method in dict.fromkeys(["direct", *(methods or ["inverse", *usual])]):
            # Direct has no seed of its own, but its falls while others learn depend on theirs.
            learns = method not in ("direct", "observer", *FIXED_BASE_ONLY)
            repeats = other_seeds if learns else 1
            if method == "inverse" or (method == "direct" and robot.base.moves):
                repeats = seeds
            head = (robot_file.resolve(), robot.config.name, gap, method)
            jobs += [TransferJob(*head, seed, *size, label, inputs) for seed in range(repeats)]
    return jobs
