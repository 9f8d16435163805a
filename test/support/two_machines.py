"""A robot and a workstation, each with a network and shared memory of its own, and one cable.

Run it under `unshare --net --mount`, with a check's name and a scratch folder. It is a process of
its own because DDS looks up a process's network interfaces only once.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from std_msgs.msg import String

from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.simulation.stand_in.gap import load_gap
from support.live import Driver, Lab
from support.robots import ARM, COMMAND, arm_file

UP = ("link set cable up", "route add default dev cable")
LIST_NODES = """import rclpy, time
rclpy.init()
node = rclpy.create_node("stranger")
time.sleep(5)
print(node.get_node_names_and_namespaces())
"""


def ip(*lines, inside=()):
    subprocess.run([*inside, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


def connect(holder):
    """Returns the words that run a command on the workstation."""
    holder.stdout.readline()
    inside = ("nsenter", "--net", "--mount", f"--wd={Path.cwd()}", "-t", str(holder.pid))
    ip(f"link add cable type veth peer name cable netns {holder.pid}")
    for host, words in ((1, ()), (2, inside)):
        ip(f"addr add 192.0.2.{host}/24 dev cable", "link set lo up", *UP, inside=words)
    while "state UP" not in subprocess.check_output(["ip", "link", "show", "cable"], text=True):
        time.sleep(0.05)
    return inside


def check_closed(lab, other):
    """The other machine tries multicast, and names this one as a peer, which also names it."""
    lab.environment["ROS_STATIC_PEERS"] = "192.0.2.2"
    there = (*other, "env", "ROS_STATIC_PEERS=192.0.2.1")

    def seen_from_there():
        command = [*there, sys.executable, "-c", LIST_NODES]
        return subprocess.check_output(command, env=lab.environment, text=True)

    def call(*words, where=()):
        command = [*where, *COMMAND, "call", *words]
        return subprocess.run(command, env=lab.environment, capture_output=True, text=True)

    driver = Driver(lab, load_robot(ARM))
    suite = driver.run_suite("--no-learn")
    lab.until(lambda: lab.state == "idle" and lab.status("trainer")["message"])
    seen = seen_from_there()
    assert "outside_robot" in seen and "sim2real" not in seen, seen
    assert "nothing serves" in call("start", "--network", where=there).stderr
    assert lab.state == "idle" and driver.report["commands"] == 0
    lab.until(lambda: call("start").returncode == 0)
    driver.reach()
    assert lab.interrupt(suite) == 0

    ros = {"network": True, "command": {"topic": "/forward_effort_controller/commands"}}
    driver.run_suite("--no-learn", ros=ros)
    lab.until(lambda: "sim2real" in seen_from_there())
    assert "give --network" in call("start", where=there).stderr
    lab.until(lambda: call("start", "--network", where=there).returncode == 0)
    second = [*there, *COMMAND, "run", driver.robot_file(ros=ros), "--run-dir", lab.folder / "b"]
    assert lab.spawn(*second).wait(120) == 2 and "another suite" in lab.output


def check_roles(lab, workstation):
    robot, desk = arm_file(lab.folder, safety={"timeout": 5}), lab.folder / "desk"
    lab.run(robot, "--sim", "mujoco", "--gap", "arm/moderate", "--sim-time", "--role", "robot")
    learning = ("--role", "workstation", "--explore", "--run-dir", desk)
    lab.hurry_trainer(lab.spawn(*workstation, *COMMAND, "run", robot, *learning))
    gate = lab.watch(String, "/sim2real/gate", latched=True)
    lab.until(lambda: gate and json.loads(gate[-1].data)["accepted"])
    assert any(desk.glob("models/*")) and not any(lab.folder.glob("run/bags/*"))

    assert json.loads((desk / "run.json").read_text())["gap"] == load_gap("arm/moderate").digest()
    call = [*workstation, *COMMAND, "call", "shadow", "off"]
    assert subprocess.run(call, env=lab.environment).returncode == 0

    def tally(key):
        return json.loads((desk / "commands.json").read_text())[key]

    def sent():
        return int(lab.status("inverse_dynamics")["commands_sent"])

    states = len(lab.states)
    ip("link set cable down", inside=workstation)
    lab.pause(4)
    recorded, before = tally("recorded"), sent()
    lab.until(lambda: sent() > before + 2000)
    assert tally("recorded") == recorded
    assert int(lab.status("inverse_dynamics")["model_version"]) > 0

    ip(*UP, inside=workstation)
    before = sent()
    lab.until(lambda: tally("sent") > before and tally("recorded") > recorded + 1000)
    assert "fault" not in [message.data for message in lab.states[states:]], lab.output
    assert "Traceback" not in lab.output


if __name__ == "__main__":
    assert not subprocess.check_output(["ip", "addr", "show", "up"]), "the network is not private"
    mounts = (Path(f"/proc/{pid}/ns/mnt").readlink() for pid in ("self", os.getppid()))
    assert len(set(mounts)) == 2, "the mounts are not private"
    subprocess.run(["mount", "-t", "tmpfs", "shm", "/dev/shm"], check=True)
    hold = ["unshare", "--net", "--mount", "sh", "-c", "mount -t tmpfs shm /dev/shm && echo && cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        workstation = connect(holder)
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
        lab = Lab(1, Path(sys.argv[2]))
        try:
            {"closed": check_closed, "roles": check_roles}[sys.argv[1]](lab, workstation)
        finally:
            lab.close()
