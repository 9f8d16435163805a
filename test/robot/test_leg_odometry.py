from pathlib import Path

import numpy as np

from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.leg_odometry import LegOdometry
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.rollout import Rollout
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from support.robots import read_recordings, write_bag


def estimated(robot, motion):
    qpos, qvel = motion.qpos.copy(), motion.qvel.copy()
    qpos[:, :3] = qvel[:, :3] = 0
    robot.base.odometry().fill(motion.time, qpos, qvel)
    return qvel[:, :3]


def test_a_trotting_robots_velocity_is_estimated(imported):
    robot = load_robot(Path(imported("go2")["robot"]))
    motion = Rollout(robot, load_policy(robot)).run([(0, np.array([0.7, 0.2, 0.5]))], 3)
    error = estimated(robot, motion) - motion.qvel[:, :3]
    assert np.sqrt((error**2).mean(axis=0)).max() < 0.1


def test_a_raised_foot_is_not_in_contact(walker):
    legs = LegOdometry(walker.model, walker.base.body, walker.base.ground, walker.home_qpos)
    qpos, qvel = walker.home_qpos.copy(), np.zeros(14)
    qpos[7:9], qvel[6] = (0.9, -1.8), 5.0
    assert np.allclose(legs(0.0, qpos, qvel), 0, atol=1e-3)
    assert legs.contacts.round(2).tolist() == [0, 1, 1, 1]


def test_with_no_odometry_neither_the_stand_in_nor_a_bag_supplies_a_velocity(walker, tmp_path):
    robot = walker.with_config(ros=walker.config.ros.model_copy(update={"odometry": None}))
    assert not Plant(robot, Gap()).measure().qvel[:3].any()
    motion = Rollout(robot, load_policy(robot)).run([(0, np.array([1.0, 0, 0]))], 0.5)
    (read,) = read_recordings(write_bag(tmp_path / "bag", walker, [motion]), robot)
    assert np.allclose(read.qvel[:, :3], estimated(robot, read), atol=1e-6)
    assert np.abs(read.qvel[:, 0]).max() > 0.02
