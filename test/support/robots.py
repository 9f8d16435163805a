"""Robots, files and recordings for tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.recordings.loading import load_bag
from sim2real_inverse.recordings.writing.writer import BagWriter
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.schema.robot_file import load_config
from sim2real_inverse.simulation import episodes
from sim2real_inverse.simulation.stand_in.gap import Gap, load_gap
from support.json_keys import with_released_keys

ROOT = Path(__file__).resolve().parents[2]
ARM = ROOT / "config/robots/arm.yaml"
LIFT = ROOT / "config/robots/lift.yaml"
QUADRUPED = ROOT / "config/robots/quadruped.yaml"
COMMAND = [sys.executable, "-m", "sim2real_inverse"]


def arm_file(folder, **changes):
    """The demo arm's file, with top-level keys replaced, or removed by None."""
    content = yaml.safe_load(ARM.read_text()) | {"model": str(ARM.with_suffix(".xml"))} | changes
    path = folder / "robot.yaml"
    path.write_text(yaml.safe_dump({k: v for k, v in content.items() if v is not None}))
    return path


def edited(robot_file, folder, **changes):
    """A copy of a robot file, with top-level keys replaced."""
    path = folder / "edited.yaml"
    content = yaml.safe_load(load_config(Path(robot_file)).to_yaml())
    path.write_text(yaml.safe_dump(content | changes))
    return path


def changed_arm(folder, **changes):
    return load_robot(arm_file(folder, **changes))


def limited_arm(folder, mode):
    """The arm with every limit set, to the values that `assert_within_limits` holds it to."""
    is_effort = mode == "effort"
    return changed_arm(
        folder,
        actuation={"mode": mode} | ({} if is_effort else {"kp": 500, "kd": 20}),
        limits={
            "effort": 50,
            "velocity": 2,
            "lower": -2.5,
            "upper": 2,
            "rate_of_change": 900 if is_effort else 1,
        },
    )


def assert_within_limits(robot, commands):
    """Of `limited_arm`, written out so that a limit which the product misreads is caught."""
    least, most, step = (
        (-50, 50, 1.8) if (robot.config.actuation.mode == "effort") else (-2.5, 2, 0.002)
    )
    assert ((least <= np.array(commands)) & (np.array(commands) <= most)).all()
    assert (np.abs(np.diff(commands, axis=0)) <= step + 1e-9).all()


def write_linear_policy(path, weights):
    inputs, outputs = weights.shape
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["obs", "w"], ["actions"])],
        "linear",
        [helper.make_tensor_value_info("obs", TensorProto.FLOAT, [1, inputs])],
        [helper.make_tensor_value_info("actions", TensorProto.FLOAT, [1, outputs])],
        [numpy_helper.from_array(weights.astype(np.float32), "w")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path
    )


def write_walker(folder, **changes):
    """Four legs of two joints, under a network that leans with the velocity command."""
    corners = {"a": "0.2 0.15", "b": "0.2 -0.15", "c": "-0.2 0.15", "d": "-0.2 -0.15"}
    legs = "".join(
        f"""<body pos="{at} 0"><joint name="{leg}_hip"/><geom fromto="0 0 0 0 0 -0.15"/>
        <body name="{leg}_shin" pos="0 0 -0.15"><joint name="{leg}_knee"/>
        <geom fromto="0 0 0 0 0 -0.15"/>
        <geom type="sphere" size="0.02" pos="0 0 -0.15" conaffinity="1"/></body></body>"""
        for leg, at in corners.items()
    )
    (folder / "walker.xml").write_text(
        f"""<mujoco><default><joint axis="0 1 0" armature="0.01" damping="0.3"/>
        <geom type="capsule" size="0.015" contype="0" conaffinity="0"/></default>
        <worldbody><geom type="plane" size="5 5 0.1" contype="1"/>
        <body name="trunk" pos="0 0 1"><freejoint/><geom type="box" size="0.2 0.1 0.04" mass="5"/>
        <site name="imu" pos="0.1 0 0" euler="0 0 90"/>{legs}</body></worldbody></mujoco>"""
    )
    weights = np.zeros((3 + 8 + 3, 8))
    weights[11, ::2] = 1.0
    weights[3:11] = 0.5 * np.eye(8)
    write_linear_policy(folder / "walker.onnx", weights)
    content = {
        "name": "walker",
        "model": "walker.xml",
        "joints": [f"{leg}_{joint}" for leg in corners for joint in ("hip", "knee")],
        "home": [0.5, -1.0] * 4,
        "actuation": {"mode": "position", "kp": 40, "kd": 0.5},
        "safety": {"timeout": 5},
        "policy": {
            "type": "network",
            "file": "walker.onnx",
            "rate": 50,
            "observations": ["projected_gravity", "last_action", "velocity_command"],
            "action": {"scale": 0.05},
        },
        "ros": {"imu": "/imu", "odometry": "/odom", "command": {"type": "sensor_msgs/JointState"}},
    }
    (folder / "walker.yaml").write_text(yaml.safe_dump(content | changes))
    return folder / "walker.yaml"


