"""Every simulated run, on the domain of a real driver and its suite, and in either order."""

import importlib.util
import json
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.node import NodeNameNonExistentError
from std_msgs.msg import Float64MultiArray, String

from support.live import Driver
from support.processes import descendants
from support.robots import COMMAND, ROOT, arm_file, write_bag

COMMANDS = "/forward_effort_controller/commands"
# With no `ros2 launch`, the graph that it would be given is run as the command line runs one.
LAUNCH = """import json, sys
from sim2real_inverse.ros.launch.launch_files import LAUNCH_FILES
from sim2real_inverse.ros.launch.processes import run_graph
given = json.loads(sys.argv[2])
graph = LAUNCH_FILES[sys.argv[1]].graph(given["robot"], given)
print(graph.describe(), flush=True)
run_graph(graph)
"""
SIMULATED = {
    "demo": "demo",
    "run": "run ROBOT --sim mujoco --sim-time --namespace rehearsal",
    "replay": "replay ROBOT BAG --speed 0.1",
    "replay with no bag": "replay ROBOT",
    "bench loop": "bench loop --rounds 0 --trials 99 --out",
    "demo.launch.py": "robot:=arm",
    "mujoco.launch.py": "robot:=ROBOT namespace:=rehearsal",
    "gazebo.launch.py": "robot:=ROBOT namespace:=rehearsal",
    "replay.launch.py": "robot:=ROBOT bag:=BAG speed:=0.1",
}


def begin(lab, name, robot, bag):
    """Returns the process, once its robot is being driven or its replay is under way."""
    words = [
        w.replace("ROBOT", str(robot)).replace("BAG", str(bag)) for w in SIMULATED[name].split()
    ]
    folder = lab.folder / name.replace(" ", "_")
    if not name.endswith(".launch.py"):
        command = [*COMMAND, *words, *["--run-dir"] * (name != "bench loop"), folder]
    elif importlib.util.find_spec("ros2launch"):
        command = ["ros2", "launch", ROOT / "launch" / name, *words, f"run_dir:={folder}"]
    else:
        given = dict(word.split(":=") for word in [*words, f"run_dir:={folder}"])
        command = [sys.executable, "-c", LAUNCH, name.split(".")[0], json.dumps(given)]
    process, states = lab.spawn(*command), {}

    def is_at_work():
        assert process.poll() is None, lab.output
        for topic, _ in lab.node.get_topic_names_and_types():
            if topic.endswith("/state") and topic not in states:
                states[topic] = lab.watch(String, topic, latched=True)
        return any(seen and seen[-1].data in ("running", "shadow") for seen in states.values())

    lab.until(is_at_work)
    return process


def namespaces_on_the_driver(node):
    """Of the nodes on its topics and services. None while a node is coming or going."""
    found = node.get_publishers_info_by_topic("/joint_trajectory")
    for topic in ("/joint_states", COMMANDS, "/clock"):
        found += node.get_publishers_info_by_topic(topic)
        found += node.get_subscriptions_info_by_topic(topic)
    namespaces = {endpoint.node_namespace for endpoint in found}
    try:
        for name, within in node.get_node_names_and_namespaces():
            if "/driver/stop" in dict(node.get_client_names_and_types_by_node(name, within)):
                namespaces.add(within)
    except NodeNameNonExistentError:
        return None
    # An endpoint is announced before its node is, and outlasts one that has just ended.
    return None if "_NODE_NAMESPACE_UNKNOWN_" in namespaces else namespaces


