import pytest

from sim2real_inverse.benchmarks.evaluation import Evaluation
from sim2real_inverse.benchmarks.methods import METHODS, Method
from sim2real_inverse.benchmarks.tuning import CHATTER_LIMIT, chatter, tune
from sim2real_inverse.errors import InputError
from sim2real_inverse.simulation.episodes import Episodes, LearningEpisodes
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap


def error(robot, gap, method, learn=0, **settings):
    lockstep = LearningEpisodes(robot, gap, METHODS[method].make(robot, 0, **settings))
    lockstep.learn(learn, 0)
    return lockstep.practise(1)[0].error


@pytest.mark.parametrize(
    ("method", "options", "share"),
    [
        ("observer", {"time": 0.012, "delay": 0.0}, 0.1),
        ("output-error", {"forgetting": 0.6, "smoothing": 0.3}, 0.1),
        ("gaussian", {"forgetting": 0.6, "smoothing": 0.3, "prior": 0.3}, 0.1),
        ("twin", {"learn": 10}, 0.1),
        ("network", {"learn": 30}, 0.6),
        ("network-no-history", {"learn": 30}, 0.6),
    ],
)
def test_each_baseline_is_a_real_rival_on_the_arm(arm, method, options, share):
    gap = load_gap("arm/moderate")
    assert error(arm, gap, method, **options) < share * error(arm, gap, "direct")


def test_prediction_alone_cures_a_pure_delay(arm):
    gap = Gap(delay=0.05)
    assert error(arm, gap, "prediction", learn=15) < 0.5 * error(arm, gap, "direct")


def test_tuning_gives_up_accuracy_to_stay_within_the_chatter_limit(arm):
    gap, make = load_gap("arm/moderate"), METHODS["observer"].make
    choices = [{"time": time, "delay": 0.0} for time in (0.002, 0.015, 0.2)]
    assert tune(Method(make, lambda robot: choices), arm, gap) == choices[1]
    fastest = Episodes(arm, gap, make(arm, 0, **choices[0])).practise(1)
    assert chatter(arm, fastest) > CHATTER_LIMIT


def test_the_mpc_baselines_refuse_a_floating_base(walker_file):
    with pytest.raises(InputError, match="fixed base"):
        Evaluation(walker_file, method="gaussian")