def leaning_arm(folder, **changes):
    """Its first three servos are sent the input `push`, from home."""
    write_linear_policy(folder / "lean.onnx", np.eye(3, 6))
    policy = {"type": "network", "file": "lean.onnx", "rate": 50}
    push = {"size": 3, "topic": "/push", "type": "geometry_msgs/WrenchStamped"}
    return arm_file(
        folder,
        actuation={"mode": "position", "kp": [800] * 3 + [100] * 3, "kd": [60] * 3 + [5] * 3},
        policy=policy | {"observations": [{"input": {"source": "push"}}]},
        inputs={"push": push | {"field": "wrench.force"}},
        **changes,
    )


def so101_file(folder, outside_data, **changes):
    """On its bus's 30 Hz, with a simulator whose servos are twice as stiff as the real ones."""
    names = ["shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper"]
    usual = {"joints": names, "home": [0] * 5 + [0.7], "rate": 30, "limits": None}
    usual |= {"actuation": {"mode": "position", "kp": 17.8, "kd": 0.55}}
    usual |= {"policy": {"type": "remote", "rate": 30}}
    return arm_file(folder, model=str(outside_data / "robots/so101/so101.xml"), **usual | changes)


def record(robot, gap, seconds, seed=0):
    return episodes.record(robot, gap if isinstance(gap, Gap) else load_gap(gap), seconds, seed)


def write_bag(path, robot, recordings, velocities=True):
    """Joint states, with their joints in reverse order, and commands."""
    bag, driver = BagWriter(path), load_driver(robot.config)
    order, dofs = robot.qpos_index[::-1], robot.dof_index[::-1]
    for recording in recordings:
        for time, qpos, qvel, command in zip(
            recording.time + 100, recording.qpos, recording.qvel, recording.command, strict=True
        ):
            velocity = qvel[dofs] if velocities else None
            state = standard.encode_joint_state(time, robot.joints[::-1], qpos[order], velocity)
            bag.write(nanoseconds(time), "/joint_states", standard.JOINT_STATE, state)
            if robot.base.floats:
                linear, angular, _ = robot.base.frame().measure(qpos, qvel)
                imu = standard.encode_imu(time, qpos[3:7], angular)
                bag.write(nanoseconds(time), "/imu", standard.IMU, imu)
                odometry = standard.encode_odometry(time, qpos[3:7], linear, angular)
                bag.write(nanoseconds(time), "/odom", standard.ODOMETRY, odometry)
            sent = driver.encode_command(time, command, robot.drives.gains)
            bag.write(
                nanoseconds(time + 3e-4), robot.config.ros.command.topic, driver.command_type, sent
            )
    bag.close()
    return path


def read_recordings(path, robot):
    return load_bag(path, robot).recordings


def cli(*arguments, **options):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=600, **{"cwd": ROOT} | options
    )


def cli_json(*arguments, **options):
    result = cli(*arguments, "--json", **options)
    assert result.returncode == 0, result.stderr
    return with_released_keys(arguments, json.loads(result.stdout))
