import shutil
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from support.robots import ROOT


def test_models_cross_the_network_and_control_outlasts_a_cut(tmp_path):
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs ip, unshare and nsenter")
    trial = "mount -t tmpfs shm /dev/shm && ip link add type veth"
    if subprocess.run(["unshare", "--net", "--mount", "sh", "-c", trial]).returncode:
        pytest.skip("needs the right to make namespaces")
    command = ["unshare", "--net", sys.executable, "-m", "support.two_machines", tmp_path]
    result = subprocess.run(command, cwd=ROOT / "test", capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
