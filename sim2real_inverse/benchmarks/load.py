"""Loading a long bag, whole and by stage, against the `rosbags` and `mcap` libraries."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from mcap.reader import NonSeekingReader
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse.arrays import Array
from sim2real_inverse.messages import standard
from sim2real_inverse.messages.cdr import nanoseconds
from sim2real_inverse.recordings.decoding.definitions import definitions_for
from sim2real_inverse.recordings.decoding.extract import extract
from sim2real_inverse.recordings.loading import load_logs
from sim2real_inverse.recordings.storage.files import scan_bag, storage_files
from sim2real_inverse.recordings.storage.scan import Scan, Topic
from sim2real_inverse.recordings.writing.writer import BagWriter
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.robot_file import RobotConfig

_JOINTS = [f"leg_{leg}_{part}_joint" for leg in "abcd" for part in ("hip", "thigh", "calf")]
_CONFIG = RobotConfig.model_validate(
    {"name": "twelve", "joints": _JOINTS, "actuation": {"mode": "position"}}
)
_START = 1.7e9  # s: a date, since large stamps are what real bags have


def load_cost(minutes: float) -> dict[str, float]:
    """Each reader gets a fresh process, so that its peak memory is its own."""
    with tempfile.TemporaryDirectory(prefix="sim2real_bench_") as scratch:
        bag = Path(scratch, "bag")
        _write(bag, round(60 * minutes * _CONFIG.rate))
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            ours, plain = (pool.apply(_measure, (read, bag)) for read in (_load, _deserialise))
            stages = pool.apply(_stage_speed_ups, (bag,))
    return {
        "minutes": minutes,
        "seconds": ours[0],
        "rosbags_seconds": plain[0],
        "speed_up": plain[0] / ours[0],
        **stages,
        "memory_mb": ours[1],
        "ticks": ours[2],
    }


def _write(folder: Path, ticks: int) -> None:
    bag, random, ros = BagWriter(folder), np.random.default_rng(0), _CONFIG.ros
    paces = random.uniform(1, 5, len(_JOINTS))
    for tick in range(ticks):
        now = tick / _CONFIG.rate
        q, (dq, effort) = np.sin(paces * now), random.standard_normal((2, len(_JOINTS)))
        state = standard.encode_joint_state(_START + now, _JOINTS, q, dq, effort)
        bag.write(nanoseconds(_START + now), ros.joint_states, standard.JOINT_STATE, state)
        command = standard.encode_float_array(q + 0.01 * effort)
        bag.write(
            nanoseconds(_START + now + 3e-4), ros.command.topic, standard.FLOAT_ARRAY, command
        )
    bag.close()


def _measure(read: Callable[[Path], int], bag: Path) -> tuple[float, float, int]:
    began = time.perf_counter()
    count = read(bag)
    peak = 1.024e-3 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.perf_counter() - began, peak, count


def _load(bag: Path) -> int:
    return sum(map(len, load_logs([bag], Robot(_CONFIG)).recordings))


def _deserialise(bag: Path) -> int:
    with AnyReader([bag]) as reader:
        return sum(bool(reader.deserialize(raw, c.msgtype)) for c, _, raw in reader.messages())


def _stage_speed_ups(bag: Path) -> dict[str, float]:
    """What our own MCAP reader and decoder each gain over a library that does the same job."""
    spent: dict[str, float] = defaultdict(float)
    types = get_typestore(Stores.ROS2_JAZZY)

    @contextmanager
    def timing(name: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        spent[name] += time.perf_counter() - began

    def decode_both_ways(topic: Topic, _: Array, contents: list[bytes]) -> None:
        field = "position" if topic.type == standard.JOINT_STATE else "data"
        definitions = definitions_for(topic, {})
        with timing("our decoder"):
            groups = list(extract(topic, definitions, contents, [field], []))
        with timing("rosbags"):
            rows = [getattr(types.deserialize_cdr(raw, topic.type), field) for raw in contents]
            values = np.array(rows)
        assert all(np.array_equal(group.values[0], values[group.rows]) for group in groups)

    with timing("our reader"):
        scan_bag(bag, Scan(lambda _: sys.maxsize, lambda *_: None))
    with timing("mcap"), storage_files(bag)[0].open("rb") as stream:
        deque(NonSeekingReader(stream, validate_crcs=True).iter_messages(log_time_order=False), 0)
    scan_bag(bag, Scan(lambda _: sys.maxsize, decode_both_ways))
    return {
        "reading_speed_up": spent["mcap"] / spent["our reader"],
        "decoding_speed_up": spent["rosbags"] / spent["our decoder"],
    }
