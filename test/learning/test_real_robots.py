"""Robots that are not their twin: they flex, have wrong sensors, or run into their limits."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sim2real_inverse.arrays import rms
from sim2real_inverse.control.safety.limiter import describe_shares
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.model_file import from_bytes, to_bytes
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.inverse_model.twin_parameters import TwinParameters
from sim2real_inverse.learning.caution import FLEXIBLE, Caution
from sim2real_inverse.learning.fitting.flexibility import flexes
from sim2real_inverse.learning.fitting.sensor_fit import sensor_errors
from sim2real_inverse.learning.rehearsal import rehearsal_for
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.episodes import Episodes, LearningEpisodes, record, recording_of
from sim2real_inverse.simulation.limit_checks import limited_shares
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from support.robots import changed_arm

GEARS = {
    "payload": {"mass": 1.5},
    "delay": 0.008,
    "friction": [3, 3, 2, 0.6, 0.6, 0.6],
    "armature": [1, 1, 0.7, 0.2, 0.2, 0.2],
}


def played(robot, gap, model=None, index=0):
    session = StandInSession(robot)
    if model is not None:
        session.use(model)
    return Episodes(robot, gap, session).play(False, 7, index)


def test_an_elastic_arm_is_corrected_without_shaking(arm):
    gap = Gap(**GEARS, drives={"stiffness": [3000] * 3 + [700] * 3, "load_friction": [0.08]})
    with (session := StandInSession(arm, Trainer)):
        episodes = LearningEpisodes(arm, gap, session)
        episodes.learn(15, 0)
        model = session.planner.gate.incumbent
    assert model.detuning == FLEXIBLE and not any(episode.fell for episode in episodes.learned)
    direct, own = played(arm, gap), played(arm, gap, from_bytes(to_bytes(model, arm), arm))
    assert own.error < 0.25 * direct.error
    assert own.command_change.mean() < 2 * direct.command_change.mean()


def test_a_rigid_arm_is_not_taken_to_flex(arm, severe_recordings):
    assert not flexes(arm, severe_recordings)


def test_each_failure_detunes_the_next_candidate_once(arm):
    caution = Caution(arm, 0)
    failed = caution.detuning
    caution.beyond(failed)
    gentler = caution.detuning
    caution.beyond(failed)
    assert caution.detuning == gentler and failed.is_bolder(gentler)


def test_wrong_zeros_and_a_tilted_imu_are_found_and_stored(quadruped):
    zeros = np.random.default_rng(1).uniform(-0.08, 0.08, 12)
    gap = Gap(sensors={"zero_offset": list(zeros), "imu_tilt": [2, -2], "velocity_filter": 0.008})
    found = sensor_errors(quadruped, record(quadruped, gap, 10))
    true = np.r_[zeros, np.radians([2, -2])]
    assert rms(found.angles - true) < 0.7 * rms(true)
    assert found.velocity_lag == pytest.approx(0.008, abs=0.002)
    model = InverseModel(1, Twin.of_source(quadruped), sensors=found)
    assert from_bytes(to_bytes(model, quadruped), quadruped).sensors.angles == pytest.approx(
        found.angles
    )


def test_right_sensors_are_left_alone_and_a_rehearsal_tells_a_gap_from_none(quadruped):
    recordings = record(quadruped, Gap(), 5)
    assert not sensor_errors(quadruped, recordings).angles.any()
    source = Twin.of_source(quadruped)
    certain = TwinParameters(quadruped).unpack(0 * TwinParameters(quadruped).prior_mean)
    plain = InverseModel(1, source, certain)
    late = replace(plain, twin=source.changed(delay=0.03, strength=0.6 * source.strength))
    assert rehearsal_for(quadruped)(late, recordings, 0).helps
    assert not rehearsal_for(quadruped)(plain, recordings, 0).helps


def test_a_policy_that_outruns_its_servos_is_kept_out_of_a_limit_cycle(imported):
    robot, gap = load_robot(Path(imported("ur10")["robot"])), load_gap("servo_arm/soft")
    swings = []
    for model in (None, InverseModel(1, gap.twin(robot))):
        session = StandInSession(robot)
        if model is not None:
            session.use(model)
        episodes = Episodes(robot, gap, session)
        assert not episodes.play(False, 99, 0).fell
        motion = recording_of(robot, episodes.steps)
        swings.append(np.ptp(motion.qpos[-250:], axis=0).max())
    assert swings[1] < 0.02 < 0.2 < swings[0]


def test_limited_ticks_are_counted_for_each_joint(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "position", "kp": 800, "kd": 40})
    commands = np.tile(robot.home, (101, 1))
    commands[1:, 0] += 20 * robot.dt * robot.limits.velocity[0]
    still = np.tile(robot.home, (101, 1))
    shares = limited_shares(robot, Recording(np.arange(101) * robot.dt, still, 0 * still, commands))
    assert shares == pytest.approx([0.2, 0, 0, 0, 0, 0], abs=0.011)
    assert describe_shares(robot, shares).startswith("shoulder_pan_joint on 20%")


def test_computed_torque_through_servos_beats_the_raw_setpoint(tmp_path):
    kp, kd = np.repeat([2000, 500], 3), np.repeat([100, 25], 3)
    robot = changed_arm(
        tmp_path,
        actuation={"mode": "position", "kp": kp.tolist(), "kd": kd.tolist()},
        limits={"effort": None},
    )
    # A setpoint is followed kd / kp = 50 ms late, which is about 20 mrad at this task's speeds.
    assert played(robot, Gap()).error < 0.004
