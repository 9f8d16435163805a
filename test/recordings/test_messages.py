import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from support.robots import changed_arm

TYPES = get_typestore(Stores.ROS2_JAZZY)
NAMES = st.lists(st.text("abcé_/", min_size=1, max_size=9), min_size=1, max_size=7, unique=True)


@given(names=NAMES, little_endian=st.booleans(), has_velocity=st.booleans())
def test_joint_states_agree_with_rosbags(names, little_endian, has_velocity):
    values = np.arange(len(names)) + 0.5
    raw = standard.encode_joint_state(3.25, names, values, -values if has_velocity else None)
    message = TYPES.deserialize_cdr(raw, standard.JOINT_STATE)
    assert message.name == names and message.header.stamp.nanosec == 250_000_000
    theirs = bytes(TYPES.serialize_cdr(message, standard.JOINT_STATE, little_endian=little_endian))
    read = standard.JointStateReader([*names[::-1], "other"])
    for _, (position, velocity, effort) in (read(theirs), read(raw), read(raw)):
        assert position[:-1].tolist() == values[::-1].tolist()
        assert np.isnan(position[-1]) and np.isnan(effort).all()
        assert np.isnan(velocity[0]) != has_velocity


def test_a_change_of_joint_order_is_followed():
    read = standard.JointStateReader(["a", "b"])
    for names, values in ((["a", "b"], [1.0, 2.0]), (["b", "a"], [2.0, 1.0])):
        _, (position, _, _) = read(standard.encode_joint_state(0, names, np.array(values)))
        assert position.tolist() == [1, 2]


def test_a_message_cut_anywhere_is_refused():
    path = standard.JointPath(1.0, "f", ["a"], np.array([1.0, 2.0]), np.ones((2, 1)))
    raw = standard.encode_path(path)
    for length in range(len(raw)):
        with pytest.raises(InputError):
            standard.decode_path(raw[:length])


def test_commands_go_out_in_the_drivers_order(arm, tmp_path):
    order = [*arm.joints[1:], arm.joints[0]]
    form = load_driver(changed_arm(tmp_path, ros={"command": {"joints": order}}).config)
    raw = form.encode_command(0, np.arange(6.0), arm.drives.gains)
    assert TYPES.deserialize_cdr(raw, form.command_type).data.tolist() == [1, 2, 3, 4, 5, 0]
    assert form.decode_command(raw).tolist() == [0, 1, 2, 3, 4, 5]
    with pytest.raises(InputError, match="2 values for 6 joints"):
        form.decode_command(standard.encode_float_array(np.zeros(2)))
