"""From whatever people have recorded to recordings at the control rate."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.aligning.align import Aligned, align
from sim2real_inverse.recordings.aligning.clocks import OverlapError
from sim2real_inverse.recordings.datasets.reader import read_dataset
from sim2real_inverse.recordings.decoding.bag_reader import read_bag
from sim2real_inverse.recordings.decoding.table_reader import are_one_log, read_tables
from sim2real_inverse.recordings.storage.files import find_bags, is_dataset, is_table, storage_files
from sim2real_inverse.recordings.streams import COMMAND, POSITION, Log
from sim2real_inverse.recordings.writing.segments import is_segment
from sim2real_inverse.robot.drives import Gains
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording, join_adjacent
from sim2real_inverse.schema.log import LogConfig

_AROUND_A_TOUCH = 0.1  # s, which also bridges a few lost messages


def load_logs(paths: Sequence[Path], robot: Robot) -> Aligned:
    """Each path must give something. In a folder of bags, one that does not is noted."""
    result = Aligned(notes=[*robot.notes])
    for path in paths:
        found, refusals = Aligned(), []
        bags = find_bags(path)
        if (
            all(map(is_table, bags))
            and len(bags) > 1
            and are_one_log(bags, robot, robot.config.log)
        ):
            bags = [path]
        for bag in bags:
            try:
                found.extend(load_bag(bag, robot))
            except OverlapError as error:
                # ROS 1 bags in one folder are the parts of one run, unless their times overlap.
                if len(files := storage_files(bag)) > 1 and not is_dataset(bag):
                    bags += files
                else:
                    refusals.append(str(error))
            except InputError as error:
                refusals.append(str(error))
        if not found.recordings:
            raise InputError(found.why_empty or refusals[0])
        if refusals:
            found.notes.append(
                f"skipped {len(refusals)} of its bags, the first being {refusals[0]}"
            )
        if any(map(is_segment, bags)):
            found.recordings = join_adjacent(found.recordings, robot.dt)
            found.sources = [(path.name, len(found.recordings))]
        result.extend(found)
    return result


def load_bag(bag: Path, robot: Robot, is_merged: bool = False) -> Aligned:
    """One bag or table, or a folder with a table for each topic.

    A run's own segment needs no `log` mapping, nor do several that were merged into one bag.
    """
    if is_own := is_merged or is_segment(bag):
        robot = robot.with_config(ros=robot.config.ros.as_recorded(), log=LogConfig())
    config = robot.config.log
    if is_dataset(bag):
        log = read_dataset(bag, robot, config)
    elif is_table(bag) or (bag.is_dir() and any(map(is_table, find_bags(bag)))):
        log = read_tables(find_bags(bag), robot, config)
    else:
        log = replace(read_bag(bag, robot, config), is_own=is_own)
        if log.is_marked and not is_own:
            return load_bag(bag, robot, is_merged=True)

    def explained(cause: object) -> str:
        return "; ".join([f"{bag}: {cause}", *log.problems, log.holds])

    # In shadow there may be no other controller, and then nothing to learn from.
    if is_own and len(log.streams[POSITION].logged) and not len(log.streams[COMMAND].logged):
        states = len(log.streams[POSITION].logged)
        counts = {POSITION: Counter({"while nothing was commanded": states})}
        return Aligned(samples=counts, why_empty=explained("it holds no commands"))
    try:
        aligned = align(log, robot, config)
    except InputError as error:
        raise type(error)(explained(error)) from None
    if log.gains:
        parts = [part for whole in aligned.recordings for part in _by_gains(whole, log, robot)]
        # With no stiffness a target means nothing, and the robot is on its way to the floor.
        aligned.recordings = [part for part in parts if not part.gains or part.gains.kp.all()]
        if len(aligned.recordings) < len(parts):
            aligned.notes.append("stretches under damping alone were left out")
            aligned.why_empty = aligned.why_empty or "it holds damping alone" * (
                not aligned.recordings
            )
    if log.touches:
        wholes, times = aligned.recordings, np.sort(log.touches)
        aligned.recordings = [part for whole in wholes for part in _apart_from(whole, times)]
        aligned.notes.append("stretches at a tracked object were left out")
        aligned.why_empty = aligned.why_empty or "it is at an object throughout" * (
            not aligned.recordings
        )
    aligned.sources = [(bag.name, len(aligned.recordings))] * bool(aligned.recordings)
    aligned.why_empty = aligned.why_empty and explained(aligned.why_empty)
    return aligned


def _apart_from(whole: Recording, touches: Array) -> Iterator[Recording]:
    """An object's weight and resistance are not the robot's."""
    ends = (touches.searchsorted(whole.time + side * _AROUND_A_TOUCH) for side in (-1, 1))
    edges = np.flatnonzero(np.diff(np.equal(*ends), prepend=False, append=False))
    return (whole[start:end] for start, end in edges.reshape(-1, 2) if end - start > 1)


def _by_gains(whole: Recording, log: Log, robot: Robot) -> Iterator[Recording]:
    """Cut wherever the gains changed."""
    usual, times = robot.drives.gains, [time for time, _ in log.gains]
    table = np.array([usual, *(gains for _, gains in log.gains)])
    rows = table[np.searchsorted(times, whole.time + robot.dt / 2)]
    edges = [0, *(np.flatnonzero(np.diff(rows, axis=0).any(axis=(1, 2))) + 1), len(whole)]
    for start, end in itertools.pairwise(edges):
        gains = None if np.array_equal(rows[start], usual) else Gains(*rows[start])
        if end - start > 1:
            yield replace(whole[start:end], gains=gains)
