"""Drivers' own types and units, on the wire and in their bags."""

import struct
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.drivers.loading import load_driver
from sim2real_inverse.drivers.motion_switcher import MotionSwitcher
from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import load_robot
from sim2real_inverse.schema.robot_file import load_config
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
        assert (command.mode_pr, command.mode_machine, last.mode) == (0, 5, 1)
        assert command.motor_cmd[29].mode == 0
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


def with_joints(walker_file, folder, driver, joints):
    """As much of a robot file as a driver needs."""
    own = {"joints": [f"{name}_joint" for name in joints], "home": None, "policy": None}
    return load_config(edited(walker_file, folder, driver=driver, ros={}, **own))


def sent(driver, family, kp=40.0):
    size = len(driver.names)
    raw = driver.encode_command(
        0.0, np.arange(1.0, size + 1), Gains(np.full(size, kp), np.ones(size))
    )
    return STORE.deserialize_cdr(raw, f"unitree_{family}/msg/LowCmd")


H1_LEGS = [
    f"{side}_{part}"
    for side in ("left", "right")
    for part in ("hip_yaw", "hip_roll", "hip_pitch", "knee", "ankle")
]


def test_an_h1s_legs_skip_its_empty_place_and_each_motor_has_its_mode(walker_file, tmp_path):
    driver, slots = (
        load_driver(with_joints(walker_file, tmp_path, "unitree_h1", H1_LEGS)),
        [7, 3, 4, 5, 10, 8, 0, 1, 2, 11],
    )
    assert driver.decode_state(low_state("go", np.arange(20.0)))[1][0].tolist() == slots
    command = sent(driver, "go")
    assert [command.motor_cmd[slot].q for slot in slots] == list(range(1, 11))
    assert [motor.mode for motor in command.motor_cmd] == [10] * 10 + [1] * 10
    assert [(m.kp, m.kd, m.dq) for m in command.motor_cmd[6:10:3]] == [(300, 3, 0), (0, 0, 16000)]
    assert command.crc == firmware_crc(command)
    with pytest.raises(InputError, match="nothing would hold right_ankle_joint"):
        with_joints(walker_file, tmp_path, "unitree_h1", H1_LEGS[:-1])
    with pytest.raises(InputError, match="no motor for tail_joint"):
        with_joints(walker_file, tmp_path, "unitree_h1", [*H1_LEGS, "tail"])


@pytest.mark.parametrize(
    ("robot", "mode", "wheels"), [("b2", 10, []), ("b2w", 1, ["RL", "FR", "RR", "FL"])]
)
def test_a_b2s_motors_begin_at_the_front_right(robot, mode, wheels, walker_file, tmp_path):
    joints = [
        f"{leg}_{part}" for leg in ("FL", "FR", "RL", "RR") for part in ("hip", "thigh", "calf")
    ]
    joints += [f"{leg}_wheel" for leg in wheels]
    command = sent(
        load_driver(with_joints(walker_file, tmp_path, f"unitree_{robot}", joints)), "go"
    )
    motors, order = (
        command.motor_cmd[: len(joints)],
        [4, 5, 6, 1, 2, 3, 10, 11, 12, 7, 8, 9, 14, 16, 15, 13],
    )
    assert [(motor.mode, motor.q) for motor in motors] == [(mode, q) for q in order[: len(joints)]]


def test_a_held_arm_moves_slowly_to_its_pose_and_goes_limp_with_the_legs(walker_file, tmp_path):
    driver, elbow = load_driver(with_joints(walker_file, tmp_path, "unitree_h1", H1_LEGS)), [1.0]
    for _ in range(800):
        driver.decode_state(low_state("go", [0] * 15 + elbow[-1:]))
        elbow.append(sent(driver, "go").motor_cmd[15].q)
    assert np.abs(np.diff(elbow)).max() < 0.002 and elbow[-1] == 0
    limp = sent(driver, "go", kp=0.0).motor_cmd[15]
    assert (limp.kp, limp.kd) == (0, 2)
    driver.decode_state(low_state("go", [0] * 15 + [0.8]))
    sent(driver, "go", kp=0.0)
    assert sent(driver, "go").motor_cmd[15].q == pytest.approx(0.8, abs=0.01)


def test_a_wheel_gets_a_speed_in_its_own_place(imported, tmp_path):
    robot = load_robot(edited(imported("go2w")["robot"], tmp_path, driver="unitree_go2w", ros={}))
    command = np.where(robot.wheels, 7.0, robot.home)
    raw = load_driver(robot.config).encode_command(0.0, command, robot.drives.gains)
    motors = STORE.deserialize_cdr(raw, "unitree_go/msg/LowCmd").motor_cmd
    assert [(m.dq, m.kp > 0) for m in motors[:16]] == [(0, True)] * 12 + [(7, False)] * 4


@pytest.mark.parametrize(
    ("releases", "code", "refusal"), [(2, 0, None), (9, 0, "ai is still running"), (1, 7, "code 7")]
)
def test_the_built_in_controller_is_released_until_none_runs(releases, code, refusal):
    calls, types = [], {k.rpartition("/")[2]: v for k, v in STORE.types.items()}

    def exchange(raw):
        request = STORE.deserialize_cdr(raw, "unitree_api/msg/Request")
        own = request.header.identity
        assert request.parameter == "{}" and not request.header.policy.noreply
        calls.append(own.api_id)
        name = "ai" * (calls.count(1003) < releases)
        for identity, data in ((replace(own, id=5), "another's"), (own, f'{{"name": "{name}"}}')):
            header = types["ResponseHeader"](identity, types["ResponseStatus"](code))
            response = types["Response"](header, data, np.empty(0, "i1"))
            yield bytes(STORE.serialize_cdr(response, "unitree_api/msg/Response"))

    with pytest.raises(InputError, match=refusal) if refusal else nullcontext():
        MotionSwitcher(exchange, wait=lambda seconds: None).release()
    assert refusal or calls == [1003, 1001] * 2
