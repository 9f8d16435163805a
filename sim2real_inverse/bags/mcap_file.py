"""Reading an MCAP file from its start, so that one with no end still gives up what it has."""

import struct
from collections.abc import Iterator
from pathlib import Path

from mcap.exceptions import McapError
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader

Entry = tuple[int, str, str, bytes]
"""Log time in nanoseconds, topic, type and content."""


def whole_messages(path: Path) -> Iterator[Entry]:
    types: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as stream:
        try:
            for record in StreamReader(stream).records:
                if isinstance(record, Schema):
                    types[record.id] = record.name
                elif isinstance(record, Channel):
                    channels[record.id] = record.topic, types.get(record.schema_id, "")
                elif isinstance(record, Message):
                    yield record.log_time, *channels[record.channel_id], record.data
        except (McapError, struct.error):
            return
