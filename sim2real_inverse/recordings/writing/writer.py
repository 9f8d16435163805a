"""Writing rosbag2 bags in MCAP."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from sim2real_inverse._version import __version__
from sim2real_inverse.files import write_atomically
from sim2real_inverse.recordings.storage.files import METADATA

Entry = tuple[int, str, str, bytes]
"""Log time in nanoseconds, topic, type and content."""

# Humble reads this version of the metadata, and so does every later release.
_METADATA_VERSION = 5


@cache
def message_definition(message_type: str) -> bytes:
    """As MCAP stores it, with the types that it uses."""
    return get_typestore(Stores.ROS2_JAZZY).generate_msgdef(message_type, ros_version=2)[0].encode()


class BagWriter:
    """One bag in a new folder. `metadata.yaml` is written last, and marks it as finished."""

    def __init__(self, folder: Path, mark: str = "") -> None:
        """`mark` goes into the file's header."""
        folder.mkdir(parents=True)
        self._path = folder / f"{folder.name}_0.mcap"
        self._stream = self._path.open("wb")
        self._writer = Writer(self._stream)
        self._writer.start(profile="ros2", library=f"sim2real_inverse {__version__}{mark}")
        self._channels: dict[tuple[str, str], int] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first = self._last = 0

    @property
    def seconds(self) -> float:
        """From its first message to its last."""
        return 1e-9 * (self._last - self._first)

    def add_metadata(self, name: str, values: dict[str, str]) -> None:
        """An MCAP metadata record."""
        self._writer.add_metadata(name, values)

    def write(self, time_ns: int, topic: str, message_type: str, raw: bytes) -> None:
        """One serialised message."""
        key = (topic, message_type)
        if not self._channels:
            self._first = self._last = time_ns
        if key not in self._channels:
            definition = message_definition(message_type)
            schema = self._writer.register_schema(message_type, "ros2msg", definition)
            self._channels[key] = self._writer.register_channel(
                topic, "cdr", schema, {"offered_qos_profiles": ""}
            )
        self._writer.add_message(self._channels[key], time_ns, raw, time_ns, self._counts[key])
        self._counts[key] += 1
        self._first, self._last = min(self._first, time_ns), max(self._last, time_ns)

    def flush(self) -> None:
        """What has been written so far will survive the death of this process."""
        self._writer.flush()
        self._stream.flush()

    def close(self) -> None:
        """Finishes the bag."""
        with self._stream:
            self._writer.finish()
        metadata = {"rosbag2_bagfile_information": self._describe()}
        text = yaml.dump(metadata, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))
        write_atomically(self._path.parent / METADATA, text.encode())

    def _describe(self) -> dict[str, Any]:
        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first},
                "duration": {"nanoseconds": self._last - self._first},
                "message_count": self._counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": topic,
                    "type": message_type,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                },
                "message_count": count,
            }
            for (topic, message_type), count in self._counts.items()
        ]
        return {
            "version": _METADATA_VERSION,
            "storage_identifier": "mcap",
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
            "topics_with_message_count": topics,
            **extent(),
        }
