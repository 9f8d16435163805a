"""The Go2's profile, against a stand-in with the robot's own servo law."""

from pathlib import Path

import mujoco
import numpy as np
import pytest

messages = pytest.importorskip("unitree_go.msg", reason="needs unitree_ros2's messages")

from sim2real_inverse.robot.model import load_robot  # noqa: E402
from sim2real_inverse.robot.rest_pose import rest_pose  # noqa: E402
from support.robots import edited  # noqa: E402
from support.unitree import firmware_crc  # noqa: E402

MOTORS = [
    f"{leg}_{part}_joint" for leg in ("FR", "FL", "RR", "RL") for part in ("hip", "thigh", "calf")
]


def test_a_lying_go2_stands_up_and_gets_damping_alone_in_a_fault(lab, imported):
    changes = {"driver": "unitree_go2", "ros": {}, "safety": {"timeout": 3}}
    file = edited(imported("go2")["robot"], lab.folder, **changes)
    robot = load_robot(Path(file))
    model, slots = robot.model, [robot.joints.index(name) for name in MOTORS]
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data, lying = mujoco.MjData(model), robot.home_qpos.copy()
    lying[robot.qpos_index] = rest_pose(robot)
    data.qpos[:] = robot.base.ground.place(lying)
    positions, speeds = robot.qpos_index[slots], robot.dof_index[slots]
    commands = lab.watch(messages.LowCmd, "/lowcmd")
    states, state = (
        lab.node.create_publisher(messages.LowState, "/lowstate", 10),
        messages.LowState(),
    )

    def tick():
        if commands:
            rows = [[m.q, m.dq, m.tau, m.kp, m.kd] for m in commands[-1].motor_cmd[:12]]
            q, dq, tau, kp, kd = np.transpose(rows)
            torque = tau + kp * (q - data.qpos[positions]) + kd * (dq - data.qvel[speeds])
            data.qfrc_applied[speeds] = torque
            mujoco.mj_step(model, data)
        for motor, q, dq in zip(
            state.motor_state, data.qpos[positions], data.qvel[speeds], strict=False
        ):
            motor.q, motor.dq = float(q), float(dq)
        state.imu_state.quaternion = data.qpos[3:7].astype("f4")
        state.imu_state.gyroscope = data.qvel[3:6].astype("f4")
        states.publish(state)

    lab.node.create_timer(0.002, tick)
    lab.run(file, "--role", "robot")
    lab.start()
    lab.pause(2.0)
    assert lab.state == "running" and data.qpos[2] > 0.25
    assert (commands[-1].motor_cmd[0].kp, commands[-1].motor_cmd[0].kd) == (40, 1)
    assert lab.call("estop").success
    lab.until(lambda: commands[-1].motor_cmd[0].kp == 0 and data.qpos[2] < 0.15)
    assert commands[-1].motor_cmd[0].kd == 4
    assert all(command.crc == firmware_crc(command) for command in commands[::50])
