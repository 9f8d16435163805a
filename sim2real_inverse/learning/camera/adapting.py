"""From a camera's unlabelled pictures to a translator that has had its trial."""

from dataclasses import replace

import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.camera_fit import fit_camera
from sim2real_inverse.learning.camera.network import train_translator, translator_onnx
from sim2real_inverse.learning.camera.pairs import PairMaker
from sim2real_inverse.learning.camera.translator import Familiar, Translator
from sim2real_inverse.learning.camera.trial import trial_figures
from sim2real_inverse.recordings.footage import Footage
from sim2real_inverse.robot.model import Robot

PAIRS, STEPS = 1500, 2000
_LEAST_PICTURES = 25
_HELD_OUT = 4  # One run of pictures in so many.


def learn_translator(robot: Robot, name: str, footage: Footage, seed: int) -> Translator:
    """Raises if the pictures cannot tell where the camera is."""
    if len(footage) < _LEAST_PICTURES:
        raise InputError(
            f"the camera {name} has only {len(footage)} pictures beside the robot's motion"
        )
    is_held = np.arange(len(footage)) * 12 * _HELD_OUT // len(footage) % _HELD_OUT == 1
    if robot.config.required_policy.type not in ("network", "python"):
        raise InputError("the policy observes no picture")
    twin, random = fit_camera(robot, name, footage[~is_held]), np.random.default_rng(seed)
    maker = PairMaker(robot, name, twin, footage, random)
    pairs = maker(PAIRS, random)
    network = translator_onnx(
        train_translator(pairs, maker.sources(), twin.look.noise, STEPS, seed)
    )
    translator = Translator(name, twin, network, Familiar.of(footage.pictures, pairs.real))
    return replace(
        translator, figures=trial_figures(robot, translator, maker, footage[is_held], random)
    )
