"""What every node shares: parameters, QoS, services and the life of the process."""

import gc
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool, Trigger

from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.run_folder import RunFolder
from sim2real_inverse.process import StopSignal
from sim2real_inverse.robot.model import Robot, load_robot

try:
    from rclpy.experimental import EventsExecutor as Executor
except ImportError:  # Humble has only the slower one.
    Executor = SingleThreadedExecutor

NAMESPACE = "/sim2real"

Value = TypeVar("Value", str, bool, int, float)


def best_effort(depth: int) -> QoSProfile:
    """As a subscriber, this matches any publisher."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched(depth: int = 1) -> QoSProfile:
    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def status_name(node: str) -> str:
    return f"sim2real: {node}"


def _shown(value: object) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value)


class Inbox:
    """A subscription that is emptied on demand. Waking an executor 500 times a second costs
    several times more than the messages themselves."""

    def __init__(self, subscription: Any) -> None:
        self._subscription = subscription

    def take(self) -> Iterator[tuple[bytes, float]]:
        """Each waiting message, with the wall time at which it arrived."""
        handle, message_type = self._subscription.handle, self._subscription.msg_type
        with handle:
            while (taken := handle.take_message(message_type, True)) is not None:
                raw, info = taken
                yield raw, 1e-9 * info.get("received_timestamp", 0) or time.time()


class SuiteNode(Node):
    executor_type = staticmethod(Executor)
    stop_signal: StopSignal

    def __init__(self, name: str, robot: Robot | None = None) -> None:
        super().__init__(name, namespace=NAMESPACE)
        robot_file = self.setting("robot", "", "The robot file.")
        if not (robot_file or robot):
            raise InputError("name the robot file: --ros-args -p robot:=FILE")
        self.robot = robot or load_robot(Path(robot_file))
        self.finished = self.crashed = False
        self._inboxes: Node | None = None
        self._warned: dict[str, float] = {}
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

    def run_folder(self, purpose: str) -> RunFolder:
        return RunFolder(Path(self.setting("run_dir", "run", purpose)).absolute())

    def inbox(self, message_type: Any, topic: str, qos: QoSProfile | int) -> Inbox:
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

    def listen(
        self,
        message_type: Any,
        topic: str,
        callback: Callable[[Any], None],
        qos: QoSProfile | int,
        raw: bool = True,
    ) -> None:
        """Subscribe. A message that raises `InputError` is dropped with a warning."""

        def guarded(message: Any) -> None:
            try:
                callback(message)
            except InputError as error:
                self.warn(f"ignored a message on {topic}: {error}", key=topic)

        self.create_subscription(message_type, topic, guarded, qos, raw=raw)

    def serve_trigger(self, name: str, action: Callable[[], str]) -> Any:
        return self._serve(Trigger, name, lambda request: action())

    def serve_switch(self, name: str, action: Callable[[bool], None]) -> None:
        def switch(request: Any) -> str:
            action(request.data)
            return f"{name} is {'on' if request.data else 'off'}"

        self._serve(SetBool, name, switch)

    def _serve(self, service_type: Any, name: str, action: Callable[[Any], str]) -> Any:
        def respond(request: Any, response: Any) -> Any:
            try:
                response.message, response.success = action(request), True
            except InputError as error:
                response.message, response.success = str(error), False
            return response

        return self.create_service(service_type, name, respond)

    def warn(self, text: str, key: str | None = None, every: float = 5.0) -> None:
        now = time.monotonic()
        if now - self._warned.get(key or text, -float("inf")) >= every:
            self._warned[key or text] = now
            self.get_logger().warning(text)

    def report(self, message: str, level: str = "OK", **figures: object) -> None:
        """Publish this node's status on `/diagnostics`."""
        status = DiagnosticStatus(
            level=getattr(DiagnosticStatus, level),
            name=status_name(self.get_name()),
            message=message,
            hardware_id=self.robot.config.name,
            values=[KeyValue(key=key, value=_shown(value)) for key, value in figures.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def spin_once(self, timeout: float = 0.1) -> None:
        self._spinner.spin_once(timeout)

    def work_until(self, condition: Callable[[], bool], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not condition() and time.monotonic() < deadline:
            self.work()

    def work(self) -> None:
        """One turn of the main loop."""
        self.spin_once()

    def wind_down(self) -> None:
        """Runs once after the main loop, however that ended, while ROS still works."""

    def close(self) -> None:
        self._spinner.shutdown()
        if self._inboxes is not None:
            self._inboxes.destroy_node()
        self.destroy_node()


def run_node(name: str, node_type: Callable[[str], SuiteNode], stop: StopSignal) -> int:
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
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
    return 0
