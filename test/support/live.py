"""Real processes on a ROS domain of their own, and a node to watch them with."""

import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from sim2real_inverse.ros.network.context import remove_half_made_ports
from support.json_keys import with_released_keys
from support.processes import alive, descendants, hurry
from support.robots import ARM, COMMAND, ROOT, arm_file, cli

PATIENCE = float(os.environ.get("SIM2REAL_TEST_PATIENCE", 180))


class Lab:
    def __init__(self, domain, folder):
        self.folder = folder
        os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
        self.environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
        remove_half_made_ports()
        self._context = rclpy.Context()
        rclpy.init(
            context=self._context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("observer", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes, self._clients, self._frozen = [], {}, []
        self._log = folder / "output.txt"
        self._log.touch()
        self.states = self.watch(String, "/sim2real/state", latched=True)
        self._reasons = self.watch(String, "/sim2real/fault_reason", latched=True)
        self._diagnostics = self.watch(DiagnosticArray, "/diagnostics")

    @property
    def output(self):
        return self._log.read_text()

    @property
    def state(self):
        return self.states[-1].data if self.states else None

    @property
    def reason(self):
        return self._reasons[-1].data if self._reasons else ""

    @property
    def reporters(self):
        return {status.name for array in self._diagnostics for status in array.status}

    def status(self, node):
        """The node's latest diagnostics."""
        statuses = (status for array in reversed(self._diagnostics) for status in array.status)
        status = next((s for s in statuses if s.name == f"sim2real: {node}"), None)
        figures = {} if status is None else {pair.key: pair.value for pair in status.values}
        return figures | {"message": "" if status is None else status.message}

    def pid(self, suite, node):
        def running():
            return [pid for pid, words in descendants(suite.pid).items() if node in words]

        (pid,) = self.until(running)
        return pid

    def hurry_trainer(self, suite):
        hurry(self.pid(suite, "trainer"))

    def signal(self, suite, node, number):
        pid = self.pid(suite, node)
        os.kill(pid, number)
        if number == signal.SIGSTOP:
            self._frozen.append(pid)

    def refuses_start(self, reason):
        """An input that has not been found yet is a reason too, so this waits for the right one."""

        def gives_reason():
            answer = self.call("start")
            assert not answer.success
            return reason in answer.message or self.pause(0.2)

        self.until(gives_reason)

    def spawn(self, *command, stdin=None):
        with self._log.open("a") as log:
            process = subprocess.Popen(
                list(map(str, command)),
                env=self.environment,
                cwd=ROOT,
                stdin=stdin,
                stdout=log,
                stderr=log,
            )
        self._processes.append(process)
        return process

    def run(self, robot, *options):
        return self.spawn(*COMMAND, "run", robot, "--run-dir", self.folder / "run", *options)

    def doctor(self, robot, *options):
        """The findings as text, by their check."""
        result = cli("doctor", robot, "--json", *options, env=self.environment)
        findings = with_released_keys(["doctor"], json.loads(result.stdout))["findings"]
        assert result.returncode == any(finding["level"] == "error" for finding in findings)
        assert all(finding["mend"] for finding in findings if finding["level"] != "ok")
        found = {}
        for finding in findings:
            line = "{level}: {message}; {mend}\n".format(**finding)
            found[finding["check"]] = found.get(finding["check"], "") + line
        return found

    def watch(self, message_type, topic, latched=False):
        received = []
        qos = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
        if latched:
            qos = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.node.create_subscription(message_type, topic, received.append, qos)
        return received

    def until(self, condition, missing=str):
        """Returns what met the condition, since a second look could find something else."""
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert time.monotonic() < deadline, (
                f"gave up waiting {missing()}; output:\n{self.output}"
            )
            self._executor.spin_once(0.02)
        return found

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
        service = name if name.startswith("/") else f"/sim2real/{name}"
        return self.ask(service, Trigger) if on is None else self.ask(service, SetBool, data=on)

    def ask(self, service, kind, **request):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
        client = self._clients[service]
        self.until(client.service_is_ready)
        # DDS can drop the first reply to a client that the server has only just met.
        for _ in range(10):
            answer = client.call_async(kind.Request(**request))
            self._executor.spin_until_future_complete(answer, 5)
            if answer.done():
                return answer.result()
        raise AssertionError(f"{service} never answered; output:\n{self.output}")

    def start(self):
        # Only the newest state is latched, so an observer that came late would miss the first.
        self.until(lambda: self.state)
        self.until(lambda: self.call("start").success or self.pause(0.3))
        self.until(lambda: self.state == "running")

    def interrupt(self, process):
        process.send_signal(signal.SIGINT)
        return process.wait(PATIENCE)

    def close(self):
        for pid in filter(alive, self._frozen):
            os.kill(pid, signal.SIGCONT)
        for process in reversed(self._processes):
            process.terminate()
            process.wait(PATIENCE)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()


class Driver:
    """The outside robot, as a test sees it."""

    EFFORT, RATE_OF_CHANGE = [120, 120, 90, 25, 25, 25], 2000

    def __init__(self, lab, arm):
        self._lab, self._arm = lab, arm
        pairs = [f"{name}={home}" for name, home in zip(arm.joints, arm.home, strict=True)]
        script = ROOT / "test/support/outside_robot.py"
        self.process = lab.spawn(sys.executable, script, ARM.with_suffix(".xml"), *pairs)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._quirks = lab.node.create_publisher(String, "/driver/quirk", latched)

    def robot_file(self, **changes):
        limits = {"effort": self.EFFORT, "rate_of_change": self.RATE_OF_CHANGE}
        safety = {"stop_service": "/driver/stop", "timeout": 2} | changes.pop("safety", {})
        return arm_file(self._lab.folder, limits=limits, safety=safety, **changes)

    def run_suite(self, *options, **changes):
        return self._lab.run(self.robot_file(**changes), *options)

    @property
    def report(self):
        return json.loads(self._lab.call("/driver/report").message)

    def misbehave(self, quirk):
        self._quirks.publish(String(data=quirk))
        self.until(lambda report: report["quirk"] == quirk)

    def until(self, condition):
        self._lab.until(lambda: condition(self.report) or self._lab.pause(0.05))

    def send_goal(self, offset, seconds, topic="/joint_trajectory"):
        target = self._arm.home + offset
        point = JointTrajectoryPoint(
            positions=target[::-1].tolist(),
            velocities=[0.0] * 6,
            time_from_start=Duration(seconds=seconds).to_msg(),
        )
        goal = JointTrajectory(joint_names=self._arm.joints[::-1], points=[point])
        self._lab.send(topic, goal)
        return target

    def reach(self, offset=(0.3, -0.2, 0.2, 0.1, -0.3, 0.4)):
        target = self.send_goal(offset, 1)
        self.until(lambda report: np.allclose(report["position"], target, atol=0.01))

    def get_moving(self):
        self.send_goal([2.5, -0.5, -1.0, 1.0, 1.0, 2.0], 12)
        self.until(lambda report: report["speed"] > 0.05)

    def gets_commands(self, count=100):
        goal = self.report["commands"] + count
        self.until(lambda report: report["commands"] >= goal)

    def gets_no_commands(self):
        """Waits for a quiet second, which never comes while anything is commanding."""

        def is_quiet(report):
            self._lab.pause(1.0)
            return self.report["commands"] == report["commands"]

        self.until(is_quiet)

    def comes_to_rest(self):
        """Under commands alone: each one releases its brakes."""
        self.gets_commands(500)
        self.until(lambda report: report["speed"] < 0.01 and not report["braked"])

    def check_commands(self):
        report = self.report
        assert report["commands"] and report["all_finite"]
        assert (np.array(report["largest"]) <= self.EFFORT).all()
        assert report["fastest"] < 3.0
        assert "Traceback" not in self._lab.output


class StandIn(Driver):
    """One of the kinds of driver in drivers.py, under the demo's arm."""

    def __init__(self, lab, arm, **settings):
        self._lab, self._arm = lab, arm
        usual = {"model": str(ARM.with_suffix(".xml")), "names": arm.joints, "home": [*arm.home]}
        script = ROOT / "test/support/drivers.py"
        self.process = lab.spawn(sys.executable, script, json.dumps(usual | settings))
        self.until(lambda report: True)
