"""What a recording holds, and its faults."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages import standard
from sim2real_inverse.recordings.aligning.timing import measure_timing, timing_findings
from sim2real_inverse.recordings.datasets.reader import open_dataset, times_of
from sim2real_inverse.recordings.decoding.definitions import definitions_for
from sim2real_inverse.recordings.decoding.extract import stamps_of
from sim2real_inverse.recordings.decoding.table import Table, heading
from sim2real_inverse.recordings.decoding.table_reader import SECONDS
from sim2real_inverse.recordings.storage.files import find_bags, is_dataset, is_table, scan_bag
from sim2real_inverse.recordings.storage.scan import HEAD_BYTES, Scan, Topic
from sim2real_inverse.recordings.surveying import joint_survey
from sim2real_inverse.recordings.surveying.joint_survey import JointTopic, find_lags
from sim2real_inverse.recordings.surveying.lag import apparent_lag
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, spread_out
from sim2real_inverse.schema.log import LogConfig

_LARGEST_JOINT_MESSAGE = 1 << 16  # Bytes. A larger array is not a robot's joints.
_LAG_SECONDS = 200.0  # s of data, which is plenty to find a lag in


@dataclass
class Survey:
    topics: dict[str, dict[str, Any]] = field(default_factory=dict)
    joints: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    lags: list[dict[str, Any]] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    duration: float = 0.0
    intervals: dict[str, Array] = field(default_factory=dict)
    """Between each topic's messages."""

    def add_topic(self, name: str, kind: str, logged: Array, stamped: Array) -> None:
        """Its timing, and the faults in that."""
        timing = measure_timing(logged, stamped)
        self.topics[name] = {"type": kind, **asdict(timing)}
        self.faults += timing_findings(name, timing)
        self.intervals[name] = np.diff(np.sort(logged))
        self.duration = max(self.duration, float(self.intervals[name].sum()))

    def use_robot(self, robot: Robot, recordings: list[Recording]) -> None:
        """The robot file says which signal is which, so nothing needs to be guessed."""
        sample, mode = spread_out(recordings, _LAG_SECONDS, robot.dt), robot.drives.mode
        own = robot.drives.rows == mode.row
        states = [
            (part.qpos[:, robot.qpos_index], part.qvel[:, robot.dof_index]) for part in sample
        ]
        stretches = [
            (robot.drives.choose(q, q, dq)[:, own], part.command[:, own])
            for (q, dq), part in zip(states, sample, strict=True)
        ]
        seconds = apparent_lag(stretches, robot.dt, mode.name == "effort")
        self.lags = [
            {"command": "the commands", "state": "motion", "mode": mode.name, "seconds": seconds}
        ]

    @property
    def findings(self) -> list[str]:
        """The lags and the faults, in sentences."""
        lags = [
            f"{lag['state']} trails {lag['command']} by about {1e3 * lag['seconds']:.0f} ms"
            for lag in self.lags
            if lag["seconds"] is not None
        ]
        return lags + self.faults

    def to_json(self) -> dict[str, Any]:
        """What `inspect --json` prints."""
        return {
            "messages": sum(topic["messages"] for topic in self.topics.values()),
            "duration": self.duration,
            "topics": self.topics,
            "joints": self.joints,
            "lags": self.lags,
            "faults": self.faults,
        }


def survey(paths: list[Path], log: LogConfig | None = None) -> Survey:
    """Of bags, tables and folders of them."""
    result, sources = Survey(), [source for path in paths for source in find_bags(path)]
    for table in filter(is_table, sources):
        _survey_table(result, table, log or LogConfig())
    for dataset in filter(is_dataset, sources):
        _survey_dataset(result, dataset, log or LogConfig())
    if bags := [source for source in sources if not (is_table(source) or is_dataset(source))]:
        _survey_bags(result, bags)
    return result


def _survey_bags(result: Survey, bags: list[Path]) -> None:
    times: dict[tuple[str, str], list[Array]] = {}
    jointed: dict[str, JointTopic] = {}

    def keep(topic: Topic) -> int:
        times.setdefault((topic.name, topic.type), [np.empty((2, 0))])
        has_joints = topic.type in joint_survey.TYPES and not topic.name.startswith("/sim2real/")
        return _LARGEST_JOINT_MESSAGE if has_joints else HEAD_BYTES

    def take(topic: Topic, logged: Array, contents: list[bytes]) -> None:
        known = definitions_for(topic, {})
        times[topic.name, topic.type].append(np.array([logged, stamps_of(topic, known, contents)]))
        if keep(topic) > HEAD_BYTES:
            empty = JointTopic(topic.name, topic.type == standard.JOINT_STATE)
            try:
                jointed.setdefault(topic.name, empty).take(topic, known, logged, contents)
            except InputError as error:
                scan.problems.append(f"{topic.name} cannot be decoded: {error}")

    scan, refusals = Scan(keep, take), []
    for bag in bags:
        try:
            scan_bag(bag, scan)
        except InputError as error:
            refusals.append(str(error))
    if len(refusals) == len(bags):
        raise InputError(refusals[0])
    result.faults += dict.fromkeys(scan.problems + refusals)
    for (name, kind), parts in sorted(times.items()):
        result.add_topic(
            f"{name} ({kind})" if name in result.topics else name, kind, *np.hstack(parts)
        )
    for topic in (topic for topic in jointed.values() if topic.has_names):
        result.joints[topic.name] = joints = topic.describe()
        for units in sorted({joint["units"] for joint in joints.values()} - {None, "radians"}):
            names = ", ".join(name for name, joint in joints.items() if joint["units"] == units)
            result.faults.append(f"on {topic.name}, suspect {units}: {names}")
    result.lags += find_lags(list(jointed.values()))


def _survey_dataset(result: Survey, path: Path, log: LogConfig) -> None:
    with open_dataset(path) as dataset:
        episodes, notes = times_of(dataset, log)
    steps = np.concatenate([np.empty(0), *map(np.diff, episodes)])
    # End to end, since the time between episodes is no gap.
    firsts = np.full(
        sum(len(times) > 0 for times in episodes), np.median(steps) if len(steps) else 0
    )
    logged = np.cumsum(np.r_[firsts, steps])
    result.add_topic(path.name, dataset.kind, logged, 0 * logged)
    result.topics[path.name] |= {"columns": dataset.names, "episodes": len(episodes)}
    result.faults += [note for note in notes if note not in result.faults]


def _survey_table(result: Survey, path: Path, log: LogConfig) -> None:
    table = Table(path, [log.time], log.decimal)
    timely = [name for name in table.columns if heading(name) == heading(log.time)]
    timely += [name for name in table.columns if "time" in heading(name)] + table.columns[:1]
    batches = table.batches(table.columns.index(timely[0]), [], SECONDS[log.time_unit])
    logged = np.concatenate([np.empty((0, 1)), *batches])[:, 0]
    result.add_topic(path.name, "csv", logged, 0 * logged)
    result.topics[path.name]["columns"] = table.columns
    result.faults += [f"{path.name}: skipped {count} {why}" for why, count in table.skipped.items()]
    if not table.has_headings:
        result.faults.append(f"{path.name} has no headings, so its columns go by number")
    if backwards := int((np.diff(logged) < 0).sum()):
        result.faults.append(f"{path.name}: time runs backwards {backwards} times")
