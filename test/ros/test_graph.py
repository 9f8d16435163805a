import importlib.util
import os
import runpy

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")


from sim2real_inverse.errors import InputError
from sim2real_inverse.ros.launch.graph import build_graph
from sim2real_inverse.ros.launch.run_settings import RunSettings, demo_settings
from sim2real_inverse.ros.network.confinement import discovers_other_machines, opens_network
from sim2real_inverse.schema.profiles import with_profile
from support.robots import ARM, ROOT, arm_file


def parameters(graph):
    return {process.executable: process.parameters for process in graph.processes}


def built(settings):
    """A graph that is looked at, and not run."""
    graph = build_graph(settings)
    graph.place.claims.close()
    return graph


@pytest.fixture(autouse=True)
def own_domain(lab, monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", lab.environment["ROS_DOMAIN_ID"])


@pytest.mark.parametrize("distro", ["humble", "jazzy"])
def test_no_setting_of_the_users_opens_a_run_to_the_network(tmp_path, monkeypatch, distro):
    monkeypatch.setenv("ROS_DISTRO", distro)
    theirs = ("CYCLONEDDS_URI", "ZENOH_SESSION_CONFIG_URI", "ZENOH_CONFIG_OVERRIDE")
    theirs += ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "FASTRTPS_DEFAULT_PROFILES_FILE")
    for name in theirs:
        monkeypatch.setenv(name, "theirs")
    robot = arm_file(tmp_path, safety={"stop_service": "none"})
    environment = os.environ | built(RunSettings(robot, run_dir=tmp_path / "run")).place.environment
    assert "theirs" not in [environment[name] for name in theirs]
    assert environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] == "LOCALHOST"
    assert (environment["ROS_LOCALHOST_ONLY"] == "1") == (distro == "humble")


def test_a_robot_file_or_a_role_opens_the_network_but_not_for_a_whole_simulation(tmp_path):
    def is_open(name, ros, **settings):
        robot = arm_file(tmp_path, safety={"stop_service": "none"}, ros=ros)
        graph = built(RunSettings(robot, run_dir=tmp_path / name, **settings))
        assert {opens_network(p.arguments) for p in graph.processes} == {
            not graph.place.environment
        }
        return not graph.place.environment

    assert is_open("file", {"network": True}) and is_open("role", {}, role="robot")
    assert not is_open("simulation", {"network": True}, sim="mujoco")
    assert with_profile({"driver": "unitree_go2"})["ros"]["network"]
    given = tmp_path / "parameters.yaml"
    given.write_text(f"/**: {{ros__parameters: {{robot: {tmp_path}/file/robot.yaml}}}}")
    assert opens_network(["--ros-args", "--params-file", str(given)])


def test_a_demo_makes_way_for_any_suite_and_a_second_run_is_refused_with_nothing_written(tmp_path):
    first, second = (build_graph(demo_settings("arm", tmp_path / name)) for name in "ab")
    with first.place.claims, second.place.claims:
        assert first.place.namespace == "/sim2real"
        assert second.place.namespace == "/sim2real_demo_2/sim2real"
        assert "/sim2real_demo/forward_effort" in first.folder.robot_file.read_text()
        assert "/sim2real_demo_2/forward_effort" in second.folder.robot_file.read_text()
        with pytest.raises(InputError, match="another suite is running in /sim2real;"):
            build_graph(RunSettings(ARM, "mujoco", run_dir=tmp_path / "c"))
        before = first.folder.robot_file.read_bytes()
        with pytest.raises(InputError, match="another run is already using"):
            build_graph(RunSettings(ARM, "mujoco", run_dir=tmp_path / "a", namespace="own"))
    assert not (tmp_path / "c").exists() and first.folder.robot_file.read_bytes() == before


def test_a_folder_is_not_resumed_under_another_gap(tmp_path):
    for gap in ("arm/severe", "arm/moderate"):
        built(RunSettings(ARM, "mujoco", gap, run_dir=tmp_path / "run"))
    (tmp_path / "run/bags/segment_000001").mkdir()
    with pytest.raises(InputError, match="its gap was sha256:.*, and is now sha256:"):
        built(RunSettings(ARM, "mujoco", "arm/severe", run_dir=tmp_path / "run"))


def test_only_a_simulated_robot_explores_unasked(tmp_path):
    robot = arm_file(tmp_path, safety={"stop_service": "none"})
    real = parameters(built(RunSettings(robot, run_dir=tmp_path / "real")))
    assert set(real) == {"inverse_dynamics", "guard", "sim_policy", "explorer", "trainer"}
    assert real["trainer"]["learn"] and not real["explorer"]["explore"]
    simulated = built(RunSettings(robot, "mujoco", run_dir=tmp_path / "simulated"))
    assert parameters(simulated)["explorer"]["explore"]


def test_a_real_robot_in_effort_mode_needs_a_stop_service_or_a_waiver(tmp_path):
    with pytest.raises(InputError, match="safety.stop_service"):
        built(RunSettings(ARM, run_dir=tmp_path / "run"))
    assert not (tmp_path / "run").exists()


def test_roles_split_control_from_learning(tmp_path):
    robot = arm_file(tmp_path, safety={"stop_service": "none"})
    on_robot = parameters(built(RunSettings(robot, role="robot", run_dir=tmp_path / "a")))
    elsewhere = parameters(built(RunSettings(ARM, role="workstation", run_dir=tmp_path / "b")))
    assert set(on_robot) == {"inverse_dynamics", "guard", "sim_policy"}
    assert set(elsewhere) == {"explorer", "trainer"}
    with pytest.raises(InputError, match="belong to the role workstation"):
        built(RunSettings(robot, role="robot", explore=True))
    with pytest.raises(InputError, match="--sim, .* belong to the role robot"):
        built(RunSettings(robot, "mujoco", role="workstation"))
    with pytest.raises(InputError, match="valid choices: all, robot, workstation"):
        built(RunSettings(robot, role="desk"))


@pytest.mark.skipif(not importlib.util.find_spec("launch_ros"), reason="needs ROS 2's launch_ros")
@pytest.mark.parametrize("name", ["demo", "robot", "mujoco", "gazebo", "replay"])
def test_each_launch_file_declares_its_arguments(name):
    module = runpy.run_path(str(ROOT / f"launch/{name}.launch.py"))
    arguments = module["generate_launch_description"]().get_launch_arguments()
    assert {"robot", "run_dir"} <= {argument.name for argument in arguments}


@pytest.mark.parametrize(
    ("settings", "looks"),
    [
        ({}, False),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "", "ROS_LOCALHOST_ONLY": ""}, True),
        ({"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET"}, True),
        ({"ROS_STATIC_PEERS": "robot"}, True),
        ({"CYCLONEDDS_URI": "lab.xml"}, True),
        ({"RMW_IMPLEMENTATION": "rmw_zenoh_cpp"}, True),
    ],
)
def test_a_rival_is_looked_for_unless_the_shell_keeps_to_this_machine(monkeypatch, settings, looks):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert discovers_other_machines() == looks
