import numpy as np
import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("control_msgs.action", reason="needs `make interfaces`")

from action_msgs.msg import GoalStatus
from control_msgs.action import FollowJointTrajectory
from control_msgs.msg import JointTolerance
from rclpy.action import ActionClient
from rclpy.duration import Duration
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

pytestmark = pytest.mark.slow


def test_a_client_runs_replaces_and_cancels_trajectories_and_hears_why_one_failed(lab, arm, driver):
    client = ActionClient(lab.node, FollowJointTrajectory, "/sim2real/follow_joint_trajectory")
    joint, feedback = arm.joints[0], []

    def awaited(future):
        lab.until(future.done)
        return future.result()

    def send(position, seconds, **tolerances):
        due = Duration(seconds=seconds).to_msg()
        point = JointTrajectoryPoint(positions=[position], velocities=[0.0], time_from_start=due)
        path = JointTrajectory(joint_names=[joint], points=[point])
        goal = FollowJointTrajectory.Goal(trajectory=path, **tolerances)
        return awaited(client.send_goal_async(goal, lambda heard: feedback.append(heard.feedback)))

    def outcome(handle):
        answer = awaited(handle.get_result_async())
        return answer.status, answer.result.error_code, answer.result.error_string

    driver.run_suite("--role", "robot")
    lab.until(client.server_is_ready)
    lab.until(lambda: lab.status("sim_policy")["message"])
    lab.pause(0.5)
    assert outcome(send(0.1, 1)) == (GoalStatus.STATUS_ABORTED, -1, "call start first")
    lab.start()

    first = send(-2.0, 20)
    lab.more(feedback, 10)
    assert "outside its limits" in outcome(send(9.0, 20))[2]
    second = send(0.1, 1, goal_tolerance=[JointTolerance(name=joint, position=0.3)])
    assert outcome(first) == (GoalStatus.STATUS_ABORTED, -1, "another goal replaced it")
    assert outcome(second) == (GoalStatus.STATUS_SUCCEEDED, 0, "")
    last = feedback[-1]
    assert last.joint_names == [joint] and last.desired.positions[0] > 0
    assert np.subtract(last.desired.positions, last.actual.positions) == last.error.positions

    third = send(-2.0, 10)
    driver.until(lambda report: report["position"][0] < 0)
    assert awaited(third.cancel_goal_async()).goals_canceling
    assert outcome(third)[0] == GoalStatus.STATUS_CANCELED
    driver.comes_to_rest()
    assert driver.report["position"][0] > -1.5

    fourth = send(-2.0, 30)
    assert lab.call("estop").success
    assert outcome(fourth)[:2] == (GoalStatus.STATUS_ABORTED, -1)
    driver.check_commands()
