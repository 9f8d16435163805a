from dataclasses import replace

import numpy as np
import pytest

from sim2real_inverse.learning.fitting.residuals import misfit
from sim2real_inverse.learning.learner import Learner
from sim2real_inverse.simulation.stand_in.gap import load_gap
from support.robots import changed_arm, record


def remembering(folder, seconds):
    return changed_arm(folder, learning={"memory_time": seconds})


def taught(robot, recordings):
    learner = Learner(robot)
    for recording in recordings:
        learner.add(recording)
    return learner


def test_a_candidate_must_beat_the_incumbent_on_held_out_data(arm, severe_recordings):
    learner = taught(arm, severe_recordings[:4])
    assert learner.due()
    model = learner.propose(None)
    assert model.training["unexplained"] < 0.05 and not learner.due()
    assert learner.propose(model) is None


def test_the_network_takes_what_the_twin_cannot_express(arm):
    model, held_out = taught(arm, record(arm, "arm/unmodelled", 30)).fit()
    whole = misfit(arm, held_out, model.twin, model.network)
    assert whole < 0.5 * misfit(arm, held_out, model.twin)
    familiar = held_out.features.swapaxes(0, 1)
    assert np.abs(model.network(familiar)).mean() > 0.1
    assert not model.network(familiar + 20).any()


def test_a_dropped_payload_is_noticed_and_the_old_data_forgotten(arm, severe_recordings):
    learner = taught(arm, severe_recordings[:4])
    learner.fit()
    learner.add(severe_recordings[4])
    assert learner.changes == 0
    severe = load_gap("arm/severe")
    unloaded = severe.model_copy(update={"payload": severe.payload.model_copy(update={"mass": 0})})
    for recording in record(arm, unloaded, 5, seed=1):
        learner.add(recording)
    assert learner.changes == 1 and learner.due(on_probation=True)
    assert learner.fit()[0].twin.added_mass == pytest.approx([0], abs=0.1)


def test_memory_is_bounded(severe_recordings, tmp_path):
    assert 2 < taught(remembering(tmp_path, 5), severe_recordings).seconds <= 5


def test_standing_still_does_not_push_motion_out_of_memory(arm, severe_recordings, tmp_path):
    moving = severe_recordings[0]
    still = replace(moving, qpos=0 * moving.qpos + arm.home, qvel=0 * moving.qvel)
    learner = taught(remembering(tmp_path, 10), [*severe_recordings[:3], *[still] * 6])
    assert learner.fit()[0].twin.added_mass == pytest.approx([3], abs=0.3)


def test_the_memory_budget_forgets_the_oldest_data(severe_recordings, tmp_path):
    learner = taught(changed_arm(tmp_path, learning={"memory_budget": 2}), severe_recordings)
    assert 0 < learner.megabytes <= 2 and learner.seconds < 10
