"""Targets from a policy that runs elsewhere."""

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.core.trainer import Trainer
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.episodes import Episodes, LearningEpisodes
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in_session import StandInSession
from support.benches import begun
from support.grippers import gripper_arm
from support.robots import arm_file, edited, so101_file


@pytest.fixture(scope="module")
def file(tmp_path_factory, arm):
    return gripper_arm(tmp_path_factory.mktemp("remote"), arm, policy={"type": "remote"})


def ramp(start, rows, offset=0.0):
    """The first joint at 0.5 rad/s, from time zero."""
    positions = 0.5 * (start + np.arange(rows)[:, None] / 50) + offset
    return s2r.Targets(positions, joints=["shoulder_pan_joint"], stamp=start)


def first_joint(bench, session, seconds):
    return np.array(bench.run(session, seconds))[:, 0]


def test_each_target_is_held_from_its_own_tick_and_the_last_for_ever(file):
    bench, session = begun(file, method="direct")
    session.set_goal(ramp(0.0, 20))
    bench.run(session, 0.2)
    session.set_goal(s2r.Targets([[0.2], [0.21]], 20, joints=["shoulder_pan_joint"], stamp=0.406))
    commands = first_joint(bench, session, 1.0)
    assert commands[:100] == pytest.approx(np.repeat(np.arange(10, 20) / 100, 10))
    assert commands[100:] == pytest.approx([0.19] * 3 + [0.2] * 25 + [0.21] * 372)


@pytest.mark.parametrize(
    ("second", "at", "largest_step"),
    [
        (ramp(0.2, 80, 0.2), 0.2, 0.014),
        (ramp(0.4, 70), 0.7, 0.014),
        (ramp(0.4, 70, 0.8), 0.3, 0.013),
    ],
    ids=["overlaps and disagrees", "comes late", "jumps"],
)
def test_a_chunk_that_does_not_carry_on_from_the_last_is_faded_in(file, second, at, largest_step):
    bench, session = begun(file, method="direct")
    session.set_goal(ramp(0.0, 20))
    before = first_joint(bench, session, at)
    session.set_goal(second)
    commands = np.append(before, first_joint(bench, session, 1.7 - at))
    assert np.abs(np.diff(commands)).max() < largest_step
    assert commands[-1] == pytest.approx(second.positions[-6, 0]) and session.state == "running"


def test_single_targets_pass_as_they_are_and_a_gripper_keeps_its_own_chunk(file):
    bench, session = begun(file, method="direct")
    session.set_goal(s2r.Targets([[0.04]] * 25 + [[0.0]], joints=["finger_joint"]))
    for step in range(40):
        bench.run(session, 0.02)
        session.set_goal(s2r.Targets([0.002 * step], joints=["shoulder_pan_joint"]))
    assert bench.commands[-1][0] == pytest.approx(0.002 * 38)
    assert [command[6] for command in bench.commands[249:251]] == [0.04, 0.0]


@pytest.mark.parametrize(
    ("goal", "problem"),
    [
        ([0.0] * 7, "follows Targets"),
        (s2r.Targets([0.0] * 6), "needs 7 numbers"),
        (s2r.Targets([]), "at least one row"),
        (s2r.Targets([0.0] * 7, rate=0), "above zero"),
        (s2r.Targets([np.nan] * 7), "not finite"),
        (s2r.Targets([45, 0, 0, 0, 0, 0, 0]), "is it in degrees"),
        (s2r.Targets([0, 0, 0, 0, 0, 0, 1]), "finger_joint is sent to 1"),
        (s2r.Targets([0.0] * 7, stamp=1.7e9), "on the robot's clock"),
        (s2r.Targets([0.0] * 7, stamp=-5), "ended"),
    ],
)
def test_impossible_targets_are_refused_with_the_cause(file, goal, problem):
    bench, session = begun(file, method="direct")
    bench.run(session, 0.02)
    with pytest.raises(s2r.InputError, match=problem):
        session.set_goal(goal)


@pytest.mark.parametrize("mode", ["position", "effort"])
def test_following_the_targets_themselves_takes_out_the_servos_lag(file, tmp_path, mode):
    def error(robot_file):
        bench, session = begun(robot_file, method="direct")
        session.set_goal(ramp(0.0, 100))
        bench.run(session, 1.0)
        return abs(bench.true_position[0] - 0.5)

    policy = {"type": "remote", "follow": "targets"}
    exact = (
        edited(file, tmp_path, policy=policy)
        if mode == "position"
        else arm_file(tmp_path, policy=policy)
    )
    assert error(exact) < error(file) / 10


def learned(robot, gap, seconds):
    direct = Episodes(robot, gap, StandInSession(robot)).score(1)[0]
    with (session := StandInSession(robot, Trainer)):
        episodes = LearningEpisodes(robot, gap, session)
        episodes.learn(seconds, 0)
        assert not any(episode.fell for episode in episodes.learned)
        (adapted,) = episodes.score(1)
    return adapted.error / direct.error, adapted.command_change.sum() / direct.command_change.sum()


def test_chunks_cancel_the_lag_of_an_so101_on_its_slow_bus(outside_data, tmp_path):
    servo = outside_data / "actuators/bam/feetech_sts3215_7_4V_m1.json"
    sensors = {"position_step": 0.001534, "velocity_noise": 0.03}
    gap = Gap(strength=[0.5], delay=0.1, drives={"bam": [servo]}, sensors=sensors)
    error, chatter = learned(load_robot(so101_file(tmp_path, outside_data)), gap, 15)
    assert error < 1 / 3 and chatter < 3


@pytest.mark.slow
def test_aloha_follows_its_simulator_with_late_weak_drives(outside_data, tmp_path):
    names = (
        "waist",
        "shoulder",
        "elbow",
        "forearm_roll",
        "wrist_angle",
        "wrist_rotate",
        "left_finger",
    )
    file = arm_file(
        tmp_path,
        model=str(outside_data / "robots/aloha/scene.xml"),
        joints=[f"{side}/{name}" for side in ("left", "right") for name in names],
        home=[0, -0.96, 1.16, 0, -0.3, 0, 0.02] * 2,
        actuation={"mode": "position"},
        limits=None,
        policy={"type": "remote"},
    )
    assert learned(load_robot(file), Gap(strength=[0.7], delay=0.04), 10)[0] < 0.2
