import os
import pty
import signal
import termios
import time

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="needs ROS 2")

from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, Joy
from std_msgs.msg import Float64MultiArray

from sim2real_inverse.robot.rest_pose import rest_pose
from sim2real_inverse.schema.robot_file import load_config
from support.live import PATIENCE
from support.robots import COMMAND, QUADRUPED, edited, write_walker

pytestmark = pytest.mark.slow

STAND_IN = ("--sim", "mujoco", "--sim-time", "--no-task", "--role", "robot")


def height(truths):
    return truths[-1].data[3]


def test_stop_lays_it_down_start_stands_it_up_and_the_guard_crouches_it(lab, walker, tmp_path):
    suite = lab.run(write_walker(tmp_path, safety={"timeout": 3}), *STAND_IN)
    truths = lab.watch(Float64MultiArray, "/sim2real/bridge/truth")
    commands = lab.watch(JointState, "/sim2real_sim/joint_commands")
    lab.until(lambda: lab.state == "running" and truths)
    standing = height(truths)
    assert lab.call("stop").success
    lab.until(lambda: lab.state == "idle")
    assert height(truths) < 0.6 * standing
    lab.start()
    assert height(truths) == pytest.approx(standing, rel=0.1)

    lab.signal(suite, "inverse_dynamics", signal.SIGKILL)
    lab.until(
        lambda: lab.state == "fault" and np.allclose(commands[-1].position, rest_pose(walker))
    )
    lab.more(commands, 100)
    assert height(truths) < 0.6 * standing
    assert all(truth.data[4] > 0.98 for truth in truths)


def test_a_gamepad_alone_stands_starts_steers_halts_and_latches(lab, tmp_path):
    keys = {"stand": 0, "start": 1, "estop": 2, "correct": 3, "forward": 1, "turn": 0}
    file = edited(QUADRUPED, tmp_path, gamepad=keys | {"topic": "/pad"}, safety={"timeout": 5})
    joy, publisher = (
        Joy(axes=[0.0, 0.0], buttons=[0, 1, 0, 0]),
        lab.node.create_publisher(Joy, "/pad", 10),
    )
    repeat = lab.node.create_timer(0.05, lambda: publisher.publish(joy))
    lab.run(file, "--sim", "mujoco", "--sim-time", "--role", "robot")
    truths = lab.watch(Float64MultiArray, "/sim2real/bridge/truth")

    def press(key, until):
        """Again and again, since it may be refused while the nodes come up."""
        while not until():
            for down in (0, 1, 0):
                joy.buttons = [down * (number == keys[key]) for number in range(4)]
                publisher.publish(joy)
            end = time.monotonic() + 1.5
            lab.until(lambda end=end: until() or time.monotonic() > end)
            assert time.monotonic() < deadline, lab.output

    def speed():
        lab.more(truths, 25)
        return (truths[-1].data[1] - truths[-25].data[1]) / (
            truths[-1].data[0] - truths[-25].data[0]
        )

    lab.until(
        lambda: publisher.get_subscription_count() == 2 and lab.status("sim_policy")["message"]
    )
    deadline = time.monotonic() + PATIENCE
    assert lab.state == "idle" and "from the gamepad" not in lab.output
    press("stand", lambda: lab.state == "standing")
    press("start", lambda: lab.state == "running")
    joy.axes = [0.0, 0.6]
    lab.until(lambda: speed() > 0.4)
    press("correct", lambda: "switched off" in lab.status("sim_policy")["message"])
    repeat.cancel()
    lab.until(lambda: abs(speed()) < 0.1)
    assert lab.state == "running" and height(truths) > 0.2
    press("estop", lambda: lab.state == "fault")
    press("start", lambda: "start, from the gamepad, was refused: in fault" in lab.output)
    assert (lab.state, lab.reason) == ("fault", "estop was called")


def test_where_gains_can_be_sent_a_fault_leaves_only_damping(lab, tmp_path):
    ros = {"imu": "/imu", "odometry": "/odom", "command": {"kp_topic": "/kp", "kd_topic": "/kd"}}
    lab.run(write_walker(tmp_path, ros=ros), *STAND_IN)
    kp, kd = (
        lab.watch(Float64MultiArray, "/sim2real_sim/kp"),
        lab.watch(Float64MultiArray, "/sim2real_sim/kd"),
    )

    def gains():
        return kp and kd and (set(kp[-1].data), set(kd[-1].data))

    lab.until(lambda: lab.state == "running" and gains() == ({40.0}, {0.5}))
    assert lab.call("estop").success
    lab.until(lambda: gains() == ({0.0}, {4.0}))
    assert lab.call("clear_fault").success
    lab.start()
    lab.until(lambda: gains() == ({40.0}, {0.5}))


