"""A robot and a workstation, each with a network and shared memory of its own, and one cable."""

import ctypes
import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_msgs.msg import String

from support.robots import COMMAND, arm_file

CLONE_NEWNET = 0x40000000


def ip(*lines, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


@pytest.fixture
def workstation(monkeypatch):
    """Moves this thread to the robot's network. Gives the words that run a command on the other."""
    libc = ctypes.CDLL(None)
    private = ["unshare", "--net", "--mount", "sh", "-c"]
    if not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("needs ip, unshare and nsenter")
    if subprocess.run([*private, "mount -t tmpfs shm /dev/shm"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    with Path("/proc/thread-self/ns/net").open() as home:
        assert libc.unshare(CLONE_NEWNET) == 0
        holder = subprocess.Popen(
            [*private, "mount -t tmpfs shm /dev/shm && echo && exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        try:
            holder.stdout.readline()
            inside = ("nsenter", "--net", "--mount", f"--wd={Path.cwd()}", "-t", str(holder.pid))
            ip(f"link add cable type veth peer name cable netns {holder.pid}")
            for host, words in ((1, ()), (2, inside)):
                up = ("link set lo up", "link set cable up", "route add default dev cable")
                ip(f"addr add 192.0.2.{host}/24 dev cable", *up, inside=words)
            monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")
            yield inside
        finally:
            holder.communicate()
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


def test_models_cross_the_network_and_control_outlasts_a_cut(workstation, lab):
    robot, desk = arm_file(lab.folder, safety={"timeout": 5}), lab.folder / "desk"
    stand_in = ("--sim", "mujoco", "--gap", "arm/moderate", "--sim-time")
    lab.run(robot, *stand_in, "--role", "robot")
    learning = ("--role", "workstation", "--explore", "--run-dir", desk)
    lab.spawn(*workstation, *COMMAND, "run", robot, *learning)
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    lab.until(lambda: gate and json.loads(gate[-1].data)["accepted"])
    assert any(desk.glob("models/*")) and not any(lab.folder.glob("run/bags/*"))

    def tally(key):
        return json.loads((desk / "commands.json").read_text())[key]

    def sent():
        return int(lab.status("inverse_dynamics")["commands_sent"])

    states = len(lab.states)
    ip("link set cable down", inside=workstation)
    lab.pause(3)
    recorded, before, cut = tally("recorded"), sent(), time.monotonic()
    lab.until(lambda: sent() > before + 2000 and time.monotonic() - cut > 3)
    assert tally("recorded") == recorded
    assert int(lab.status("inverse_dynamics")["model_version"]) > 0

    ip("link set cable up", "route add default dev cable", inside=workstation)
    before = sent()
    lab.until(lambda: tally("sent") > before and tally("recorded") > recorded + 1000)
    assert "fault" not in [message.data for message in lab.states[states:]]
    assert "Traceback" not in lab.output
