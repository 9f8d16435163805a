import numpy as np
import pytest

from sim2real_inverse.recordings.surveying.survey import survey
from support.logs import command, motion, plain_entries, state, write_mcap
from support.robots import write_bag


def test_rates_gaps_and_the_lag_of_unnamed_targets(tmp_path):
    entries = [(time, entry) for time, entry in plain_entries(600) if not 103.005 < time < 103.195]
    found = survey([write_mcap(tmp_path / "bag", entries)])
    states = found.topics["/joint_states"]
    assert (states["gaps"], states["clock"]) == (1, "log")
    assert (states["rate"], states["longest_gap"]) == pytest.approx((100, 0.2))
    (lag,) = found.lags
    assert lag["mode"] == "position" and lag["seconds"] == pytest.approx(0.05, abs=0.011)


def test_the_lag_of_torques(arm, severe_recordings, tmp_path):
    (lag,) = survey([write_bag(tmp_path / "bag", arm, severe_recordings[:2])]).lags
    assert lag["mode"] == "effort" and 0.012 <= lag["seconds"] <= 0.024


@pytest.mark.parametrize(
    ("position", "velocity", "expected"),
    [
        (1, 1, "radians"),
        (57.3, 57.3, "degrees, or a joint that spins"),
        (57.3, 1, "position in degrees, velocity in rad/s"),
        (1, 9.55, "velocity in rpm"),
        (1, -1, "velocity of the opposite sign"),
    ],
)
def test_units_are_suspected(tmp_path, position, velocity, expected):
    time, q, _ = motion()
    rows = zip(5 + time, position * q, velocity * np.gradient(q, time, axis=0), strict=True)
    entries = [(1e9 + stamp, state(stamp, angles, dq=speeds)) for stamp, angles, speeds in rows]
    found = survey([write_mcap(tmp_path / "bag", [*entries, (2e9, command([]))])])
    assert found.joints["/joint_states"]["a"]["units"] == expected
    assert found.topics["/joint_states"]["clock"] == "own"
