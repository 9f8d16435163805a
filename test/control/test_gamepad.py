import numpy as np
import pytest
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.control.gamepad import Gamepad
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.standard import JOY, PadState, decode_joy
from sim2real_inverse.schema.gamepad import GamepadConfig
from sim2real_inverse.schema.robot_file import load_config
from support.robots import arm_file, edited

XBOX = GamepadConfig(layout="xbox", deadzone=0.2)


@pytest.fixture
def pad():
    return Gamepad(XBOX, np.array([[-0.5, -0.4, -1.0], [2.0, 0.4, 1.0]]), 0.5)


def state(*keys, axes=(0, 0, 1, 0)):
    return PadState(np.array(axes, float), np.isin(range(8), [XBOX.buttons[key] for key in keys]))


def test_a_button_acts_once_and_not_if_it_was_down_from_the_first(pad):
    states = [state("start"), state("start"), state(), state("start"), state("start")]
    assert [pad.presses(each, 0.0) for each in states] == [[], [], [], ["start"], []]


def test_a_stop_outranks_other_buttons_and_is_never_too_old(pad):
    pad.presses(state(), 0.0)
    assert pad.presses(state("estop", "clear_fault"), 0.0) == ["estop"]
    assert pad.presses(state("estop", "start"), 0.0) == []
    assert pad.presses(state("stand", axes=(0, 1, 0, 0)), 3.0) == []
    assert pad.take_command() is None
    assert pad.presses(state("stop"), 3.0) == ["stop"]


@pytest.mark.parametrize(
    ("axes", "command"),
    [
        ((0.1, 1, 1, -0.6), (2, 0, -0.5)),
        ((7, -1, 1, 0), (-0.5, 0.4, 0)),
        ((np.nan, 1, 1, 0), (0, 0, 0)),
    ],
)
def test_sticks_span_the_policys_range_and_a_command_is_given_once(pad, axes, command):
    pad.presses(state(axes=axes), 0.0)
    assert pad.take_command() == pytest.approx(command)
    assert pad.take_command() is None


def test_a_pad_that_lacks_a_button_does_not_steer(pad):
    with pytest.raises(InputError, match="has 1 buttons, and gamepad.estop is 1"):
        pad.presses(PadState(np.ones(4), np.zeros(1)), 0.0)
    assert pad.take_command() is None


def test_a_joy_is_read():
    store = get_typestore(Stores.ROS2_JAZZY)
    types = store.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](1, 2), "joy0")
    joy = types[JOY](header, np.float32([0.5, -1, 0]), np.int32([0, 1]))
    axes, buttons = decode_joy(bytes(store.serialize_cdr(joy, JOY)))
    assert (axes.tolist(), buttons.tolist()) == ([0.5, -1, 0], [0, 1])


def test_own_keys_overrule_a_layout_and_outlast_a_run_folder(tmp_path):
    file = arm_file(tmp_path, gamepad={"layout": "Xbox", "estop": "5"}, ros={"namespace": "left"})
    for config in (load_config(file), load_config(edited(file, tmp_path))):
        pad = config.gamepad
        assert (pad.topic, pad.estop, pad.start, pad.turn) == ("/left/joy", 5, 7, 3)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"layout": "xbox", "estop": 0}, "estop and stand are both button 0"),
        ({"layout": "xbx"}, "unknown layout"),
        ({"layout": "unitree"}, "needs a Unitree driver"),
        ({"start": 1}, "estop"),
        ({"start": 1, "estop": -1}, "estop"),
    ],
)
def test_a_bad_section_is_named(tmp_path, given, cause):
    with pytest.raises(InputError, match=cause):
        load_config(arm_file(tmp_path, gamepad=given))
