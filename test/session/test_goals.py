"""An impossible goal is refused with its likely cause, and the robot goes on as it was."""

import re

import numpy as np
import pytest

import sim2real_inverse as s2r
from sim2real_inverse.policy.goals import goal_kind
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.benches import begun, planner_of
from support.robots import ARM, arm_file, write_walker

PAN = np.eye(6)[0]


@pytest.mark.parametrize(
    ("times", "offsets", "cause"),
    [
        ([2.0], [45.0], "outside its limits of .* is it in degrees"),
        ([5.0], [3.5], "shoulder_pan_joint is sent to 3.5, outside its limits"),
        ([0.0], [1.0], "which is due in 0 s"),
        ([0.1], [1.5], "which is due in 0.1 s"),
        ([1.0, 1.1], [0.0, 1.0], "would move at 10 a second, and limits.velocity is 3"),
    ],
)
def test_a_trajectory_is_checked_by_the_session_and_by_the_planner(
    arm, caplog, times, offsets, cause
):
    bench, session = begun(ARM)
    session.set_goal(s2r.Trajectory([0.5], [arm.home + 0.1 * PAN]))
    bench.run(session, 0.1)
    goal = s2r.Trajectory(times, arm.home + np.outer(offsets, PAN))
    with pytest.raises(s2r.InputError, match=cause):
        session.set_goal(goal)
    planner_of(session).goals.offer(goal_kind(arm.config).check(goal))
    bench.run(session, 0.9)
    assert re.search(f"ignored a goal: .*{cause}", caplog.text)
    assert bench.true_position == pytest.approx(arm.home + 0.1 * PAN, abs=0.005)


def test_a_goal_may_carry_on_from_the_last_though_the_arm_lags(arm):
    bench, session = begun(ARM, Gap(payload={"mass": 4}, strength=0.7))
    session.set_goal(s2r.Trajectory([0.0], [arm.home]))
    bench.run(session, 1)
    assert np.abs(bench.true_position - arm.home).max() > 0.26
    session.set_goal(s2r.Trajectory([0.0, 0.5], [arm.home, arm.home + 0.3 * PAN]))
    bench.run(session, 1)
    assert bench.true_position[0] == pytest.approx(0.3, abs=0.03)


def test_a_pose_must_be_within_reach_and_near_the_trained_range(tmp_path):
    (tmp_path / "own.py").write_text("def act(state, memory):\n    return [0] * 6\n")
    reach = {"body": "tool", "lower": [0.3, -0.2, 0.1], "upper": [0.6, 0.2, 0.5]}
    policy = {"type": "python", "entry": "own.py:act", "rate": 50, "goal": "pose", "reach": reach}
    session = s2r.Session(arm_file(tmp_path, policy=policy), "direct", lockstep=True)
    session.set_goal([0.4, 0.25, 0.3, 1, 0, 0, 0])
    with pytest.raises(s2r.InputError, match="is it in mm"):
        session.set_goal([400, 0, 300, 1, 0, 0, 0])
    with pytest.raises(s2r.InputError, match=r"x is -0.4 m, and the policy was trained on 0.3 to"):
        session.set_goal([-0.4, 0, 0.3, 1, 0, 0, 0])


@pytest.mark.parametrize(
    ("limits", "followed"),
    [
        ({}, [1, -0.2, -1]),
        ({"velocity_command": {"lower": [-1, -0.1, -3], "upper": [2, 1, 3]}}, [2, -0.1, -3]),
    ],
)
def test_a_velocity_command_is_clipped_for_each_axis(tmp_path, caplog, limits, followed):
    bench, session = begun(write_walker(tmp_path, limits=limits))
    session.set_goal([36, -0.2, -50])
    bench.run(session, 0.1)
    assert planner_of(session).policy.memory.goal == pytest.approx(followed)
    assert "limits.velocity_command" in caplog.text
