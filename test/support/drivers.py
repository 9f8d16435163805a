"""A stand-in for each kind of driver, which shares no code with the project.

Its one argument is JSON that overrides `SETTINGS`. /driver/report says what it was sent.
"""

import json
import math
import sys
import time

import mujoco
import numpy as np
import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory

SETTINGS = {
    "model": None,
    "names": None,
    "home": None,
    "states": "/joint_states",
    "commands": "/forward_effort_controller/commands",
    "takes": "array",
    "mode": "effort",
    "rate": 500,
    "delay": 0.0,
    "adds_gravity": False,
    "max_torque_rate": None,
    "slow_copy": None,
    "simulated_time": False,
    "wraps": False,
    "currents": False,
    "tells_order": True,
    "latched_commands": False,
    "description": None,
    # The driver's reading is `scale * position + offset`; commands go to the joints in `wiring`.
    "scale": 1.0,
    "offset": 0.0,
    "wiring": None,
} | json.loads(sys.argv[1])
KP, KD = 2000.0, 60.0


class Robot:
    def __init__(self, node, s):
        self.s, self.names = s, s["names"]
        self.model = model = mujoco.MjModel.from_xml_path(s["model"])
        bits = mujoco.mjtDisableBit
        model.opt.disableflags |= bits.mjDSBL_ACTUATION | bits.mjDSBL_CONTACT
        model.opt.timestep = 0.001
        model.dof_damping[:] += KD * (s["mode"] == "position")
        self.data, self.still = mujoco.MjData(model), mujoco.MjData(model)
        self.data.qpos[:] = s["home"]
        self.scale, self.offset = np.array(s["scale"]), np.array(s["offset"])
        self.queue, self.command, self.torque = [], None, np.zeros(model.nv)
        self.log = {"commands": 0, "refused": 0, "stops": 0, "furthest": 0.0}
        self.now = 5.0 if s["simulated_time"] else time.time()
        kinds = {"array": Float64MultiArray, "state": JointState, "trajectory": JointTrajectory}
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        qos = latched if s["latched_commands"] else 1
        node.create_subscription(kinds[s["takes"]], s["commands"], self.take, qos)
        self.states = node.create_publisher(JointState, s["states"], qos_profile_sensor_data)
        self.copy = s["slow_copy"] and node.create_publisher(JointState, s["slow_copy"], 10)
        self.clock = s["simulated_time"] and node.create_publisher(Clock, "/clock", 1)
        if s["tells_order"]:
            node.declare_parameter(
                "joints", [self.names[i] for i in s["wiring"] or range(model.nv)]
            )
            node.declare_parameter("interface_name", s["mode"])
        if s["description"]:
            self.description = node.create_publisher(String, "/robot_description", latched)
            self.description.publish(String(data=s["description"]))
        node.create_service(Trigger, "/driver/stop", self.brake)
        node.create_service(Trigger, "/driver/report", self.report)

    def take(self, message):
        values = self.values_of(message)
        if values is None or len(values) != len(self.names) or not np.isfinite(values).all():
            self.log["refused"] += 1
            return
        wired = np.empty(len(values))
        wired[self.s["wiring"] or slice(None)] = values
        is_effort = self.s["mode"] == "effort"
        command = wired * np.sign(self.scale) if is_effort else (wired - self.offset) / self.scale
        self.queue.append((self.now + self.s["delay"], command))
        self.log["commands"] += 1

    def values_of(self, message):
        if self.s["takes"] == "array":
            return list(message.data)
        if self.s["takes"] == "state":
            given = dict(zip(message.name, getattr(message, self.s["mode"]), strict=False))
            return [given.get(name, math.nan) for name in self.names]
        # The trajectory controller wants every joint, an end at rest, and no end in the past.
        if sorted(message.joint_names) != sorted(self.names) or not message.points:
            return None
        last, stamp = message.points[-1], message.header.stamp
        if any(last.velocities) or 0 < stamp.sec + 1e-9 * stamp.nanosec < self.now:
            return None
        return [last.positions[message.joint_names.index(name)] for name in self.names]

    def brake(self, request, response):
        self.queue, self.command, self.data.qvel[:], response.success = [], None, 0, True
        self.log["stops"] += 1
        return response

    def report(self, request, response):
        response.message = json.dumps(self.log | {"position": self.data.qpos.tolist()})
        return response

    def gravity(self):
        self.still.qpos[:] = self.data.qpos
        mujoco.mj_forward(self.model, self.still)
        return self.still.qfrc_bias.copy()

    def step(self):
        while self.queue and self.queue[0][0] <= self.now + 1e-4:
            self.command = self.queue.pop(0)[1]
        self.now += 0.001
        if self.command is None:
            return
        wanted = (
            self.command if self.s["mode"] == "effort" else KP * (self.command - self.data.qpos)
        )
        most = 0.001 * (self.s["max_torque_rate"] or math.inf)
        self.torque += np.clip(wanted - self.torque, -most, most)
        self.data.qfrc_applied[:] = self.torque + (self.gravity() if self.s["adds_gravity"] else 0)
        mujoco.mj_step(self.model, self.data)
        away = np.abs(self.data.qpos - self.s["home"]).max()
        self.log["furthest"] = max(self.log["furthest"], away)

    def publish(self, tick):
        q = self.data.qpos
        q = (q + math.pi) % math.tau - math.pi if self.s["wraps"] else q
        effort = self.gravity() * np.sign(self.scale) * (0.1 if self.s["currents"] else 1)
        rows = zip(self.scale * q + self.offset, self.scale * self.data.qvel, effort, strict=True)
        names, values = zip(*sorted(zip(self.names, rows, strict=True)), strict=True)
        position, velocity, effort = np.transpose(values).tolist()
        message = JointState(name=names, position=position, velocity=velocity, effort=effort)
        stamp = message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round(self.now * 1e6) * 1000, 10**9)
        if self.clock:
            self.clock.publish(Clock(clock=stamp))
        self.states.publish(message)
        if self.copy and tick % round(self.s["rate"] / 30) == 0:
            self.copy.publish(message)


def main():
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("controller", start_parameter_services=SETTINGS["takes"] == "array")
    executor = rclpy.get_global_executor()
    robot, steps, tick = Robot(node, SETTINGS), round(1000 / SETTINGS["rate"]), 0
    executor.add_node(node)
    while True:
        due, tick = time.monotonic() + 0.001 * steps, tick + 1
        for _ in range(steps):
            robot.step()
        robot.publish(tick)
        # It waits a little for an answer, so that a busy machine slows it and does not upset it.
        executor.spin_once(0.0 if robot.command is None or (steps == 1 and tick % 2) else 0.02)
        time.sleep(max(0.0, due - time.monotonic()))


if __name__ == "__main__":
    main()
