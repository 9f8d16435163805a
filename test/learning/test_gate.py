import itertools

import numpy as np
import pytest

from sim2real_inverse.control.planning.probe import Reading
from sim2real_inverse.inverse_model.detuning import Detuning
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.gate import Gate
from sim2real_inverse.learning.verdict import Verdict


def probation(deviation, roughness=1.0, tilt=0.0, seed=0, **own):
    """The incumbent strays by 0.01, with a roughness of 1."""
    gate, random = Gate(5.0), np.random.default_rng(seed)
    gate.offer(InverseModel(1, None))
    for time in np.arange(0, 30, 0.1):
        noise = random.lognormal(0, 0.2)
        if gate.model_at(time) is None:
            gate.observe(Reading(time, 0, 0.01 * noise, 1.0, 1.0, 0.0, task_error=0.1))
        else:
            gate.observe(Reading(time, 1, deviation * noise, roughness, 1.0, tilt, **own))
        if gate.verdicts:
            return gate
    raise AssertionError("no verdict")


def test_a_better_candidate_is_kept_and_can_be_rolled_back():
    gate = probation(0.005)
    assert gate.model_at(99).version == 1
    assert gate.rollback().version == 1
    assert gate.model_at(99) is None and gate.rollback() is None


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [
        ({"deviation": 0.013}, "not measurably better"),
        ({"deviation": 0.005, "roughness": 4}, "rougher"),
        ({"deviation": 0.008, "roughness": 2.5}, "rougher"),
        ({"deviation": 0.001, "chatter": 6}, "chattered"),
        ({"deviation": 0.008, "chatter": 4}, "not measurably better"),
        ({"deviation": 0.005, "task_error": 0.12}, "further from the goal"),
        ({"deviation": 0.005, "tilt": 1.0}, "topple"),
        ({"deviation": 0.2}, "strayed"),
        ({"deviation": np.nan}, "strayed"),
    ],
)
def test_any_other_is_dropped_unasked(candidate, reason):
    gate = probation(**candidate)
    assert gate.incumbent is None and reason in gate.verdicts[0].reason


def test_a_slightly_worse_candidate_seldom_passes_by_luck():
    assert sum(probation(0.0108, seed=seed).incumbent is not None for seed in range(100)) <= 4


def test_a_candidate_waits_while_trials_are_off_and_is_offered_only_once():
    gate, model = Gate(5.0), InverseModel(1, None)
    gate.offer(model)
    assert all(gate.model_at(time, trials=False) is None for time in range(9))
    gate.rollback()
    gate.offer(model)
    assert gate.candidate is None


def test_a_veto_drops_the_candidate_and_spares_the_incumbent():
    gate = probation(0.005)
    gate.offer(InverseModel(2, None))
    gate.veto("it shook", 40.0)
    assert gate.verdicts[-1] == Verdict(2, False, "it shook", 40.0)
    gate.veto("it shook again", 41.0)
    assert len(gate.verdicts) == 2
    assert {gate.model_at(time).version for time in range(42, 50)} == {1}


def test_a_new_model_is_tried_against_the_incumbent_unless_it_is_trusted():
    gate = probation(0.005)
    for version in (2, 3):
        gate.offer(InverseModel(version, None))
    assert gate.verdicts[-1] == Verdict(2, False, "replaced by a newer model", superseded=True)
    assert [gate.model_at(time).version for time in (50, 51, 52, 53)] == [1, 3, 1, 3]
    gate.offer(InverseModel(4, None, trusted=True))
    assert gate.candidate is None and gate.model_at(54).version == 4


def test_one_lucky_pair_of_turns_is_not_enough():
    (verdict,) = probation(0.0001).verdicts
    assert verdict.time > 3.5 and verdict.ratio == pytest.approx(0.01, rel=0.3)


