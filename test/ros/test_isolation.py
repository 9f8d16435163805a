"""Every simulated run, on the domain of a real driver and its suite, and in either order."""

import importlib.util
import json
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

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
    folder = lab.folder / "simulated"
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


def endpoints(lab):
    """Every node that has to do with the driver's topics or services."""
    node, found = lab.node, set()
    for topic in ("/joint_states", COMMANDS, "/clock"):
        infos = node.get_publishers_info_by_topic(topic) + node.get_subscriptions_info_by_topic(
            topic
        )
        found |= {(info.node_namespace, info.node_name) for info in infos}
    found |= {
        (i.node_namespace, i.node_name)
        for i in node.get_publishers_info_by_topic("/joint_trajectory")
    }
    for name, within in node.get_node_names_and_namespaces():
        if "/driver/stop" in dict(node.get_client_names_and_types_by_node(name, within)):
            found.add((within, name))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("first", ["real", "simulated"])
@pytest.mark.parametrize("name", SIMULATED)
def test_the_driver_gets_no_command_and_its_suite_stays_idle(
    request, lab, arm, severe_recordings, name, first
):
    if name == "gazebo.launch.py":
        request.getfixturevalue("gazebo")
    (own := lab.folder / "files").mkdir()
    robot = arm_file(own, safety={"stop_service": "/driver/stop", "timeout": 5})
    bag = write_bag(own / "bag", arm, severe_recordings)
    real = ["run", robot, "--no-learn", "--run-dir", lab.folder / "real"]
    within = "/sim2real"
    if first == "simulated":
        simulated = begin(lab, name, robot, bag)
        if name.startswith("demo") or name == "replay with no bag":
            # Alone, it took the usual namespace.
            assert lab.spawn(*COMMAND, *real).wait(120) == 2
            assert "another suite is running in /sim2real;" in lab.output
            real, within = [*real, "--namespace", "real"], "/real/sim2real"
    driver, states = Driver(lab, arm), lab.watch(String, f"{within}/state", latched=True)
    lab.spawn(*COMMAND, *real)
    lab.until(lambda: states and driver.report)
    if first == "real":
        simulated = begin(lab, name, robot, bag)
    lab.pause(2.0)
    assert simulated.poll() is None and descendants(simulated.pid)
    assert {namespace for namespace, _ in endpoints(lab)} == {"/", within}
    lab.interrupt(simulated)
    assert (driver.report["commands"], driver.report["stops"]) == (0, 0)
    assert [message.data for message in states] == ["idle"]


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