def test_its_imu_must_be_there_upright_and_stay_so(lab, walker, tmp_path):
    imu, sent = Imu(), {"/joint_states", "/odom"}
    state = JointState(name=walker.joints, position=walker.home.tolist(), velocity=[0.0] * 8)
    for topic, message in {"/joint_states": state, "/odom": Odometry(), "/imu": imu}.items():
        publish = lab.node.create_publisher(type(message), topic, 1).publish
        lab.node.create_timer(0.01, lambda t=topic, m=message, p=publish: t in sent and p(m))
    lab.run(write_walker(tmp_path, safety={"timeout": 2}), "--role", "robot")
    lab.refuses_start("no usable messages on /imu")

    imu.orientation_covariance[0] = -1.0
    sent.add("/imu")
    lab.refuses_start("/imu gives no orientation")

    # From here on it has one, whatever it says.
    imu.orientation.w, imu.orientation.x, imu.linear_acceleration.z = 0.0, 1.0, 9.8
    lab.refuses_start("gravity points the wrong way: the base is tilted by 180 degrees")
    # The accelerometer is judged by its mean, which is not to hold the zeros from before.
    lab.pause(1.2)
    imu.orientation.w, imu.orientation.x, imu.linear_acceleration.z = 1.0, 0.01, -9.8
    lab.refuses_start("acceleration and its orientation disagree")

    imu.linear_acceleration.z = 9.8
    lab.start()
    imu.orientation.w, imu.orientation.x, imu.linear_acceleration.z = 0.8, 0.6, 0.0
    lab.until(lambda: lab.state == "fault" and "tripped: the base is tilted" in lab.reason)
    imu.orientation.w, imu.orientation.x = 1.0, 0.01
    assert lab.call("clear_fault").success
    lab.start()
    # It topples, and its orientation has stuck.
    imu.angular_velocity.x = 2.0
    lab.until(lambda: lab.state == "fault" and "angular velocity and its orientation" in lab.reason)
    imu.angular_velocity.x = 0.0
    assert lab.call("clear_fault").success
    lab.start()
    sent.remove("/imu")
    lab.until(lambda: lab.state == "fault")


def test_keys_stand_start_steer_switch_and_stop_and_stale_ones_do_nothing(lab, tmp_path):
    content = yaml.safe_load(load_config(QUADRUPED).to_yaml())
    content["ros"]["command"] |= {"kp_topic": "/kp", "kd_topic": "/kd"}
    stiff = {"stiff": {"policy": content["policy"], "kp": 45}}
    file = edited(QUADRUPED, tmp_path, ros=content["ros"], policies=stiff, safety={"timeout": 5})
    keys, terminal = pty.openpty()
    options = ("--run-dir", tmp_path / "run", "--keyboard")
    suite = lab.spawn(*COMMAND, "run", file, *STAND_IN, *options, stdin=terminal)
    truths = lab.watch(Float64MultiArray, "/sim2real/bridge/truth")
    kp = lab.watch(Float64MultiArray, "/sim2real_sim/kp")
    poses = lab.watch(JointState, "/sim2real/desired_pose")

    def press(key, until, every=1.0):
        lab.until(lambda: until() or not os.write(keys, key) or lab.pause(every))

    lab.pid(suite, "keyboard")
    os.write(keys, b"2")
    lab.until(lambda: "keys: space estop" in lab.output and lab.status("sim_policy")["message"])
    os.write(keys, b"\x1b[2~")
    lab.pause(0.3)
    # The early key is dropped, or refused if the node reads it before the others are up.
    assert lab.state == "idle" and "start:" not in lab.output.replace("start: its node is not", "")
    press(b"1", lambda: lab.state == "standing")
    press(b"2", lambda: lab.state == "running")
    began = truths[-1].data[1]
    press(b"W", lambda: truths[-1].data[1] > began + 0.4, every=0.05)
    os.write(keys, b"n")
    lab.until(lambda: set(kp[-1].data) == {45})
    assert lab.call("policies/default").success
    lab.until(lambda: set(kp[-1].data) == {35})
    assert height(truths) > 0.2 and poses[-1].name == content["joints"]
    press(b" ", lambda: lab.state == "fault" and height(truths) < 0.15)
    assert lab.interrupt(suite) == 3 and termios.tcgetattr(terminal)[3] & termios.ECHO
