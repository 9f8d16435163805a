"""A recording that contradicts itself is repaired where the cause is certain, and else refused."""

import math
from dataclasses import replace

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.aligning.contradictions import check_odometry
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.rotations import rotated
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.logs import command, motion, state, two_joints, write_foreign, write_mcap
from support.robots import record

TIME, Q, SENT = motion(400)
TIME = TIME + 100


def entries(q=Q, sent=SENT, stamps=TIME):
    states = [(time, state(time, row)) for time, row in zip(stamps, q, strict=True)]
    return states + [(time + 0.001, command(row)) for time, row in zip(TIME, sent, strict=False)]


def load(folder, messages, store=None, **changes):
    ordered, bag = sorted(messages, key=lambda entry: entry[0]), folder / "bag"
    bag = write_foreign(bag, ordered, store) if store else write_mcap(bag, ordered)
    logs = load_logs([bag], two_joints(folder, **changes))
    (recording,) = logs.recordings
    return recording, " ".join(logs.notes)


def is_true(recording, within=1e-3):
    rows = np.rint((recording.time - TIME[0]) / 0.01).astype(int)
    return len(rows) > 390 and np.abs(recording.qpos - Q[rows])[:-5].max() < within


def serialised(store, topic, message):
    return topic, message.__msgtype__, store.serialize_cdr(message, message.__msgtype__)


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (np.degrees(SENT), "in degrees; set log.command.scale"),
        (2048 + 652 * SENT, "another unit"),
        (SENT[:, ::-1], "a follows those for b, b follows those for a"),
        (SENT * [1, -1], "b moved against the commands"),
    ],
)
def test_commands_that_the_joints_follow_in_other_terms_are_refused(tmp_path, sent, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, entries(sent=sent))


@pytest.mark.parametrize("q", [0.5 * Q + 0.3, np.roll(Q, 30, axis=0) * [1, 0], 0 * Q])
def test_a_servo_that_is_only_weak_late_or_stuck_is_not(tmp_path, q):
    robot = two_joints(tmp_path)
    logs = load_logs([write_mcap(tmp_path / "bag", sorted(entries(q)))], robot)
    assert np.array_equal(logs.recordings[-1].command[-1], SENT[-1])


def test_angles_from_zero_to_a_turn_are_moved_into_the_limits(tmp_path):
    q, sent = ((own - 1) % math.tau for own in (Q, SENT))
    recording, notes = load(tmp_path, entries(q, sent), limits={"lower": -3, "upper": 3})
    assert np.allclose(recording.qpos, Q - 1) and np.allclose(recording.command, SENT - 1)
    assert "a, b lay a whole turn" in notes


@pytest.mark.parametrize("halts", [True, False])
def test_targets_past_a_limit_are_clipped_only_if_the_joint_halted_there(tmp_path, halts):
    q = np.minimum(Q, 0.7) if halts else Q
    recording, _ = load(tmp_path, entries(q), limits={"upper": 0.7})
    assert np.allclose(recording.command, np.minimum(SENT, 0.7) if halts else SENT)


