from dataclasses import replace

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.gate import TranslatorGate
from sim2real_inverse.learning.camera.translator import from_bytes, to_bytes
from sim2real_inverse.learning.camera.wording import describe_camera
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.run_folder.translators import TranslatorStore, open_learned
from support.cameras import CAMERA, camera_file, inverting_translator, room

BUMPED = np.roll(room(), 2, axis=1)


def translated(gate, picture, count, corrects=True):
    """Whether each of so many pictures is."""
    return [
        gate.show(picture, True, corrects)[0, 0, 0]
        != np.float32(picture[0, 0, 0] * np.float32(1 / 255))
        for _ in range(count)
    ]


def test_a_translator_serves_only_while_the_pictures_are_like_its_data():
    (gate := TranslatorGate(8)).offer(inverting_translator(), [])
    assert not any(translated(gate, BUMPED, 40)) and gate.is_unfamiliar
    assert translated(gate, room(20), 20) == [False] * 15 + [True] * 5
    hand, darker = room(21), (0.92 * room(22)).astype(np.uint8)
    hand[20:36, 20:36] = 255
    assert all(translated(gate, hand, 20) + translated(gate, darker, 20))
    for changed in (BUMPED, room() // 3):
        assert translated(gate, changed, 8) == [True] * 3 + [False] * 5 and gate.is_unfamiliar
        assert translated(gate, room(23), 8) == [False] * 3 + [True] * 5
    assert not any(translated(gate, room(), 3, corrects=False))


@pytest.mark.parametrize("ending", ["rollback", "trip"])
def test_one_that_was_dropped_stays_dropped(ending):
    (gate := TranslatorGate(8)).offer(inverting_translator(), [])
    assert translated(gate, room(), 20)[-1]
    gate.rollback() if ending == "rollback" else gate.trip("it pressed too hard")
    gate.offer(inverting_translator(), [])
    assert not any(translated(gate, room(), 20)) and not gate.status.verdicts[-1].accepted


def test_a_file_opens_whole_but_not_for_another_simulator_and_a_failed_one_is_not_used(tmp_path):
    robot, own = load_robot(CAMERA), inverting_translator()
    read = from_bytes(content := to_bytes(own, robot), robot)
    assert (read(room()) == own(room())).all() and read.familiar.novelty(BUMPED) > 1
    assert (
        describe_camera("front", read.twin, 50)
        == "The camera front is 3.0 cm lower, and 60 ms late"
    )
    with pytest.raises(InputError, match="have changed since"):
        from_bytes(content, load_robot(camera_file(tmp_path, {"size": [32, 32]})))
    with pytest.raises(InputError, match="not a whole translator"):
        from_bytes(to_bytes(replace(own, network=own.network[:50]), robot), robot)

    store = TranslatorStore(tmp_path / "models", robot, "front")
    store.add(own)
    for worse in (
        {"picture_error": 8},
        {"action_error": 8},
        {"objects_shown": 0.2},
        {"action_error": np.nan},
    ):
        store.add(replace(own, figures=own.figures | worse))
    assert [own.version for own in open_learned(tmp_path, robot).translators] == [1]
