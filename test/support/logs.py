"""Recordings as other tools write them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml
from rosbags.rosbag1 import Writer as Ros1Writer
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.recordings.writing.writer import BagWriter
from sim2real_inverse.robot.model import load_robot

DT = 0.01
MOTOR = "uint8 mode\nfloat32 q\nfloat32 target\n"
LOW_STATE = "uint8[3] head\nstring note\nMotor[] motors\n"


def two_joints(folder, **changes):
    """A robot with no model."""
    content = {"name": "pair", "joints": ["a", "b"], "rate": 100, "actuation": {"mode": "position"}}
    (folder / "pair.yaml").write_text(yaml.safe_dump(content | changes))
    return load_robot(folder / "pair.yaml", needs_model=False)


def motion(ticks=200):
    """Times, positions and the commands that they trail by 50 ms."""
    time = DT * np.arange(ticks)

    def wave(at):
        return np.c_[np.sin(2 * at) + 0.2 * np.sin(7 * at), 0.5 * np.cos(3 * at)].round(5)

    return time, wave(time), wave(time + 0.05)


def state(stamp, q, names=("a", "b"), dq=None):
    raw = standard.encode_joint_state(stamp, list(names), np.array(q, dtype=float), dq)
    return "/joint_states", standard.JOINT_STATE, raw


def command(values):
    return "/joint_commands", standard.FLOAT_ARRAY, standard.encode_float_array(np.array(values))


def plain_entries(ticks=200, start=100.0):
    for time, q, sent in zip(*motion(ticks), strict=True):
        yield start + time, state(start + time, q)
        yield start + time + 0.001, command(sent)


def write_mcap(path, entries, flush_every=50):
    bag = BagWriter(path)
    for count, (time, entry) in enumerate(entries, 1):
        bag.write(nanoseconds(time), *entry)
        if count % flush_every == 0:
            bag.flush()
    bag.close()
    return path


def write_foreign(path, entries, store=None, storage="sqlite3", compression=None):
    """Through `rosbags`, as sqlite3, mcap or ros1. The entries hold ROS 2 messages."""
    store = store or get_typestore(Stores.ROS2_JAZZY)
    if storage == "ros1":
        bag = Ros1Writer(path)
    else:
        bag = Writer(path, version=9, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        bag.set_compression(*compression)
    old, topics = get_typestore(Stores.ROS1_NOETIC), {}
    with bag:
        for time, (topic, kind, raw) in entries:
            if topic not in topics:
                types = old if storage == "ros1" else store
                topics[topic] = bag.add_connection(topic, kind, typestore=types)
            raw = as_ros1(raw, kind, store, old) if storage == "ros1" else raw
            bag.write(topics[topic], nanoseconds(time), raw)
    return path


def as_ros1(raw, kind, new, old):
    message = new.deserialize_cdr(raw, kind)
    if kind == standard.JOINT_STATE:
        message.header.seq = 0
    return old.serialize_ros1(message, kind)


def write_custom(path, little_endian=True):
    """States and commands together, in a type of the robot's own, with a spare motor first."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in (("Motor", MOTOR), ("LowState", LOW_STATE)):
        store.register(get_types_from_msg(text, f"maker/msg/{name}"))
    motor, whole = (store.types[f"maker/msg/{name}"] for name in ("Motor", "LowState"))
    entries = []
    for tick, (time, q, sent) in enumerate(zip(*motion(), strict=True)):
        motors = [motor(1, 9.0, 9.0), *(motor(1, *pair) for pair in zip(q, sent, strict=True))]
        message = whole(np.zeros(3, np.uint8), "x" * (tick % 7), motors)
        raw = store.serialize_cdr(message, whole.__msgtype__, little_endian=little_endian)
        entries.append((100 + time, ("/low", whole.__msgtype__, raw)))
    return write_foreign(path, entries, store)


def write_lerobot(folder, episodes, names, rate, version=3):
    """Each episode is its states and its actions."""
    (folder / "meta").mkdir(parents=True)
    (folder / "data/chunk-000").mkdir(parents=True)
    keys = ("observation.state", "action")
    features = dict.fromkeys(keys, {"dtype": "float32", "names": names})
    info = {"codebase_version": f"v{version}.0", "fps": rate, "features": features}
    (folder / "meta/info.json").write_text(json.dumps(info))
    tables = []
    for index, arrays in enumerate(episodes):
        frames = np.arange(len(arrays[0]))
        columns = {key: list(rows.astype("f4")) for key, rows in zip(keys, arrays, strict=True)}
        columns |= {"timestamp": (frames / rate).astype("f4"), "episode_index": 0 * frames + index}
        tables.append(pa.table(columns))
    for index, table in enumerate(tables if version == 2 else [pa.concat_tables(tables)]):
        name = f"episode_{index:06}" if version == 2 else f"file-{index:03}"
        pq.write_table(table, folder / f"data/chunk-000/{name}.parquet")
    return folder
