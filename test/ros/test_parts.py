import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")
pytest.importorskip("control_msgs.action", reason="needs `make interfaces`")

from control_msgs.action import GripperCommand
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionServer
from sensor_msgs.msg import JointState

from support.robots import LIFT, edited

pytestmark = pytest.mark.slow

WATCHER = """def act(state, memory):
    return [*memory.setdefault("pose", state.joint_position[:6]), state.objects["cube"][0] - 0.5]
"""


def test_a_gripper_on_its_own_action_closes_when_the_tracked_cube_comes_near(lab, arm, driver):
    (lab.folder / "watcher.py").write_text(WATCHER)
    hand = {"joints": ["finger_joint"], "topic": "/hand", "joint_states": "/hand/states"}
    ros = {"command": {"topic": arm.config.ros.command.topic}}
    action = {"binary": [{"joints": ["finger_joint"], "open": 0.04, "closed": 0.005}]}
    action |= {"scale": 0}
    file = edited(
        LIFT,
        lab.folder,
        home=[*arm.home.tolist(), 0.04],
        ros=ros | {"parts": [hand | {"type": "control_msgs/GripperCommand"}]},
        actuation={"mode": ["effort"] * 6 + ["position"]},
        safety={"stop_service": "/driver/stop", "timeout": 5},
        objects={"cube": {"topic": "/cube/pose", "timeout": 10}},
        policy={"type": "python", "entry": "watcher.py:act", "rate": 50, "action": action},
    )
    lab.run(file, "--role", "robot")
    cube, goals, state = PoseStamped(), [], JointState(name=["finger_joint"], position=[0.04])
    cube.pose.position.x = 0.6
    states = lab.node.create_publisher(JointState, "/hand/states", 1)
    poses = lab.node.create_publisher(PoseStamped, "/cube/pose", 1)
    lab.node.create_timer(0.05, lambda: poses.publish(cube))
    lab.refuses_start("nothing serves the action /hand")

    def execute(handle):
        goals.append(handle.request.command)
        state.position = [goals[-1].position]
        handle.succeed()
        return GripperCommand.Result()

    server = ActionServer(lab.node, GripperCommand, "/hand", execute)
    lab.refuses_start("/hand/states gives no new position for finger_joint")
    lab.node.create_timer(0.05, lambda: states.publish(state))
    lab.start()
    driver.gets_commands()
    cube.pose.position.x = 0.4
    lab.until(lambda: goals and goals[-1].position == pytest.approx(0.005))
    assert goals[0].position == pytest.approx(0.04) and goals[-1].max_effort == 30
    assert len(goals) < 20
    server.destroy()
