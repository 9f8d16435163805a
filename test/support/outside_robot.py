"""A robot that shares no code with the project: plain rclpy and MuJoCo.

It lists its joints backwards with a gripper among them, carries no model of the controller, and
holds the last command. Arguments: an MJCF file, then joint=home pairs in command order.
"""

import sys
import time

import mujoco
import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

model = mujoco.MjModel.from_xml_path(sys.argv[1])
model.opt.disableflags |= (
    mujoco.mjtDisableBit.mjDSBL_ACTUATION | mujoco.mjtDisableBit.mjDSBL_CONTACT
)
data = mujoco.MjData(model)
home = {name: float(value) for name, value in (pair.split("=") for pair in sys.argv[2:])}
for name, value in home.items():
    data.joint(name).qpos = value
torques = []


def take(message):
    torques[:] = message.data


def brake(request, response):
    torques.clear()
    data.qvel[:] = 0
    print("stopped", flush=True)
    response.success = True
    return response


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("outside_robot")
node.create_subscription(Float64MultiArray, "/forward_effort_controller/commands", take, 1)
node.create_service(Trigger, "/driver/stop", brake)
states = node.create_publisher(JointState, "/joint_states", 10)
executor = rclpy.get_global_executor()
executor.add_node(node)
names = list(home)[::-1]
for tick in range(1, 150_000):
    due = time.monotonic() + 0.002
    if torques:
        for name, torque in zip(home, torques, strict=True):
            data.joint(name).qfrc_applied = torque
        mujoco.mj_step(model, data)
    message = JointState(
        name=["gripper", *names],
        position=[0.0, *(float(data.joint(name).qpos[0]) for name in names)],
        velocity=[0.0, *(float(data.joint(name).qvel[0]) for name in names)],
    )
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(tick * 2_000_000, 10**9)
    states.publish(message)
    executor.spin_once(0.02 if torques else 0.0)
    time.sleep(max(0.0, due - time.monotonic()))
