import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from sim2real_inverse.benchmarks.loop.material import there_and_back
from sim2real_inverse.recordings.aligning.contradictions import (
    false_orientation_rows,
    false_velocity_rows,
)
from support.robots import cli_json, record


def test_the_replayed_robots_sensors_agree_in_both_directions(quadruped):
    loop, dt = there_and_back(max(record(quadruped, None, 3), key=len)), quadruped.dt
    q, dq = loop.qpos[:, quadruped.qpos_index], loop.qvel[:, quadruped.dof_index]
    assert not false_velocity_rows(loop.time, q, dq, dt, quadruped.hinges).any()
    assert np.abs(q - np.roll(q, 1, axis=0)).max() < 0.1
    imu = np.hstack([loop.qpos[:, 3:7], loop.qvel[:, 3:6], np.zeros((len(q), 3))])
    assert not false_orientation_rows(loop.time, imu, dt, checks_gravity=True).any()


@pytest.mark.benchmark
def test_the_short_loop_benchmark_races_every_node_and_the_arm_comes_to_rest(lab, tmp_path):
    result = cli_json("bench", "loop", "--short", "--out", tmp_path, env=lab.environment)
    cost, events = result["cost"], result["reactions"]["events"]
    assert set(cost["medians"]) == {"floor", "message_echo", "usual", "inverse_dynamics", "step"}
    assert cost["memory_mb"] < 200
    assert set(events) == {"estop", "frozen", "killed"}
    assert all(event["worst_speed_after"] < 0.05 for event in events.values())
