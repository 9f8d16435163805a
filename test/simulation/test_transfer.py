import pytest

from sim2real_inverse.benchmarks.evaluation import Evaluation
from support.robots import ARM, arm_file


def score(robot, gap, method, episodes=2, learn_time=12):
    return Evaluation(robot, gap, method, episodes, learn_time).run()


@pytest.mark.parametrize(
    "actuation",
    [
        {"mode": "effort"},
        {"mode": "effort", "gravity_compensated": True},
        {"mode": "position", "kp": [800, 800, 500, 100, 100, 100], "kd": [20, 20, 10, 3, 3, 3]},
    ],
    ids=["effort", "compensated", "position"],
)
def test_learning_cuts_the_arms_error_five_times(tmp_path, actuation):
    robot = arm_file(tmp_path, actuation=actuation)
    learned, direct = (score(robot, "arm/severe", method) for method in ("inverse", "direct"))
    assert learned["error"] < direct["error"] / 5


def test_a_robot_with_no_gap_is_made_no_worse():
    assert score(ARM, None, "inverse")["error"] < 1.03 * score(ARM, None, "direct")["error"]


def test_the_same_seed_gives_the_same_result():
    first, second = (score(ARM, "arm/moderate", "inverse", 1, 8) for _ in range(2))
    assert first == second and first["verdicts"]


@pytest.mark.benchmark
def test_the_outside_quadruped_gets_most_of_its_gap_back_without_falling(examples):
    robot = examples / "go1.yaml"
    source = score(robot, None, "direct", 4)
    direct = score(robot, "quadruped/severe", "direct", 4)
    learned = score(robot, "quadruped/severe", "inverse", 4, 30)
    assert (direct["error"] - learned["error"]) / (direct["error"] - source["error"]) > 0.6
    assert learned["falls"] == source["falls"] == 0 < direct["falls"]