def test_readings_that_are_published_again_are_interpolated(tmp_path):
    recording, notes = load(tmp_path, entries(Q[np.arange(400) // 3 * 3]))
    assert is_true(recording, 0.002) and "repeat" in notes


def test_a_coarse_encoder_that_creeps_is_left_alone(tmp_path):
    q = np.round(0.02 * Q / 0.0015) * 0.0015
    assert np.allclose(load(tmp_path, entries(q, 0.02 * SENT))[0].qpos, q)


@pytest.mark.parametrize("size", [2, 8])
def test_readings_that_come_in_bursts_are_spread_out(tmp_path, size):
    ticks = np.arange(400)
    stamps = TIME[ticks // size * size + size - 1] - 1e-5 * (size - 1 - ticks % size)
    recording, notes = load(tmp_path, entries(stamps=stamps))
    assert is_true(recording, 0.005) and "bursts" in notes


@pytest.mark.parametrize("pose", [[0, 0], [1.5, -0.2]])
def test_a_second_publisher_of_one_pose_is_left_out(tmp_path, pose):
    extra = [(time + 0.002, state(time, pose)) for time in TIME[5::10]]
    recording, notes = load(tmp_path, entries() + extra)
    assert is_true(recording) and "second publisher" in notes


@pytest.mark.parametrize("ahead", [0.3, -40])
def test_a_publisher_on_another_clock_is_placed_by_its_log_times(tmp_path, ahead):
    messages = entries()[400:]
    for time, q in zip(TIME, Q, strict=True):
        messages += [(time, state(time, q[:1], "a")), (time, state(time + ahead, q[1:], "b"))]
    assert is_true(load(tmp_path, messages)[0])


def test_runs_that_overlap_in_simulated_time_are_kept_apart(tmp_path):
    (tmp_path / "runs").mkdir()
    write_foreign(tmp_path / "runs/first.bag", sorted(entries()), storage="ros1")
    write_foreign(tmp_path / "runs/second.bag", entries(-Q, []), storage="ros1")
    logs = load_logs([tmp_path / "runs"], two_joints(tmp_path))
    assert [is_true(part) for part in logs.recordings] == [True]
    assert "second.bag" in logs.notes[-1]


def test_each_joint_may_have_a_command_topic(tmp_path):
    store, messages = get_typestore(Stores.ROS2_JAZZY), entries(sent=[])
    for time, sent in zip(TIME, SENT, strict=True):
        for topic, value in zip(("/a", "/b"), sent, strict=True):
            messages.append(
                (time, serialised(store, topic, store.types["std_msgs/msg/Float64"](value)))
            )
    log = {"command": {"topic": ["/b", "/a"], "joints": ["b", "a"]}}
    assert np.array_equal(load(tmp_path, messages, store, log=log)[0].command, SENT)


@pytest.mark.parametrize(("names", "step"), [(["b", "a"], -1), (["left", "right"], 1)])
def test_a_messages_own_joint_names_are_used_if_they_are_the_robots(tmp_path, names, step):
    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(get_types_from_msg("string[] joint_names\nfloat64[] goal", "maker/msg/Goal"))
    goals = (store.types["maker/msg/Goal"](names, row[::step].copy()) for row in SENT)
    messages = [
        (time, serialised(store, "/goal", goal)) for time, goal in zip(TIME, goals, strict=True)
    ]
    log = {"command": {"topic": "/goal", "field": "goal"}}
    recording, _ = load(tmp_path, entries(sent=[]) + messages, store, log=log)
    assert np.array_equal(recording.command, SENT)


@pytest.mark.parametrize(("every", "ahead"), [(50, [0, 0.1, 0.5]), (100, [1.0]), (1, [0, 0.1])])
def test_a_path_for_a_controller_is_not_taken_for_a_setpoint(tmp_path, every, ahead):
    store, messages = get_typestore(Stores.ROS2_JAZZY), entries(sent=[])
    kinds, nothing = store.types, np.empty(0)
    header = kinds["std_msgs/msg/Header"](kinds["builtin_interfaces/msg/Time"](0, 0), "")
    for time, sent in zip(TIME[::every], SENT[::every], strict=True):
        waits = (
            kinds["builtin_interfaces/msg/Duration"](*divmod(int(1e9 * s), 10**9)) for s in ahead
        )
        point = kinds["trajectory_msgs/msg/JointTrajectoryPoint"]
        points = [point(sent, nothing, nothing, nothing, wait) for wait in waits]
        path = kinds[standard.TRAJECTORY](header, ["a", "b"], points)
        messages.append((time, serialised(store, "/joint_commands", path)))
    if every == 1:
        assert np.array_equal(load(tmp_path, messages, store)[0].command, SENT)
    else:
        with pytest.raises(InputError, match="paths for a controller"):
            load(tmp_path, messages, store)


def test_odometry_in_the_worlds_frame_is_refused(quadruped):
    (true,) = record(quadruped, Gap(), 4)[:1]
    check_odometry(quadruped, true)
    # As if its world were turned a quarter, and its twist were then read as the base's.
    world = true.qvel[:, [1, 0, 2]] * [-1, 1, 1]
    false = replace(true, qvel=np.c_[rotated(true.qpos[:, 3:7], world), true.qvel[:, 3:]])
    with pytest.raises(InputError, match="not to be in the base's frame"):
        check_odometry(quadruped, false)
