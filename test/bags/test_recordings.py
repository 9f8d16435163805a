import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from support.robots import changed_arm, read_recordings, write_bag


def test_a_recording_comes_back_as_it_went_in(arm, severe_recordings, tmp_path):
    original = severe_recordings[0]
    (copy,) = read_recordings(write_bag(tmp_path / "bag", arm, [original]), arm)
    assert np.allclose(copy.qpos, original.qpos) and np.allclose(copy.qvel, original.qvel)
    assert np.array_equal(copy.command, original.command)


def test_a_silence_splits_it_and_velocity_is_estimated(arm, severe_recordings, tmp_path):
    whole = severe_recordings[0]
    bag = write_bag(tmp_path / "bag", arm, [whole[:400], whole[500:900]], velocities=False)
    first, second = read_recordings(bag, arm)
    assert (len(first), len(second)) == (400, 400)
    assert np.abs(second.qvel - whole.qvel[500:900]).mean() < 0.03


def test_what_a_bag_lacks_is_named_beside_what_it_holds(arm, severe_recordings, tmp_path):
    bag = write_bag(tmp_path / "bag", arm, [severe_recordings[0][:50]])
    elsewhere = changed_arm(tmp_path, ros={"joint_states": "/other"})
    with pytest.raises(InputError, match=r"on /other.*holds: /joint_states"):
        read_recordings(bag, elsewhere)
    (bag / "bag_0.mcap").write_bytes(b"not a bag")
    with pytest.raises(InputError, match="not a readable"):
        read_recordings(bag, arm)
