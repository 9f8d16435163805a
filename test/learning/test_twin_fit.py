import numpy as np
import pytest

from sim2real_inverse.learning.fitting.equations import EquationBuilder, Equations
from sim2real_inverse.learning.fitting.twin_fit import fit_twin
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.simulation.stand_in.gap import Gap
from support.robots import changed_arm, record


def fit(robot, recordings):
    parts = [part for part in map(EquationBuilder(robot), recordings) if part is not None]
    return fit_twin(robot, Equations.join(parts))


def test_it_finds_the_arms_gap(arm, severe_recordings):
    result = fit(arm, severe_recordings)
    twin = result.twin
    assert (twin.delay, twin.lag) == pytest.approx((0.012, 0.008), abs=0.001)
    assert twin.strength == pytest.approx([0.75] * 6, abs=0.03)
    assert twin.friction == pytest.approx([4, 4, 4, 1.2, 1.2, 1.2], rel=0.05)
    assert twin.damping == pytest.approx([2.4] * 6, rel=0.1)
    assert abs(twin.added_mass[0] - 3) < 4 * result.uncertainty.added_mass[0] < 0.4


def test_it_finds_an_offset_payload_on_a_robot_that_compensates_gravity(tmp_path):
    robot = changed_arm(tmp_path, actuation={"mode": "effort", "gravity_compensated": True})
    gap = Gap(payload={"mass": 1.6, "center_shift": [0.02, 0.05, 0]}, strength=0.9)
    twin = fit(robot, record(robot, gap, 10)).twin
    assert twin.added_mass == pytest.approx([1.6], abs=0.05)
    assert twin.added_moment[0] == pytest.approx([0.04, 0.1, 0], abs=0.01)


def test_a_robot_that_never_moves_leaves_the_prior(arm):
    rows = np.ones((2000, 1))
    still = Recording(
        np.arange(2000) * arm.dt, rows * arm.home, 0 * rows * arm.home, rows * arm.home
    )
    result = fit(arm, [still])
    assert result.twin.damping == pytest.approx([0.8] * 6, abs=0.05)
    assert result.uncertainty.damping.min() > 1


def test_it_finds_a_quadrupeds_gap_from_its_own_sensors(examples):
    robot = load_robot(examples / "go1.yaml")
    twin = fit(robot, record(robot, "quadruped/severe", 15)).twin
    assert twin.delay + twin.lag == pytest.approx(0.024, abs=0.007)
    assert twin.strength.mean() == pytest.approx(0.65, abs=0.08)
    assert twin.added_mass[0] == pytest.approx(5, abs=1.5)
