"""Drivers' own types and units, on the wire and in their bags."""

import struct

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import load_robot
from support.robots import changed_arm, edited, read_recordings
from support.unitree import STATE_BYTES, firmware_crc, hg_firmware_crc, typestore

STORE = typestore()
FAMILIES = {"go": "unitree_go2", "hg": "unitree_g1"}


@pytest.fixture(params=FAMILIES)
def family(request):
    return request.param


@pytest.fixture
def unitree(family, walker, walker_file, tmp_path):
    ros = {"command": {"joints": walker.joints[::-1]}, "joints": {"a_hip": {"sign": -1}}}
    return load_robot(edited(walker_file, tmp_path, driver=FAMILIES[family], ros=ros))


def low_state(family, positions, **fields):
    kind = f"unitree_{family}/msg/LowState"
    state = STORE.deserialize_cdr(b"\0\1\0\0" + bytes(STATE_BYTES[family]), kind)
    vars(state).update(fields)
    state.imu_state.quaternion = np.float32([0.6, 0, 0, 0.8])
    state.imu_state.gyroscope, state.imu_state.accelerometer = np.float32(
        [[0.1, 0.2, 3], [0.4, 0.5, 9]]
    )
    for motor, q in zip(state.motor_state, positions, strict=False):
        motor.q, motor.dq, motor.ddq, motor.tau_est = q, 2 * q, 9, 3 * q
    return bytes(STORE.serialize_cdr(state, kind))


def test_a_low_cmd_has_its_slots_gains_and_checksum(family, unitree):
    form, targets = load_driver(unitree.config), np.arange(1.0, 9)
    form.decode_state(low_state(family, targets, mode_pr=1, mode_machine=5))
    raw = form.encode_command(0.0, targets, Gains(10 * targets, targets / 2))
    command = STORE.deserialize_cdr(raw, f"unitree_{family}/msg/LowCmd")
    first, last, spare = (command.motor_cmd[slot] for slot in (0, 7, 8))
    assert (first.mode, first.q, first.dq, first.tau, first.kp, first.kd) == (1, 8, 0, 0, 80, 4)
    assert (last.q, last.kp, spare.kp, spare.kd) == (-1, 10, 0, 0)
    if family == "go":
        assert [*command.head, command.level_flag, spare.dq] == [0xFE, 0xEF, 0xFF, 16000]
        assert command.crc == firmware_crc(command)
    else:
        assert (command.mode_pr, command.mode_machine, last.mode, spare.mode) == (0, 5, 1, 0)
        assert command.crc == hg_firmware_crc(command)
    assert form.decode_command(raw).tolist() == targets.tolist()


def test_a_low_state_gives_joints_and_the_imu(family, unitree):
    form, raw = load_driver(unitree.config), low_state(family, np.arange(8.0))
    assert (
        form.decode_state(raw)[1].tolist()
        == np.outer([1, 2, 3], [-7, 6, 5, 4, 3, 2, 1, 0]).tolist()
    )
    assert form.read_imu(raw)[1] == pytest.approx([0.6, 0, 0, 0.8, 0.1, 0.2, 3, 0.4, 0.5, 9])
    with pytest.raises(InputError, match="LowState"):
        form.decode_state(raw[:500])


def test_a_low_state_holds_the_remote_with_its_sticks_as_a_joys(family, unitree):
    start_and_b, right, forward = 1 << 2 | 1 << 9, 0.25, 1.0
    remote = struct.pack("<2BH5f16x", 0x55, 0x51, start_and_b, right, -0.5, 0.75, 9, forward)
    raw = low_state(family, [], wireless_remote=np.frombuffer(remote, "u1"))
    axes, buttons = load_driver(unitree.config).read_remote(raw)
    assert axes.tolist() == [-right, forward, 0.5, 0.75]
    assert np.flatnonzero(buttons).tolist() == [2, 9]


def write(path, store, streams):
    with Writer(path, version=9) as bag:
        for topic, kind, raw in streams:
            connection = bag.add_connection(topic, kind, typestore=store)
            for tick in range(50):
                bag.write(connection, 10**9 + 2_000_000 * tick, raw)
    return path


def test_a_bag_of_low_states_needs_no_mapping(family, unitree, tmp_path):
    command = load_driver(unitree.config).encode_command(0.0, unitree.home, unitree.drives.gains)
    readings = (unitree.home * np.r_[-1, np.ones(7)])[::-1]
    streams = [
        ("/lowstate", f"unitree_{family}/msg/LowState", low_state(family, readings)),
        ("/lowcmd", f"unitree_{family}/msg/LowCmd", command),
    ]
    (recording,) = read_recordings(write(tmp_path / "bag", STORE, streams), unitree)
    assert np.allclose([recording.qpos[-1, 7:], recording.command[-1]], unitree.home)
    assert np.allclose(recording.qpos[-1, 3:7], [0.6, 0, 0, 0.8])


def test_a_drivers_bag_is_read_in_its_names_and_units(tmp_path):
    ros = {"unit": "deg", "joints": {"elbow_joint": {"name": "j3", "sign": -1, "offset": 0.3}}}
    actuation = {"mode": "position", "kp": 500, "kd": 20}
    robot = changed_arm(tmp_path, driver="trajectory_controller", actuation=actuation, ros=ros)
    driver = load_driver(robot.config)
    store, state = (
        get_typestore(Stores.ROS2_JAZZY),
        driver.encode_state(0, robot.home, np.full(6, 0.1)),
    )
    sent = store.deserialize_cdr(state, driver.state_type)
    assert (sent.name[2], sent.position[2]) == ("j3", pytest.approx(-np.degrees(1.1)))
    streams = [
        ("/joint_states", driver.state_type, state),
        (
            robot.config.ros.command.topic,
            driver.command_type,
            driver.encode_command(0, robot.home, robot.drives.gains),
        ),
    ]
    (recording,) = read_recordings(write(tmp_path / "bag", store, streams), robot)
    assert np.allclose([recording.qpos[-1], recording.command[-1]], robot.home)
    assert np.allclose(recording.qvel, 0.1)
