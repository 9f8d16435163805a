"""A sensor that the others contradict is not believed, live or in a recording."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from sim2real_inverse.control.sensing.joint_input import JointInput
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.aligning.contradictions import false_velocity_rows
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.robot.rotations import up_axis
from sim2real_inverse.robot.sensor_checks import false_orientation
from sim2real_inverse.tools.doctor.sensors import Samples, check_velocities
from support.robots import record, write_bag

TIME = 0.002 * np.arange(1500)
Q = 0.4 * (1 - np.cos(np.outer(TIME, [2, 3, 4, 5, 6, 7])))
DQ = np.gradient(Q, TIME, axis=0)
FALSE = {
    "zeros": lambda dq: 0 * dq,
    "sign": lambda dq: -dq,
    "degrees": np.degrees,
    "revolutions": lambda dq: dq / (2 * np.pi),
    "stuck": lambda dq: 0 * dq + 0.5,
}
each_fault = pytest.mark.parametrize("fault", FALSE.values(), ids=FALSE)


def on_the_elbow(fault, dq):
    return np.where(np.arange(6) == 2, fault(dq), dq)


def feed(joints, q, dq, stamps=TIME + 9, arrivals=TIME):
    used = []
    for row in zip(stamps, arrivals, q, dq, strict=True):
        joints.update(*row[:2], np.array([*row[2:], np.nan * row[2]]))
        joints.check_velocities()
        used.append(joints.dq.copy())
    return np.array(used)


@each_fault
def test_a_false_velocity_is_soon_estimated_for_that_joint_alone(arm, fault):
    shared = np.zeros(6)
    used = feed(JointInput(arm, shared), Q, on_the_elbow(fault, DQ))
    assert used[150:, 2] == pytest.approx(DQ[150:, 2], abs=0.06)
    assert np.array_equal(np.delete(used, 2, axis=1), np.delete(DQ, 2, axis=1))
    guard = JointInput(arm, shared)
    assert guard.false_velocities == ["elbow_joint"]


@pytest.mark.parametrize("kind", ["noisy", "late", "repeated", "reset", "slow simulator"])
def test_a_true_velocity_is_believed_however_rough(arm, kind):
    random, q, dq, times = np.random.default_rng(0), Q, DQ, (TIME + 9, TIME)
    if kind == "noisy":
        q, dq = np.round(Q / 0.005) * 0.005, DQ + random.normal(0, 0.2, Q.shape)
        times = (TIME + 9 + random.uniform(0, 0.0015, len(TIME)), TIME)
    elif kind == "late":
        dq = np.vstack([0 * DQ[:15], DQ[:-15]])
    elif kind == "repeated":
        q, dq = (part[::25].repeat(25, axis=0) for part in (Q, DQ))
    elif kind == "reset":
        q = Q + 0.4 * (TIME > 1)[:, None]
    else:
        times = (0 * TIME, 9 + 3 * TIME)
    feed(joints := JointInput(arm), q, dq, *times)
    assert not joints.false_velocities


@each_fault
def test_a_recording_and_doctor_find_the_same(arm, severe_recordings, tmp_path, fault):
    true = severe_recordings[0]
    bag = write_bag(tmp_path / "bag", arm, [replace(true, qvel=on_the_elbow(fault, true.qvel))])
    logs = load_logs([bag], arm)
    assert "velocities of elbow_joint disagree" in logs.notes[0]
    assert logs.recordings[0].qvel == pytest.approx(true.qvel, abs=0.1)
    values = np.stack([Q, on_the_elbow(fault, DQ), Q], axis=1)
    (finding,) = check_velocities(arm, Samples("/s", TIME + 9, TIME, values))
    assert "velocities of elbow_joint on" in finding.message


def rolling(angle):
    """A true IMU's rows."""
    wxyz = np.column_stack([np.cos(angle / 2), np.sin(angle / 2), 0 * angle, 0 * angle])
    return np.column_stack(
        [wxyz, np.gradient(angle, TIME[:500]), *[0 * angle] * 2, 9.8 * up_axis(wxyz)]
    )


def test_an_orientation_is_held_against_the_gyro_and_the_accelerometer():
    def problem(imu):
        return false_orientation(TIME[:500], TIME[:500], imu)

    toppling, leaning = rolling(0.4 * TIME[:500] ** 2), rolling(np.full(500, 0.4))
    assert problem(toppling) == problem(leaning) == ""
    assert "angular velocity" in problem(toppling * np.r_[[1] * 4, [57.3] * 3, [1] * 3])
    toppling[:, :4] = leaning[:, :4] = 1, 0, 0, 0
    toppling[:, 7:] = 0.0
    assert "angular velocity" in problem(toppling) and "acceleration" in problem(leaning)


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({4: -1}, None),
        ({0: 0, 1: 0, 2: 0, 3: 1, 4: -1}, "marked as absent"),
        ({26: 7, 27: 7, 28: 0}, "acceleration and its orientation disagree"),
        ({13: 1}, "angular velocity and its orientation disagree"),
    ],
    ids=["marked but true", "absent", "accelerometer", "gyro"],
)
def test_a_recording_with_no_true_orientation_is_refused(
    walker, tmp_path, monkeypatch, change, refusal
):
    encode = standard.encode_imu

    def changed(*arguments):
        raw = encode(*arguments)
        values = np.frombuffer(raw[-37 * 8 :]).copy()
        values[list(change)] = list(change.values())
        return raw[: -37 * 8] + values.tobytes()

    monkeypatch.setattr(standard, "encode_imu", changed)
    bag = write_bag(tmp_path / "bag", walker, record(walker, None, 2))
    if refusal is None:
        assert len(load_logs([bag], walker).recordings[0]) > 990
        return
    with pytest.raises(InputError, match=refusal):
        load_logs([bag], walker)


@pytest.mark.parametrize("factor", [1, 0.5, 2, -1])
def test_a_wrong_scale_is_found_at_the_pace_of_a_gait(arm, factor):
    q = 0.2 * np.sin(np.outer(2 * np.pi * TIME, [2, 3, 4, 5, 6, 8]))
    dq = factor * lfilter([0.2], [1, -0.8], np.gradient(q, TIME, axis=0), axis=0)
    feed(joints := JointInput(arm), q, dq)
    assert joints.false_velocities == ([] if factor == 1 else arm.joints)
    assert (false_velocity_rows(TIME, q, dq, arm.dt, arm.hinges) == (factor != 1)).all()


def test_a_slide_is_judged_in_millimetres():
    q, dq = Q[:, :2] / 100, -DQ[:, :2] / 400
    found = false_velocity_rows(TIME, q, dq, 0.002, np.array([True, False]))
    assert found.all(axis=0).tolist() == [False, True]


def test_a_joint_at_rest_may_flicker_at_a_velocity_of_zero(arm):
    q = np.where(np.arange(6) == 2, 0.0015 * (np.arange(len(TIME)) % 7 == 3)[:, None], Q)
    assert not false_velocity_rows(
        TIME, q, on_the_elbow(FALSE["zeros"], DQ), arm.dt, arm.hinges
    ).any()


def test_an_accelerometer_in_g_is_a_witness_at_rest():
    imu = rolling(np.full(500, 0.5)) / np.r_[[1] * 7, [9.8] * 3]
    assert false_orientation(TIME[:500], TIME[:500], imu) == ""
    imu[:, :4] = 1, 0, 0, 0
    assert "acceleration" in false_orientation(TIME[:500], TIME[:500], imu)
