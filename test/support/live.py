"""Real processes on a ROS domain of their own, and a node to watch them with."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from support.robots import COMMAND, ROOT

PATIENCE = 180


def descendants(pid):
    """Command lines, by process id."""
    found = {}
    for status in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(status.read_text().rpartition(")")[2].split()[1]) == pid:
                found[int(status.parent.name)] = (status.parent / "cmdline").read_text().split("\0")
        except OSError:
            continue
    return found


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Lab:
    def __init__(self, domain, folder):
        self.folder = folder
        os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("observer", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes = []
        self._log = folder / "output.txt"
        self._log.touch()
        self.states = self.watch(String, "/sim2real/state", latched=True)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def state(self):
        return self.states[-1].data if self.states else None

    def spawn(self, *command):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                list(map(str, command)), env=self.environment, cwd=ROOT, stdout=log, stderr=log
            )
        self._processes.append(process)
        return process

    def run(self, robot, *options):
        return self.spawn(*COMMAND, "run", robot, "--run-dir", self.folder / "run", *options)

    def watch(self, message_type, topic, latched=False):
        received = []
        qos = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        if latched:
            qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting; output:\n{self.output}"
            self._executor.spin_once(0.02)

    def more(self, received, count):
        goal = len(received) + count
        self.until(lambda: len(received) >= goal)

    def send(self, topic, message, subscribers=1):
        publisher = self.node.create_publisher(type(message), topic, 1)
        self.until(lambda: publisher.get_subscription_count() >= subscribers)
        self.pause(0.5)
        publisher.publish(message)

    def pause(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def call(self, name, on=None):
        kind = Trigger if on is None else SetBool
        client = self.node.create_client(kind, f"/sim2real/{name}")
        self.until(client.service_is_ready)
        # DDS can drop the first reply to a client that the server has only just met.
        for _ in range(10):
            answer = client.call_async(
                Trigger.Request() if on is None else SetBool.Request(data=on)
            )
            self._executor.spin_until_future_complete(answer, 5)
            if answer.done():
                return answer.result()
        raise AssertionError(f"{name} never answered; output:\n{self.output}")

    def start(self):
        self.until(lambda: self.call("start").success or self.pause(0.3))
        self.until(lambda: self.state == "running")

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        return process.wait(PATIENCE)

    def close(self):
        for process in reversed(self._processes):
            process.terminate()
            process.wait(PATIENCE)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()
