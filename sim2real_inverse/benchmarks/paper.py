"""The tasks of Christiano et al. 2016: motor noise and changed gravity."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.inputs import inputs_digest
from sim2real_inverse.benchmarks.methods import FIXED_BASE_ONLY, METHODS
from sim2real_inverse.benchmarks.paper_tasks import TASKS, PaperTask, Reacher
from sim2real_inverse.benchmarks.runner import Job
from sim2real_inverse.errors import unknown
from sim2real_inverse.simulation.episodes import play
from sim2real_inverse.simulation.stand_in.gap import Gap, MotorNoise, Sensors
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession
from sim2real_inverse.simulation.tasks import episode_random

PAPER_METHODS = ("direct", "inverse", *FIXED_BASE_ONLY)
SAMPLES = {"reacher": 2000, "hopper": 10_000, "half_cheetah": 2400, "humanoid": 6000}
# Each is a standard deviation, in actions, and a correlation.
NOISES = ((0.6, 1.0), (0.6, 0.9), (0.6, 0.0), (0.2, 0.9), (1.0, 1.0))
GRAVITIES = (0.8, 0.9, 1.1, 1.2)  # Times the simulator's.
TILTS = (30.0, 60.0, 90.0)  # Degrees, of Reacher's plane.
_PRACTICE = 10  # Episodes on which each of a rival's settings is tried.


@dataclass(frozen=True)
class PaperJob(Job):
    task: str
    method: str
    experts: Path | None
    episodes: int
    samples: int
    inputs: str
    seed: int = 0
    noise: float = 0.0
    correlation: float = 0.0
    gravity: float = 1.0
    tilt: float = 0.0

    @property
    def condition(self) -> str:
        """Its label in the tables."""
        if self.noise:
            return f"s={self.noise:g} r={self.correlation:g}"
        if self.tilt:
            return f"tilt={self.tilt:g}"
        return "source" if self.gravity == 1 else f"g={self.gravity:g}"

    @property
    def name(self) -> str:
        return f"{self.task} {self.condition} {self.method} {self.seed}"

    def run(self) -> dict[str, Any]:
        task = TASKS[self.task](self.experts)
        gap = self._gap(task)
        world = _World(task, gap, self._session(task, gap))
        spent, episode, ticks = 0, 0, self.samples * task.ticks_a_sample
        while world.session.learns and spent < ticks:
            spent += world.play(False, self.seed, episode, ticks - spent, learning=True)[1]
            episode += 1
        played = [world.play(True, 0, index) for index in range(self.episodes)]
        floor = [_motionless_return(task, index) for index in range(self.episodes)]
        return {
            "task": self.task,
            "condition": self.condition,
            "method": self.method,
            "seed": self.seed,
            "samples": spent // task.ticks_a_sample,
            "returns": [total for total, _ in played],
            "floor": float(np.mean(floor)),
            "falls": sum(steps < task.steps for _, steps in played),
            "verdicts": [asdict(verdict) for verdict in world.session.planner.gate.verdicts],
        }

    def _gap(self, task: PaperTask) -> Gap:
        std, hold = (self.noise * task.action_unit).tolist(), task.ticks_a_sample * task.robot.dt
        noise = MotorNoise(std=std, correlation=self.correlation, hold=hold)
        return Gap(
            gravity_scale=self.gravity,
            gravity_tilt=self.tilt,
            motor_noise=noise if self.noise else None,
            sensors=Sensors(position_step=0, velocity_noise=0, gyro_noise=0, odometry_noise=0),
        )

    def _session(self, task: PaperTask, gap: Gap) -> StandInSession:
        if self.method in ("direct", "inverse"):
            return task.session(self.method == "inverse", self.seed)

        def practice_return(session: StandInSession) -> float:
            world = _World(task, gap, session)
            return sum(world.play(False, 0, index)[0] for index in range(_PRACTICE))

        method = METHODS[self.method]
        tried = (method.make(task.robot, 0, task, **own) for own in method.choices(task.robot))
        return max(tried, key=practice_return)


class _World:
    def __init__(self, task: PaperTask, gap: Gap, session: StandInSession) -> None:
        self._task, self._plant, self.session = task, Plant(task.robot, gap), session

    def play(
        self,
        scoring: bool,
        seed: int,
        episode: int,
        most: int | None = None,
        learning: bool = False,
    ) -> tuple[float, int]:
        """One episode's return, and its length."""
        task, plant, robot = self._task, self._plant, self._task.robot
        goals, noise = episode_random(scoring, seed, episode)
        start, goal = task.draw(goals)
        plant.reset(noise, start)
        self.session.reset()
        self.session.learning, total, before = learning, 0.0, plant.data.qpos.copy()
        seconds = min(task.steps, most or task.steps) * robot.dt
        for step in play(robot, plant, self.session, [(0.0, goal)], seconds):  # noqa: B007
            action = plant.data.actuator_force / robot.drives.effort
            total += task.reward(before, plant.data.qpos, action, goal)
            before = plant.data.qpos.copy()
            if task.fallen(before):
                break
        return total, round(step.time / robot.dt)


def _motionless_return(task: PaperTask, episode: int) -> float:
    """What counts as a score of zero."""
    if not isinstance(task, Reacher):
        return 0.0
    (qpos, *_), goal = task.draw(episode_random(True, 0, episode)[0])
    return task.steps * task.reward(qpos, qpos, np.zeros(task.robot.size), goal)


def paper_jobs(
    tasks: list[str],
    conditions: list[str],
    files: dict[str, Path | None],
    episodes: int,
    seeds: int,
    short: bool,
) -> list[PaperJob]:
    """One for each task, condition, method and seed."""
    jobs = []
    for task in tasks:
        experts = files[task]
        robot = TASKS[task](experts).robot
        networks = sorted(experts.glob("*.onnx")) if experts else []
        inputs = inputs_digest(robot, *map(Path.read_bytes, networks))
        changes: list[dict[str, Any]] = [{"noise": s, "correlation": r} for s, r in NOISES]
        if task == "reacher":
            changes += [{"tilt": tilt} for tilt in TILTS]
        else:
            changes += [{"gravity": gravity} for gravity in GRAVITIES]
        # Reacher's episodes are a twentieth as long, and differ more.
        scored = episodes * (5 if task == "reacher" else 1)
        size = (experts, scored, SAMPLES[task] // (1 + short), inputs)
        jobs.append(PaperJob(task, "direct", *size))
        for change in changes[:1] if short else changes:
            for method in PAPER_METHODS if task == "reacher" else PAPER_METHODS[:2]:
                repeats = range(seeds if method == "inverse" else 1)
                jobs += [PaperJob(task, method, *size, seed, **change) for seed in repeats]
    known = list(dict.fromkeys(job.condition for job in jobs))
    for condition in conditions:
        if condition not in known:
            raise unknown("condition", condition, known)
    return [job for job in jobs if job.condition in ("source", *(conditions or known))]