class RealRobot:
    """A driver, and later its suite, which has not been started."""

    def __init__(self, lab, arm, recordings):
        (own := lab.folder / "files").mkdir()
        self._lab, self._arm = lab, arm
        self.file = arm_file(own, safety={"stop_service": "/driver/stop", "timeout": 5})
        self.bag = write_bag(own / "bag", arm, recordings)
        self.command = [*COMMAND, "run", self.file, "--role", "robot"]
        self.command += ["--run-dir", lab.folder / "real"]

    def bring_up(self, namespace=None):
        lab, self._within = self._lab, f"/{namespace}/sim2real" if namespace else "/sim2real"
        self._driver = Driver(lab, self._arm)
        self._states = lab.watch(String, f"{self._within}/state", latched=True)
        lab.spawn(*self.command, *["--namespace", namespace] * bool(namespace))
        lab.until(lambda: self._states and self._driver.report)

    def check_untouched_by(self, simulated):
        self._lab.pause(1.5)
        namespaces = self._lab.until(lambda: namespaces_on_the_driver(self._lab.node))
        assert namespaces == {"/", self._within}
        assert simulated.poll() is None and descendants(simulated.pid)
        self._lab.interrupt(simulated)
        assert (self._driver.report["commands"], self._driver.report["stops"]) == (0, 0)
        assert [message.data for message in self._states] == ["idle"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        ["replay with no bag", "bench loop"],
        ["demo.launch.py", "mujoco.launch.py", "replay.launch.py"],
        ["gazebo.launch.py"],
    ],
    ids=["verbs", "launch files", "gazebo"],
)
def test_no_simulated_run_touches_a_robot_that_is_up(request, lab, arm, severe_recordings, names):
    """The launch files build the other verbs' own graphs, so they stand for those here."""
    if "gazebo.launch.py" in names:
        request.getfixturevalue("gazebo")
    real = RealRobot(lab, arm, severe_recordings)
    real.bring_up()
    for name in names:
        real.check_untouched_by(begin(lab, name, real.file, real.bag))


@pytest.mark.slow
@pytest.mark.parametrize("name", list(SIMULATED)[:5])
def test_nor_one_that_comes_up_beside_it(lab, arm, severe_recordings, name):
    """And here the verbs stand for the launch files."""
    real = RealRobot(lab, arm, severe_recordings)
    simulated = begin(lab, name, real.file, real.bag)
    # Alone, these took the usual namespace.
    is_taken = name.startswith("demo") or name == "replay with no bag"
    if is_taken:
        assert lab.spawn(*real.command).wait(120) == 2
        assert "another suite is running in /sim2real;" in lab.output
    real.bring_up("real" if is_taken else None)
    real.check_untouched_by(simulated)


@pytest.mark.slow
def test_a_simulation_in_the_real_suites_namespace_is_refused_as_a_run_and_as_a_node(lab, driver):
    robot = driver.robot_file()
    driver.run_suite("--role", "robot")
    lab.start()
    second = lab.spawn(*COMMAND, "run", robot, "--sim", "mujoco", "--run-dir", lab.folder / "b")
    assert second.wait(120) == 2 and "another suite is running in /sim2real;" in lab.output
    assert not (lab.folder / "b").exists()

    def node(name, *more):
        words = ("--ros-args", "-p", f"robot:={robot}", "-p", f"run_dir:={lab.folder}/b", *more)
        return lab.spawn(sys.executable, "-m", "sim2real_inverse.ros", name, *words)

    assert node("inverse_dynamics", "-p", "simulated:=true").wait(120) == 2
    node("mujoco_bridge"), node("task_runner")
    lab.more(lab.watch(Float64MultiArray, "/sim2real/bridge/truth"), 150)
    assert lab.node.count_publishers("/joint_states") == 2, "only the driver's own two"
    assert not lab.node.count_publishers("/joint_trajectory")
    assert [message.data for message in lab.states] == ["idle", "ramp", "running"]


def test_a_workstation_with_other_gains_records_nothing_and_says_why(lab):
    def file(name, kp):
        (lab.folder / name).mkdir()
        return arm_file(lab.folder / name, actuation={"mode": "position", "kp": kp, "kd": 20})

    lab.run(file("robot", 500), "--sim", "mujoco", "--sim-time", "--role", "robot")
    desk = ("--role", "workstation", "--run-dir", lab.folder / "desk")
    assert lab.spawn(*COMMAND, "run", file("workstation", 900), *desk).wait(120) == 2
    assert "this robot file is not the robot's" in lab.output
    assert not any(lab.folder.glob("desk/bags/*"))
