"""Training a student, in rounds of episodes and gradient steps."""

import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.onnx_export import export_onnx
from sim2real_inverse.outputs import require_writable, write_output
from sim2real_inverse.policy.ports import Fed
from sim2real_inverse.robot.limits import clips_targets
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.tools.distilling import student
from sim2real_inverse.tools.distilling.classroom import Classroom, Lesson
from sim2real_inverse.tools.distilling.layout import student_layout
from sim2real_inverse.tools.training.perceptron import LEAST_SPREAD, PRODUCER
from sim2real_inverse.tools.training.robot_file import POLICY_FILE, ROBOT_FILE, write_robot_file

STEPS = 120_000
_ROUNDS = 6  # The teacher drives the first two.
_FIRST_STEPS = 1500  # At least: several episodes, since the actions' spread is taken from them.
_RATE = 2e-3
# Samples in a gradient step, and policy steps for each of those: with no camera, and with one.
_BATCHES = (256, 8), (48, 25)
_RELIEF = 0.1  # Of the depths' spread: a step that counts as a whole edge.
_RANDOM_LOOKS = 3  # Times as many gradient steps, since there is so much more to learn.


@dataclass(frozen=True)
class Distilling:
    robot: Robot
    teacher: Robot
    ranges: Ranges
    out: Path
    steps: int = STEPS
    randomises_looks: bool = False
    seed: int = 0


class Lessons(NamedTuple):
    numbers: torch.Tensor
    actions: torch.Tensor
    pictures: list[torch.Tensor]

    @staticmethod
    def of(lessons: Sequence[Lesson]) -> "Lessons":
        """As tensors. The pictures stay at half precision."""
        numbers, actions = (
            torch.tensor(np.array(rows), dtype=torch.float32)
            for rows in ([own.seen.values for own in lessons], [own.action for own in lessons])
        )
        ports = lessons[0].seen.named
        pictures = [
            torch.from_numpy(np.array([own.seen.named[p] for own in lessons])) for p in ports
        ]
        return Lessons(numbers, actions, pictures)

    def batch(self, size: int, weights: dict[str, torch.Tensor]) -> "Lessons":
        """At random, with roughened pictures."""
        rows = torch.randint(len(self.actions), (size,))
        pictures = [
            student.roughened(weights, camera, own[rows].float())
            for camera, own in enumerate(self.pictures)
        ]
        return Lessons(self.numbers[rows], self.actions[rows], pictures)


