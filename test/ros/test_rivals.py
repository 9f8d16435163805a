"""Nodes that may advertise the command topic, as they come and go."""

import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_msgs.msg import Float64MultiArray

from sim2real_inverse.ros.io.rivals import UNNAMED, Newcomers

COMMANDS = "/forward_effort_controller/commands"
RESTARTS = """import sys, time, rclpy
from std_msgs.msg import Float64MultiArray
for _ in range(8):
    rclpy.init(context=(context := rclpy.Context()))
    node = rclpy.create_node("teleop", context=context)
    node.create_publisher(Float64MultiArray, sys.argv[1], 1)
    time.sleep(0.3)
    node.destroy_node()
    context.shutdown()
"""


@pytest.mark.slow
def test_an_idle_publisher_may_start_and_end_while_the_robot_runs_but_no_other(lab, driver):
    ros = {"command": {"topic": COMMANDS, "idle_publishers": ["teleop"]}}
    driver.run_suite("--role", "robot", ros=ros)
    lab.start()
    teleop = lab.spawn(sys.executable, "-c", RESTARTS, COMMANDS)
    lab.until(lambda: teleop.poll() is not None)
    assert (teleop.returncode, lab.state) == (0, "running"), lab.output
    lab.node.create_publisher(Float64MultiArray, COMMANDS, 1)
    lab.until(lambda: lab.state == "fault" and "/observer also publishes" in lab.reason)


def test_a_publisher_that_never_gets_a_name_is_a_rival():
    newcomers = Newcomers()
    assert newcomers.left_out_of([UNNAMED, "/rival"], 100) == ["/rival"]
    assert newcomers.left_out_of([UNNAMED], 103) == []
    assert newcomers.left_out_of([UNNAMED], 104) == [UNNAMED]
    assert newcomers.left_out_of([], 105) == []
    assert newcomers.left_out_of([UNNAMED], 106) == []
