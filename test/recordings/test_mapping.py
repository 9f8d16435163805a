import sqlite3
from contextlib import closing

import numpy as np
import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.loading import load_logs
from support.logs import LOW_STATE, MOTOR, motion, two_joints, write_custom

MAPPING = {
    "position": {"topic": "/low", "field": "motors[1:3].q"},
    "command": {"topic": "/low", "field": "motors[*].target", "joints": ["spare", "a", "b"]},
}


def check(bag, robot):
    (recording,) = load_logs([bag], robot).recordings
    assert np.allclose(recording.qpos, motion()[1], atol=1e-5)
    assert np.allclose(recording.command, motion()[2], atol=1e-5)


@pytest.mark.parametrize("little_endian", [True, False])
def test_a_custom_type_is_read_through_the_bags_own_definition(tmp_path, little_endian):
    check(write_custom(tmp_path / "bag", little_endian), two_joints(tmp_path, log=MAPPING))


def test_with_no_definition_in_the_bag_msg_files_serve(tmp_path):
    bag = write_custom(tmp_path / "bag")
    with closing(sqlite3.connect(bag / "bag.db3")) as database:
        database.execute("DROP TABLE message_definitions")
    with pytest.raises(InputError, match="LowState is not defined.*log.messages"):
        load_logs([bag], two_joints(tmp_path, log=MAPPING))
    (tmp_path / "maker/msg").mkdir(parents=True)
    (tmp_path / "maker/msg/Motor.msg").write_text(MOTOR)
    (tmp_path / "maker/msg/LowState.msg").write_text(LOW_STATE)
    check(bag, two_joints(tmp_path, log=MAPPING | {"messages": "maker"}))


@pytest.mark.parametrize(
    ("field", "expected"),
    [
        (None, "name the field to read.*with the fields head, note, motors"),
        ("motors[*].angle", "unknown field 'angle'; valid choices: mode, q, target"),
        ("motors", "add one of its fields"),
        ("note", "holds text"),
        ("motors[*].q", "200 with 3 values for 2 joints"),
        ("__import__('os')", "is not a field"),
    ],
)
def test_a_wrong_mapping_is_named_with_the_choices(tmp_path, field, expected):
    robot = two_joints(tmp_path, log=MAPPING | {"position": {"topic": "/low", "field": field}})
    with pytest.raises(InputError, match=expected):
        load_logs([write_custom(tmp_path / "bag")], robot)