def distil(how: Distilling, report: Callable[[dict[str, float]], None]) -> dict[str, Any]:
    """Writes the student and its robot file, once it is finished."""
    robot, began = _as_student(how), time.monotonic()
    require_writable(how.out)
    for file in filter(os.path.lexists, (how.out / POLICY_FILE, how.out / ROBOT_FILE)):
        raise InputError(f"{file} exists; choose another --out")
    classroom = Classroom(robot, how.teacher, how.ranges, how.randomises_looks, how.seed)
    lessons, history = classroom.teach(max(how.steps // _ROUNDS, _FIRST_STEPS), None), []
    with torch.random.fork_rng([]):
        torch.manual_seed(how.seed)
        terms = getattr(robot.config.policy, "observations", [])
        depths = [robot.config.cameras[t.source].depth for t in terms if t.name == "camera"]
        effort = how.steps * (_RANDOM_LOOKS if how.randomises_looks else 1)
        pupil = _Learner(Lessons.of(lessons), depths, effort)
        for done in range(1, _ROUNDS + 1):
            loss = pupil.study(Lessons.of(lessons))
            falls = classroom.falls / classroom.episodes
            steps, seconds = done * how.steps // _ROUNDS, time.monotonic() - began
            history.append({"steps": steps, "seconds": seconds, "loss": loss, "falls": falls})
            report(history[-1])
            classroom.falls = classroom.episodes = 0
            if done < _ROUNDS:
                lessons += classroom.teach(
                    math.ceil(how.steps / _ROUNDS), pupil if done > 1 else None
                )
    write_output(how.out / POLICY_FILE, student_onnx(pupil.unscaled(), classroom.example))
    write_robot_file(robot.config, how.out)
    files = {"robot": str(how.out / ROBOT_FILE), "policy": str(how.out / POLICY_FILE)}
    figures = {"steps": how.steps, "seconds": time.monotonic() - began, "history": history}
    return files | {"finished": True} | figures


def student_onnx(weights: dict[str, torch.Tensor], example: Fed) -> bytes:
    """Its inputs are `observation`, and a picture for each camera's port."""
    inputs = {"observation": example.values.shape} | {p: v.shape for p, v in example.named.items()}
    return export_onnx(student.action, weights, inputs, "action", PRODUCER)


def _as_student(how: Distilling) -> Robot:
    robot, config = how.robot, how.robot.config
    layout = student_layout(robot, how.teacher)
    if how.randomises_looks and not layout.observes("camera"):
        raise InputError("--randomise-looks needs a student with a camera")
    if any(term.channels == "last" for term in layout.observations):
        raise InputError("a student takes its pictures with their channels first")
    # The robot would else wait for sensors that only the teacher had.
    sources = {term.source for term in layout.observations}
    is_tracked = any(own.of or own.joints for own in layout.observations)
    untracked = {"tracked": False, "topic": None, "tf": None}
    return robot.with_config(
        policy=layout,
        inputs={
            name: own for name, own in config.inputs.items() if name in sources or config.policies
        },
        objects={
            name: own if is_tracked or config.policies else own.model_copy(update=untracked)
            for name, own in config.objects.items()
        },
        limits=config.limits.model_copy(
            update={"clip_targets": clips_targets(how.teacher.config, robot.base)}
        ),
    )


class _Learner:
    """It learns actions in units of their spread, so one that never changes is exact."""

    def __init__(self, first: Lessons, depths: list[bool], steps: int) -> None:
        self._batch, steps_an_update = _BATCHES[bool(first.pictures)]
        self._updates = max(10, steps // steps_an_update // _ROUNDS)
        self._centre, self._scale = first.actions.mean(0), first.actions.std(0)
        channels = [own.shape[1] * (1 + n) for own, n in zip(first.pictures, depths, strict=True)]
        sizes = first.numbers.shape[1], channels, len(self._scale)
        learned = student.first_weights(*sizes, torch.default_generator)
        spread = first.numbers.std(0).clamp(min=LEAST_SPREAD)
        self._weights = learned | {"mean": first.numbers.mean(0), "spread": spread}
        for camera, pictures in enumerate(first.pictures):
            self._weights[f"contrast_{camera}"], self._weights[f"centre_{camera}"] = torch.std_mean(
                pictures[:500].float()
            )
            if depths[camera]:
                self._weights[f"relief_{camera}"] = torch.tensor(_RELIEF)
        self._optimiser = torch.optim.AdamW(
            [w.requires_grad_() for w in learned.values()], fused=True
        )
        self._schedule = torch.optim.lr_scheduler.OneCycleLR(
            self._optimiser, _RATE, self._updates * _ROUNDS + 1, pct_start=0.05
        )

    def study(self, lessons: Lessons) -> float:
        """One round. Returns the mean loss of its second half."""
        losses = []
        for _ in range(self._updates):
            numbers, actions, pictures = lessons.batch(self._batch, self._weights)
            wanted = (actions - self._centre) / self._scale.clamp(min=1e-6)
            given = student.action(self._weights, numbers, *pictures)
            loss = torch.nn.functional.smooth_l1_loss(given, wanted, beta=0.1)
            self._optimiser.zero_grad()
            loss.backward()
            self._optimiser.step()
            self._schedule.step()
            losses.append(loss.item())
        return float(np.mean(losses[len(losses) // 2 :]))

    def __call__(self, seen: Fed) -> Array:
        inputs = (
            torch.tensor(v[None], dtype=torch.float32) for v in (seen.values, *seen.named.values())
        )
        with torch.no_grad():
            return (self._centre + self._scale * student.action(self._weights, *inputs)[0]).numpy()

    def unscaled(self) -> dict[str, torch.Tensor]:
        """Weights that give the action itself."""
        weights = {name: value.detach() for name, value in self._weights.items()}
        weights["weight2"] = self._scale[:, None] * weights["weight2"]
        return weights | {"bias2": self._scale * weights["bias2"] + self._centre}
