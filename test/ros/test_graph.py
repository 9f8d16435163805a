import importlib.util
import runpy

import pytest

from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.graph import build_graph
from sim2real_inverse.ros.run_settings import RunSettings, demo_settings
from support.robots import ARM, ROOT, arm_file


def parameters(graph):
    return {process.executable: process.parameters for process in graph.processes}


def test_the_demo_keeps_away_from_real_robots(tmp_path, monkeypatch):
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    graph = build_graph(demo_settings("arm", tmp_path))
    assert graph.environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert int(graph.environment["ROS_DOMAIN_ID"]) > 0
    assert "/sim2real_demo/forward_effort" in graph.folder.robot_file.read_text()
    monkeypatch.setenv("ROS_DOMAIN_ID", "7")
    assert "ROS_DOMAIN_ID" not in build_graph(demo_settings("arm", tmp_path)).environment


def test_only_a_simulated_robot_explores_unasked(tmp_path):
    robot = arm_file(tmp_path, safety={"stop_service": "none"})
    real = parameters(build_graph(RunSettings(robot, run_dir=tmp_path / "real")))
    assert set(real) == {"inverse_dynamics", "guard", "sim_policy", "explorer", "trainer"}
    assert real["trainer"]["learn"] and not real["explorer"]["explore"]
    simulated = build_graph(RunSettings(robot, "mujoco", run_dir=tmp_path / "simulated"))
    assert parameters(simulated)["explorer"]["explore"]


def test_a_real_robot_in_effort_mode_needs_a_stop_service_or_a_waiver(tmp_path):
    with pytest.raises(InputError, match="safety.stop_service"):
        build_graph(RunSettings(ARM, run_dir=tmp_path / "run"))
    assert not (tmp_path / "run").exists()


def test_roles_split_control_from_learning(tmp_path):
    robot = arm_file(tmp_path, safety={"stop_service": "none"})
    on_robot = parameters(build_graph(RunSettings(robot, role="robot", run_dir=tmp_path / "a")))
    elsewhere = parameters(
        build_graph(RunSettings(ARM, role="workstation", run_dir=tmp_path / "b"))
    )
    assert set(on_robot) == {"inverse_dynamics", "guard", "sim_policy"}
    assert set(elsewhere) == {"explorer", "trainer"}
    with pytest.raises(InputError, match="belong to the role workstation"):
        build_graph(RunSettings(robot, role="robot", explore=True))
    with pytest.raises(InputError, match="valid choices: all, robot, workstation"):
        build_graph(RunSettings(robot, role="desk"))


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="needs ROS 2's launch_ros")
@pytest.mark.parametrize("name", ["demo", "robot", "mujoco", "gazebo", "replay"])
def test_each_launch_file_declares_its_arguments(name):
    module = runpy.run_path(str(ROOT / f"launch/{name}.launch.py"))
    arguments = module["generate_launch_description"]().get_launch_arguments()
    assert {"robot", "run_dir"} <= {argument.name for argument in arguments}
