"""What every node shares: parameters, QoS, services and the life of the process."""

import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.errors import FAULTED, InputError
from sim2real_inverse.messages.cdr import Cursor
from sim2real_inverse.process import StopSignal
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.ros.network.confinement import opens_network
from sim2real_inverse.ros.network.context import init_ros
from sim2real_inverse.ros.network.namespaces import NAMESPACE, Domain, stand_in_prefix
from sim2real_inverse.ros.node_bus import Inbox, NodeBus, best_effort
from sim2real_inverse.run_folder.folder import RunFolder

try:
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # Humble has only the slower one.
    Executor = SingleThreadedExecutor

STAND_IN = "stand_in/"
"""A simulated suite also offers each service under this, where no real one can be called."""

Value = TypeVar("Value", str, bool, int, float)


def _shown(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


class SuiteNode(Node):
    executor_type = staticmethod(Executor)
    stop_signal: StopSignal

    def __init__(self, name: str, robot: Robot | None = None) -> None:
        super().__init__(name, namespace=NAMESPACE)
        robot_file = self.setting("robot", "", "The robot file.")
        if not (robot_file or robot):
            raise InputError("name the robot file: --ros-args -p robot:=FILE")
        self.robot = robot or load_robot(Path(robot_file))
        network = self.robot.config.ros.network
        self.closing = Domain.of().claim_node(self.get_namespace(), name, network)
        """What is to be let go of at the end."""
        self.simulated = self.setting("simulated", False, "The robot is a stand-in.")
        if self.simulated:
            self.leave_the_drivers_topics()
        self.finished = self.crashed = self.is_in_fault = False
        self._inboxes: Node | None = None
        self.bus = NodeBus(self, self.robot, self.inbox)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self._spinner = self.executor_type()
        self._spinner.add_node(self)

    def setting(self, name: str, default: Value, description: str) -> Value:
        """A parameter that is read once, at start."""
        descriptor = ParameterDescriptor(
            description=description, read_only=True, dynamic_typing=True
        )
        value = self.declare_parameter(name, default, descriptor).value
        if isinstance(default, float) and type(value) is int:
            value = float(value)
        if not isinstance(value, type(default)):
            raise InputError(f"the parameter {name} is a {type(default).__name__}, not {value!r}")
        return value

    def leave_the_drivers_topics(self) -> None:
        """For a node that is, or works with, a stand-in. Call it before `robot` is used."""
        config = self.robot.config
        prefix = config.ros.stand_in or stand_in_prefix(self.get_namespace())
        self.robot = self.robot.with_config(ros=config.ros.under(prefix, with_goals=False))

    def run_folder(self, purpose: str) -> RunFolder:
        """From the parameter `run_dir`, which `purpose` describes."""
        return RunFolder(Path(self.setting("run_dir", "run", purpose)).absolute())

    def inbox(self, message_type: Any, topic: str, qos: QoSProfile | int) -> Inbox:
        """A subscription that never wakes the node."""
        if self._inboxes is None:
            # A hidden node, which no executor serves.
            self._inboxes = Node(
                f"_{self.get_name()}_inboxes",
                namespace=self.get_namespace(),
                use_global_arguments=False,
                start_parameter_services=False,
                enable_rosout=False,
            )
        topic = self.resolve_topic_name(topic)
        return Inbox(
            self._inboxes.create_subscription(message_type, topic, lambda _: None, qos, raw=True)
        )

    def serve_trigger(self, name: str, action: Callable[[], str]) -> list[Any]:
        """The action's text is the answer, and an `InputError` is a refusal."""
        return self._serve(Trigger, name, lambda request: action())

    def serve_switch(self, name: str, action: Callable[[bool], None]) -> None:
        """Likewise, for a `SetBool`."""

        def switch(request: Any) -> str:
            action(request.data)
            return f"{name} is {'on' if request.data else 'off'}"

        self._serve(SetBool, name, switch)

    def _serve(self, service_type: Any, name: str, action: Callable[[Any], str]) -> list[Any]:
        def respond(request: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(request), True
            except InputError as error:
                response.message, response.success = str(error), False
            return response

        names = [name, *[STAND_IN + name] * self.simulated]
        return [self.create_service(service_type, own, respond) for own in names]

    def report(self, message: str, level: str = "OK", **figures: object) -> None:
        """Publish this node's status on `/diagnostics`."""
        status = DiagnosticStatus(
            level=getattr(DiagnosticStatus, level),
            name=f"{self.get_namespace()[1:]}: {self.get_name()}",
            message=message,
            hardware_id=self.robot.config.name,
            values=[KeyValue(key=key, value=_shown(value)) for key, value in figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        array.header.frame_id = self.get_namespace()
        self._diagnostics.publish(array)

    def hear_reports(self, callback: Callable[[str, dict[str, str]], None]) -> None:
        """Each node's name and figures, from this suite alone: all share `/diagnostics`."""

        def on_diagnostics(raw: bytes) -> None:
            header = Cursor(raw)
            header.time()
            if header.text() == self.get_namespace():
                for status in deserialize_message(raw, DiagnosticArray).status:
                    figures = {pair.key: pair.value for pair in status.values}
                    callback(status.name.rpartition(": ")[2], figures)

        self.bus.listen(
            "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics", on_diagnostics, best_effort(10)
        )

    def spin_once(self, timeout: float = 0.1) -> None:
        """Handles what is waiting, or waits that many seconds for something."""
        self._spinner.spin_once(timeout)

    def work_until(self, condition: Callable[[], bool], timeout: float) -> None:
        """Turns the main loop until the condition holds, or for that many seconds."""
        deadline = time.monotonic() + timeout
        while not condition() and time.monotonic() < deadline:
            self.work()

    def work(self) -> None:
        """One turn of the main loop."""
        self.spin_once()

    def wind_down(self) -> None:
        """Runs once after the main loop, however that ended, while ROS still works."""

    def close(self) -> None:
        self.closing.close()
        self._spinner.shutdown()
        if self._inboxes is not None:
            self._inboxes.destroy_node()
        self.destroy_node()


def run_node(name: str, node_type: Callable[[str], SuiteNode], stop: StopSignal) -> int:
    """The life of a node's process. Returns its exit status."""
    init_ros(opens_network(sys.argv))
    try:
        node = node_type(name)
        node.stop_signal = stop
        # Collections then have only the few objects made since to look through.
        gc.freeze()
        try:
            while not stop.received and not node.finished:
                node.work()
        except Exception:
            node.crashed = True
            raise
        finally:
            node.wind_down()
            node.close()
    except InputError as error:
        print(f"{name}: error: {error}", file=sys.stderr)
        return 2
    finally:
        rclpy.shutdown()
    return FAULTED if node.is_in_fault else 0
