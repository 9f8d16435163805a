"""Feature alignment: a student goes on learning in its simulator, while its features of real
pictures are drawn towards those of simulated ones. Unlike a translator, it changes the policy."""

from collections.abc import Callable

import torch

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.network import tensor_of
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig
from sim2real_inverse.tools.distilling import student
from sim2real_inverse.tools.distilling.distil import Lessons
from sim2real_inverse.tools.training.perceptron import mean_action, stored_weights

STEPS = 700
_BATCH, _RATE = 32, 4e-4

Discrepancy = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""Between the features of simulated pictures, and those of real ones."""


def aligned(
    robot: Robot, lessons: Lessons, footage: Footage, make: Callable[[], Discrepancy], weight: float
) -> dict[str, torch.Tensor]:
    """The student's new weights."""
    policy = robot.config.policy
    weights = (
        stored_weights(policy.file.read_bytes()) if isinstance(policy, NetworkConfig) else None
    )
    if not weights or "centre_0" not in weights:
        raise InputError("feature alignment needs a student of `train-policy --teacher`")
    torch.manual_seed(0)
    discrepancy, real = make(), tensor_of(footage.pictures)
    scale = lessons.actions.std(0)
    # An action that never changes has no scale, and has to stay as it is.
    learned = [
        own.requires_grad_()
        for name, own in weights.items()
        if name.startswith(("weight", "bias")) and name not in ("weight2", "bias2")
    ]
    optimiser = torch.optim.Adam(learned)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, STEPS + 1, pct_start=0.1)
    for _ in range(STEPS):
        numbers, actions, (pictures,) = lessons.batch(_BATCH, weights)
        both = torch.cat([pictures, real[torch.randint(len(real), (_BATCH,))]])
        own, theirs = student.features(weights, 0, both).split(_BATCH)
        errors = (mean_action(weights, numbers, own) - actions) / scale.clamp(min=1e-3)
        loss = torch.nn.functional.smooth_l1_loss(errors, 0 * errors.detach(), beta=0.1)
        optimiser.zero_grad()
        (loss + weight * discrepancy(own, theirs)).backward()
        optimiser.step()
        schedule.step()
    return {name: own.detach() for name, own in weights.items()}
