import os

from sim2real_inverse.process import use_one_thread

use_one_thread()
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# What renders finds EGL itself, and looking for OpenGL costs each of a thousand processes 0.1 s.
os.environ["MUJOCO_GL"] = "disable"

from sim2real_inverse.ros.network.confinement import local_environment  # noqa: E402

for _name, _value in local_environment().items():
    os.environ.pop(_name, None)
    # The suite's own Fast DDS profile would make a test's nodes unlike a user's.
    if _value and not _name.startswith("FAST"):
        os.environ[_name] = _value

import fcntl  # noqa: E402
import functools  # noqa: E402
import itertools  # noqa: E402
from pathlib import Path  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from sim2real_inverse.errors import InputError  # noqa: E402
from sim2real_inverse.robot.model import load_robot  # noqa: E402
from sim2real_inverse.run_folder.store import ModelStore  # noqa: E402
from sim2real_inverse.simulation.gazebo.install import gazebo_python  # noqa: E402
from support.benches import learn  # noqa: E402
from support.robots import (  # noqa: E402
    ARM,
    QUADRUPED,
    arm_file,
    cli_json,
    limited_arm,
    record,
    write_walker,
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_THOROUGH = Path(__file__).with_name("thorough.txt").read_text().splitlines()

# Each of two workers has its own half. The first depends on the process, so that two runs on one
# machine rarely meet.
_HALF = 50 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 2)
_domains = (1 + _HALF + number % 50 for number in itertools.count(37 * os.getpid()))


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("test/") in _THOROUGH:
        item.add_marker("thorough")


@pytest.fixture
def lab(tmp_path):
    pytest.importorskip("rclpy", reason="needs ROS 2")
    from support.live import Lab

    lab = Lab(next(_domains), tmp_path)
    yield lab
    lab.close()


@pytest.fixture(scope="session")
def arm():
    return load_robot(ARM)


@pytest.fixture(scope="session")
def quadruped():
    return load_robot(QUADRUPED)


@pytest.fixture(scope="session")
def arm_prior(tmp_path_factory):
    """The folder of a small prior, which the workers share."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "prior"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "prior.safetensors").exists():
            cli_json("pretrain", ARM, "--out", folder, "--robots", 120, "--checks", 5, "--jobs", 1)
    return folder


@pytest.fixture(scope="session", params=["effort", "position"])
def limited(request, tmp_path_factory):
    return limited_arm(tmp_path_factory.mktemp("limited"), request.param)


@pytest.fixture(scope="session")
def walker_file(tmp_path_factory):
    return write_walker(tmp_path_factory.mktemp("walker"))


@pytest.fixture(scope="session")
def walker(walker_file):
    return load_robot(walker_file)


@pytest.fixture(scope="session")
def severe_recordings(arm):
    """15 s of the arm exploring under the severe gap."""
    return record(arm, "arm/severe", 15)


@pytest.fixture(scope="session")
def learned_arms(tmp_path_factory):
    """For a mode: the arm's file, and the model that it has learned under the moderate gap."""

    @functools.cache
    def learned(mode):
        folder, servo = (
            tmp_path_factory.mktemp(mode),
            {"kp": [800] * 3 + [100] * 3, "kd": [20] * 3 + [3] * 3},
        )
        file = arm_file(folder, actuation={"mode": mode} | (servo if mode == "position" else {}))
        learn(file, "arm/moderate", folder / "run", 10)
        store = ModelStore(folder / "run/models", load_robot(file))
        return file, store.path(store.accepted[-1])

    return learned


@pytest.fixture(scope="session")
def outside_data():
    folder = os.environ.get("SIM2REAL_TEST_DATA")
    if not folder:
        pytest.skip("SIM2REAL_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def examples(outside_data):
    folder = outside_data.parent / "examples"
    if not folder.is_dir():
        pytest.skip("there is no examples folder beside SIM2REAL_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def imported(outside_data, tmp_path_factory):
    """What `import` says of one of the outside policies. `robot` names the file that it wrote."""
    folder, robots = tmp_path_factory.mktemp("imported"), outside_data / "robots"
    sources = {
        "go2": ["himloco/config.yaml", "scene.xml"],
        "g1": ["g1.yaml", "scene.xml"],
        "go2w": ["robot_lab/config.yaml", "scene.xml"],
        "g1_29dof": ["velocity/params/deploy.yaml", "scene.xml"],
        "g1_29dof/whole_body_tracking": ["dance_102/config.yaml", "../scene.xml"],
        "go1": ["policy.onnx", "scene.xml"],
        "ur10": ["env.yaml", "ur10_robot.urdf", "--policy", robots / "ur10/policy.pt"],
    }

    @functools.cache
    def run(name):
        file, model, *options = sources[name]
        paths = ["--model", robots / name / model, "--out", folder / f"{Path(name).name}.yaml"]
        return cli_json("import", robots / name / file, *paths, *options)

    return run


@pytest.fixture(scope="session")
def gazebo():
    try:
        gazebo_python()
    except InputError as error:
        pytest.skip(str(error))
