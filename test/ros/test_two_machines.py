import shutil
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.robots import ROOT

pytestmark = pytest.mark.slow


def test_another_machine_reaches_a_run_only_if_its_robot_file_says_so(tmp_path):
    on_two_machines("closed", tmp_path)


def test_models_cross_the_network_and_control_outlasts_a_cut(tmp_path):
    on_two_machines("roles", tmp_path)


def on_two_machines(check, folder):
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs ip, unshare and nsenter")
    trial = "mount -t tmpfs shm /dev/shm && ip link add type veth"
    if subprocess.run(["unshare", "--net", "--mount", "sh", "-c", trial]).returncode:
        pytest.skip("needs the right to make namespaces")
    command = [
        "unshare",
        "--net",
        "--mount",
        sys.executable,
        "-m",
        "support.two_machines",
        check,
        folder,
    ]
    result = subprocess.run(command, cwd=ROOT / "test", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
