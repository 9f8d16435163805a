import numpy as np

from sim2real_inverse.control.exploration import Exploration
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin


def offsets(robot, model):
    exploration = Exploration(robot, seed=0)
    times = np.arange(0, 20, robot.dt)
    return np.array([exploration.update(time, True, model).at(time) for time in times])


def test_it_is_bounded_and_on_only_part_of_the_time(arm):
    drawn = offsets(arm, None)
    assert (np.abs(drawn) <= arm.limits.exploration).all()
    assert 0.6 < drawn.any(axis=1).mean() < 0.8


def test_it_shrinks_as_the_model_explains_more(arm):
    models = [InverseModel(1, Twin.of_source(arm), training={"unexplained": u}) for u in (0.5, 0.1)]
    sizes = [offsets(arm, model).std() for model in (None, *models)]
    assert sizes[0] > 1.3 * sizes[1] > 2 * sizes[2]


def test_straying_ends_the_episode_and_exploration_rests(arm):
    exploration = Exploration(arm)
    assert not exploration.ends_episode(1.0, 0.01)
    assert exploration.ends_episode(1.0, 0.5)
    assert exploration.update(2.0, True, None) is None
    assert exploration.update(4.0, True, None) is not None
