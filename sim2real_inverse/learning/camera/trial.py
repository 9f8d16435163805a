"""What a translator has to show before a robot sees it. No check needs a label."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.audit import KnownScene, beyond, robot_error
from sim2real_inverse.learning.camera.pairs import PairMaker, Pairs, some_goal
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.policy.stepped import SteppedPolicy
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.policies import robots_by_policy
from sim2real_inverse.vision.camera_twin import DELAY
from sim2real_inverse.vision.pictures import as_floats

_PICTURES = 100
_LEAST_UNKNOWN = 0.015  # Of a picture, that a translator may always fill with what is not there.
_CLOSER = 0.7  # Of the real pictures' own distance from the simulator's.
_BETTER = 0.5  # Of the distance between the policy's answers to the two.
# Of as often as the simulator shows the objects. The robot may hide the few real ones for longer.
_SHOWN = 0.5


def trial_figures(
    robot: Robot,
    translator: Translator,
    maker: PairMaker,
    held_out: Footage,
    random: np.random.Generator,
) -> dict[str, float]:
    """On real pictures that the fit has not seen, and on pairs that training has not."""
    real, pairs = held_out[:: 1 + len(held_out) // _PICTURES], maker(_PICTURES, random)
    scene, shades = (
        KnownScene(robot, translator.camera),
        as_floats(pairs.simulated)[pairs.on_objects],
    )
    shades, errors, sizes, usual, unknown = shades[:: 1 + len(shades) // 100], [], [], [], []
    for picture, qpos in zip(real.pictures, real.qpos(translator.twin.view[DELAY]), strict=True):
        own, known = translator(picture), scene(qpos)
        errors.append([robot_error(each, *known) for each in (own, as_floats(picture))])
        sizes.append(_size_of_objects(own, *known, shades))
    for picture, known in zip(as_floats(pairs.simulated), map(scene, pairs.qpos), strict=True):
        usual.append(_size_of_objects(picture, *known, shades))
        unknown.append(beyond(picture, *known).mean())
    # The robot hides them at times, in both.
    least, most = np.quantile(usual, [0.5, 0.9]) * [0.25, 3] + [0, 0.005]
    shown, expected = (
        np.mean((least <= np.array(own)) & (np.array(own) <= most)) for own in (sizes, usual)
    )
    error, direct = np.mean(errors, axis=0).tolist()
    own_answers, direct_answers = _answers_apart(robot, translator, pairs, random)
    return {
        "picture_error": error,
        "direct_picture_error": direct,
        "objects_shown": float(shown / expected),
        "most_unknown": float(3 * np.quantile(unknown, 0.9) + _LEAST_UNKNOWN),
        "action_error": own_answers,
        "direct_action_error": direct_answers,
    }


def objection(figures: dict[str, float]) -> str:
    """Why it must not be used, if it must not."""
    if not figures["picture_error"] < _CLOSER * figures["direct_picture_error"]:
        return "the real pictures are about as near to the simulator's without it"
    if not figures["objects_shown"] >= _SHOWN:
        return (
            f"the objects come through only {figures['objects_shown']:.0%} as often as they should"
        )
    if not figures["action_error"] < _BETTER * figures["direct_action_error"]:
        return "the policy answers about as well without it"
    return ""


def _size_of_objects(picture: Array, known: Array, at_robot: Array, shades: Array) -> float:
    """The share of pixels that are nearer to an object's `shades` than to what is behind."""
    differs = beyond(picture, known, at_robot)
    nearest = np.linalg.norm(picture[differs][:, None] - shades, axis=-1).min(
        axis=1, initial=np.inf
    )
    return float(
        (nearest < np.linalg.norm(picture - known, axis=-1)[differs] / 2).sum() / differs.size
    )


def _answers_apart(
    robot: Robot, translator: Translator, pairs: Pairs, random: np.random.Generator
) -> list[float]:
    """From the actions on the simulator's pictures: those on the twin's, translated and not."""
    distances = np.zeros(2)
    for own in robots_by_policy(robot).values():
        if not isinstance(policy := load_policy(own), SteppedPolicy):
            continue
        for qpos, real, simulated in zip(pairs.qpos, pairs.real, pairs.simulated, strict=True):
            actions, goal = [], some_goal(own, random)
            for picture in (as_floats(simulated), translator(real), as_floats(real)):
                policy.reset(qpos)
                policy.follow(goal, 0.0)
                policy.observe({translator.camera: picture})
                policy.act(0.0, qpos, np.zeros(robot.model.nv))
                actions.append(policy.memory.last_action)
            distances += np.linalg.norm(np.subtract(actions[1:], actions[0]), axis=1) / len(
                pairs.qpos
            )
    return distances.tolist()
