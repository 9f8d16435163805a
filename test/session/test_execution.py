"""A trajectory's tolerances, with no process."""

import numpy as np
import pytest

from sim2real_inverse.core.execution import Code, Execution, Tolerance
from sim2real_inverse.errors import InputError
from sim2real_inverse.policy.trajectory import Trajectory
from support.benches import begun, planner_of
from support.robots import ARM

JOINT = "shoulder_pan_joint"
NEAR, NONE = [Tolerance(JOINT, 0.05, 0)], [Tolerance(JOINT, -1, 0)]


def stuck(plant):
    plant.model.dof_frictionloss[0] = 500


@pytest.mark.parametrize(
    ("world", "on_the_way", "at_the_end", "code", "ends_at"),
    [
        (None, NEAR, NEAR, Code.SUCCESSFUL, (1.0, 1.05)),
        (stuck, NEAR, [], Code.PATH_TOLERANCE_VIOLATED, (0.15, 0.4)),
        (stuck, [], [], Code.GOAL_TOLERANCE_VIOLATED, (1.3, 1.35)),
        (stuck, [], NONE, Code.SUCCESSFUL, (1.0, 1.05)),
    ],
)
def test_it_ends_as_its_tolerances_say_and_a_failure_stops_pulling(
    world, on_the_way, at_the_end, code, ends_at
):
    bench, session = begun(ARM, world=world, method="direct")
    bench.run(session, 0.1)
    goal = Trajectory(np.ones(1), np.array([[0.28]]), np.zeros((1, 1)), joints=[JOINT])
    execution = Execution(planner_of(session), goal, on_the_way, at_the_end, 0.3)
    while (progress := execution.progress()).code is None:
        bench.run(session, 0.02)
    assert progress.code is code and ends_at[0] <= progress.elapsed + 1e-6 < ends_at[1]
    if code:
        assert JOINT in progress.reason and abs(bench.run(session, 0.1)[-1][0]) < 2


def test_a_tolerance_for_a_joint_that_the_robot_lacks_is_refused():
    bench, session = begun(ARM, method="direct")
    bench.run(session, 0.1)
    goal = Trajectory(np.ones(1), np.array([[0.1]]), joints=[JOINT])
    with pytest.raises(InputError, match="unknown joint 'knee'"):
        Execution(planner_of(session), goal, [Tolerance("knee", 1, 0)], [], 0)