def drive(gate, start, seconds, **own):
    """The incumbent's readings, or with none direct's."""
    for time in np.arange(start, start + seconds, 0.1):
        version = gate.incumbent.version if gate.incumbent else 0
        values = {
            "deviation": 0.01,
            "roughness": 1.0,
            "simulated_roughness": 1.0,
            "task_error": 0.1,
        }
        gate.observe(Reading(time, version, tilt=0.0, **values | (own if version else {})))


@pytest.mark.parametrize(
    ("own", "kept", "retried"),
    [
        ({"task_error": 0.12}, True, False),
        ({"chatter": 9}, True, False),
        ({"task_error": 0.2}, False, True),
        ({"chatter": 9, "roughness": 4}, False, False),
    ],
)
def test_an_accepted_model_is_audited_against_direct(own, kept, retried):
    gate = Gate(5.0)
    drive(gate, 0, 4)
    gate.offer(InverseModel(1, None, trusted=True))
    drive(gate, 4, 10, **own)
    assert (gate.incumbent is not None, gate.is_retrial) == (kept, retried)


def test_part_of_a_correction_replaces_the_whole_if_the_task_is_no_worse():
    gate = probation(0.005)
    gate.offer(InverseModel(2, None, detuning=Detuning(gain=0.5)))
    for time in np.arange(40, 50, 0.1):
        version = gate.model_at(time).version
        gate.observe(Reading(time, version, 0.005 * version, 1.0, 1.0, 0.0, task_error=0.1))
    assert gate.incumbent.version == 2


@pytest.mark.parametrize(
    ("seconds", "deviation", "kept"), [(20, 0.99, True), (20, 1.02, False), (5, 0.99, False)]
)
def test_a_model_from_much_more_data_only_has_to_be_no_further(seconds, deviation, kept):
    gate = Gate(5.0)
    gate.offer(InverseModel(1, None, trusted=True, training={"seconds": 4}))
    gate.offer(InverseModel(2, None, training={"seconds": seconds}))
    for time in np.arange(0, 15, 0.1):
        version = gate.model_at(time).version
        gate.observe(Reading(time, version, deviation if version == 2 else 1, 1, 1, 0))
    assert (gate.incumbent.version == 2) == kept


def test_the_next_candidate_waits_for_the_shaking_to_die_away():
    gate = probation(0.005)
    gate.drop("it shook", 40.0)
    assert gate.verdicts[-1].too_bold
    gate.offer(InverseModel(2, None))
    assert [gate.model_at(time) is None for time in (40.5, 41.5, 42.5, 43.5)] == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("up_for", "reason"), [(99, "keeps the robot up"), (15, "keeps the robot up"), (2, "as often")]
)
def test_where_direct_keeps_falling_a_candidate_drives_alone_and_has_to_fall_less(up_for, reason):
    gate = Gate(5.0)
    for start in (0, 3):
        drive(gate, start, 3)
        gate.trip("it fell", start + 3, trials=True, has_fallen=True)
    gate.offer(InverseModel(1, None))
    # The first fall was under way already.
    for step in itertools.takewhile(lambda _: not gate.verdicts, range(600)):
        assert gate.model_at(10 + step / 10).version == 1
        gate.observe(Reading(10 + step / 10, 1, 0.005, 1.0, 1.0, 0.0))
        if step % (10 * up_for) == 3:
            gate.trip("it fell", 10 + step / 10, trials=True, has_fallen=True)
            gate.fault(10 + step / 10, trials=True)
    assert reason in gate.verdicts[0].reason and not gate.verdicts[0].too_bold


def test_one_fall_of_directs_spares_no_candidate():
    gate = Gate(5.0)
    drive(gate, 0, 3)
    gate.trip("it fell", 3, trials=True, has_fallen=True)
    gate.offer(InverseModel(1, None))
    assert gate.model_at(4) is None
    gate.trip("it fell", 4, trials=True, has_fallen=True)
    assert gate.verdicts == [Verdict(1, False, "it fell", 4)]
