import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.robots import cli_json

pytestmark = pytest.mark.slow


def test_the_short_loop_benchmark_races_every_node_and_the_arm_comes_to_rest(lab, tmp_path):
    result = cli_json("bench", "loop", "--short", "--out", tmp_path, env=lab.environment)
    cost, events = result["cost"], result["reactions"]["events"]
    assert set(cost["medians"]) == {"floor", "message_echo", "usual", "inverse_dynamics", "step"}
    assert cost["memory_mb"] < 200
    assert set(events) == {"estop", "frozen", "killed"}
    assert all(event["worst_speed_after"] < 0.05 for event in events.values())
