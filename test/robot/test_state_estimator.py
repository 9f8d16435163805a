from pathlib import Path

import numpy as np
import pytest

from sim2real_inverse.control.planning.rollout import Rollout
from sim2real_inverse.policy.loading import load_policy
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.state_estimator import state_estimator
from sim2real_inverse.simulation.episodes import play, recording_of
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.stand_in.plant import Plant
from sim2real_inverse.simulation.stand_in_session import StandInSession
from support.robots import read_recordings, write_bag


def blind(robot):
    return robot.with_config(ros=robot.config.ros.model_copy(update={"odometry": None}))


def walked(robot, gap):
    """What is estimated, and the true velocity in the base's frame."""
    plant, steps, true = Plant(robot, gap), [], []
    for step in play(robot, plant, StandInSession(robot), [(0, np.array([0.6, 0.1, 0.2]))], 2.5):
        steps.append(step)
        true.append(robot.base.frame().measure(plant.data.qpos, plant.data.qvel)[0])
    return recording_of(robot, steps)[500:], np.array(true[499:-1])


@pytest.mark.parametrize("slope", [0, 10])
def test_the_velocity_and_the_slope_are_estimated_with_no_odometry(quadruped, slope):
    robot = blind(quadruped)
    motion, true = walked(robot, Gap(floor={"slope": slope}))
    estimated = np.array([*map(robot.base.frame().measure, motion.qpos, motion.qvel)])[:, 0]
    assert np.sqrt(((estimated - true) ** 2).mean(axis=0)).max() < 0.06
    rise = motion.footing[-100:, :2].mean(axis=0)
    assert rise == pytest.approx([np.tan(np.radians(slope)), 0], abs=0.025)


def test_an_outside_robots_velocity_is_estimated_with_no_accelerometer_either(imported):
    robot = load_robot(Path(imported("go2")["robot"]))
    motion = Rollout(robot, load_policy(robot)).run([(0, np.array([0.7, 0.2, 0.5]))], 3)
    qpos, qvel = motion.qpos.copy(), motion.qvel.copy()
    qpos[:, :3] = qvel[:, :3] = 0
    estimated = state_estimator(robot).complete(Recording(motion.time, qpos, qvel, motion.command))
    assert np.sqrt(((estimated.qvel - motion.qvel)[:, :2] ** 2).mean(axis=0)).max() < 0.1


def test_a_raised_foot_does_not_stand(walker):
    qpos, qvel = walker.home_qpos.copy(), np.zeros(14)
    qpos[7:9], qvel[6] = (0.9, -1.8), 5.0
    limp = walker.drives.command_for(walker.model.dof_damping[6:] * qvel[6:], qpos[7:], qvel[6:])
    motion = Recording(np.zeros(1), qpos[None], qvel[None], limp[None])
    estimated = state_estimator(blind(walker)).complete(motion)
    assert estimated.footing[0, 3:].round(1).tolist() == [0, 1, 1, 1]
    assert np.allclose(estimated.qvel[0, :3], 0, atol=0.02)


def test_with_no_odometry_neither_the_stand_in_nor_a_bag_supplies_a_velocity(walker, tmp_path):
    robot = blind(walker)
    assert not Plant(robot, Gap()).measure().qvel[:3].any()
    motion = Rollout(robot, load_policy(robot)).run([(0, np.array([1.0, 0, 0]))], 0.5)
    (read,) = read_recordings(write_bag(tmp_path / "bag", walker, [motion]), robot)
    assert np.allclose(read.qvel, state_estimator(robot).complete(read).qvel, atol=1e-6)
    assert np.abs(read.qvel[:, 0]).max() > 0.02
