"""A robot that shares no code with the project: plain rclpy and MuJoCo.

It lists its joints backwards with a gripper among them, carries no model of the controller, and
holds the last command. /driver/quirk makes it misbehave, and /driver/report says what it was sent.
Arguments: an MJCF file, then joint=home pairs in command order.
"""

import itertools
import json
import math
import sys
import time

import mujoco
import numpy as np
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger

model = mujoco.MjModel.from_xml_path(sys.argv[1])
model.opt.disableflags |= (
    mujoco.mjtDisableBit.mjDSBL_ACTUATION | mujoco.mjtDisableBit.mjDSBL_CONTACT
)
model.opt.timestep = 0.001
data = mujoco.MjData(model)
names, home = zip(*(pair.split("=") for pair in sys.argv[2:]), strict=True)
data.qpos[:] = home = np.array(home, dtype=float)
log = {
    "quirk": "",
    "commands": 0,
    "all_finite": True,
    "largest": [0.0] * len(names),
    "fastest": 0.0,
    "unanswered": 0,
    "most_unanswered": 0,
    "braked": True,
    "stops": 0,
    "pressed": 0.0,
}


def take(message):
    data.qfrc_applied[:] = message.data
    log["commands"] += 1
    log["all_finite"] &= bool(np.isfinite(message.data).all())
    log["largest"] = np.maximum(log["largest"], np.abs(message.data)).tolist()
    log.update(braked=False, unanswered=0)


def brake(request, response):
    response.success = log["quirk"] != "refuses to stop"
    if response.success:
        log.setdefault("speed_when_stopped", np.abs(data.qvel).max())
        log.update(braked=True, stops=log["stops"] + 1)
        data.qvel[:] = 0
    return response


def report(request, response):
    now = {"position": data.qpos.tolist(), "speed": np.abs(data.qvel).max()}
    response.message = json.dumps(log | now)
    return response


def measure(quirk):
    position, velocity, effort = data.qpos.copy(), data.qvel.copy(), []
    if quirk == "wrapped angles":
        position = (position - home - 0.05) % math.tau - math.tau + home + 0.05
    elif quirk == "a jump":
        position[2] += 1.0
    elif quirk == "nan position":
        position[2] = math.nan
    elif quirk == "nan velocity":
        velocity[:] = math.nan
    elif quirk == "zero velocity":
        velocity[:] = 0.0
    elif quirk == "upside down":
        mujoco.mj_forward(model, data)
        effort = [0.0, *-data.qfrc_bias[::-1]]
    return JointState(
        name=["gripper", *names[::-1]],
        position=[0.0, *position[::-1]],
        velocity=[] if quirk == "no velocity" else [0.0, *velocity[::-1]],
        effort=effort,
    )


def part(message, rows):
    fields = {key: list(getattr(message, key))[rows] for key in ("name", "position", "velocity")}
    return JointState(header=message.header, **fields)


rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
node = rclpy.create_node("outside_robot", start_parameter_services=False)
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(String, "/driver/quirk", lambda m: log.update(quirk=m.data), latched)
node.create_subscription(Float64MultiArray, "/forward_effort_controller/commands", take, 1)
node.create_service(Trigger, "/driver/stop", brake)
node.create_service(Trigger, "/driver/report", report)
states, more_states = (node.create_publisher(JointState, "/joint_states", 10) for _ in range(2))
clock = node.create_publisher(Clock, "/clock", 1)
executor = rclpy.get_global_executor()
executor.add_node(node)
milliseconds, quirk, message = 100_000, "", None
for tick in itertools.count():
    if quirk != log["quirk"] == "reset clock":
        milliseconds = 0
    quirk = log["quirk"]
    step = {"100 Hz": 10, "1 kHz": 1}.get(quirk, 2)
    due = time.monotonic() + 0.001 * step
    if quirk != "paused clock":
        milliseconds += step
        if not log["braked"]:
            if quirk == "shakes":
                data.qvel[-1] = 1.5 * math.sin(math.tau * 12 * milliseconds / 1000)
            # A stop on the first joint, as stiff as a wall at arm's length.
            depth = (data.qpos[0] - home[0] - 0.16) * (quirk == "wall")
            log["pressed"] = max(0.0, 4000 * depth + 15 * data.qvel[0]) * (depth > 0)
            data.xfrc_applied[model.jnt_bodyid[0], 5] = -log["pressed"]
            mujoco.mj_step(model, data, step)
            log["fastest"] = max(log["fastest"], np.abs(data.qvel).max())
            log["unanswered"] += 1
            log["most_unanswered"] = max(log["most_unanswered"], log["unanswered"])
    if quirk != "repeats itself" or message is None:
        message = measure(quirk)
        stamp = milliseconds - 30 * (quirk == "backward stamps" and tick % 20 == 0)
        stamp = {"zero stamps": 0, "one stamp": 5000}.get(quirk, stamp)
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp * 10**6, 10**9)
    if quirk.endswith("clock"):
        clock.publish(Clock(clock=message.header.stamp))
    if quirk in ("two publishers", "half the joints"):
        states.publish(part(message, slice(4)))
    if quirk == "two publishers":
        more_states.publish(part(message, slice(4, None)))
    elif quirk not in ("silent", "paused clock", "half the joints"):
        states.publish(message)
    # It waits a little for an answer, so that a busy machine slows it and does not upset it.
    answers = log["braked"] or (quirk == "1 kHz" and tick % 2)
    executor.spin_once(0.0 if answers else 0.02)
    time.sleep(max(0.0, due - time.monotonic()))
