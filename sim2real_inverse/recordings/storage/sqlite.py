"""rosbag2's SQLite files, of every schema version."""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.recordings.storage.limits import LARGEST_RECORD
from sim2real_inverse.recordings.storage.scan import Pile, Scan, Topic

MAGIC = b"SQLite format 3\0"
_CUT = "is cut short or damaged; the messages before that were read"


def read_sqlite(path: Path, scan: Scan) -> list[str]:
    """Returns what was lost."""
    with path.open("rb") as stream:
        header = stream.read(32)
    page = int.from_bytes(header[16:18], "big")
    page, size = page if page > 1 else 1 << 16, path.stat().st_size
    is_cut = size % page or size < page * int.from_bytes(header[28:32], "big")
    logs = [log for end in ("-wal", "-journal") if (log := Path(f"{path}{end}")).is_file()]
    if not is_cut and not any(log.stat().st_size for log in logs):
        # Without `immutable`, SQLite would leave files of its own beside the bag.
        return _read(f"{path.absolute().as_uri()}?mode=ro&immutable=1", scan)
    with tempfile.TemporaryDirectory(prefix="sim2real_") as scratch:
        for file in (path, *logs):
            shutil.copyfile(file, Path(scratch, file.name))
        copy = Path(scratch, path.name)
        # SQLite would fill a partial page with zeros, and pass them off as messages.
        os.truncate(copy, size - size % page)
        return _read(copy.as_uri(), scan) or [_CUT] * bool(is_cut and not logs)


def _read(uri: str, scan: Scan) -> list[str]:
    with closing(sqlite3.connect(uri, uri=True)) as database:
        database.text_factory = lambda raw: raw.decode(errors="replace")
        try:
            # This makes SQLite accept a file that is shorter than its header says.
            database.execute("PRAGMA writable_schema = ON")
            piles = _topics(database, scan)
        except sqlite3.DatabaseError as error:
            raise InputError(f"its list of topics cannot be read: {one_line(error)}") from None
        wanted = ", ".join(str(number) for number, pile in piles.items() if pile.keep)
        query = (
            f"SELECT topic_id, CAST(timestamp AS INTEGER), CASE WHEN topic_id IN ({wanted})"
            " THEN CAST(data AS BLOB) END FROM messages NOT INDEXED"
        )
        try:
            for number, time, content in database.execute(query):
                if (pile := piles.get(number)) is not None and time is not None:
                    pile.times.append(time)
                    if pile.keep:
                        content = scan.expansion.message(content or b"")[: pile.keep]
                        pile.contents.append(content)
                    scan.has_read(100 + len(content or b""))
        except sqlite3.DataError:
            raise InputError(f"a message is over the limit of {LARGEST_RECORD >> 30} GiB") from None
        except sqlite3.DatabaseError:
            return [_CUT]
    return []


def _topics(database: sqlite3.Connection, scan: Scan) -> dict[int, Pile]:
    listing = "SELECT name FROM sqlite_master WHERE type = 'table'"
    tables = {name for (name,) in database.execute(listing)}
    if not {"topics", "messages"} <= tables:
        raise InputError("it is an SQLite file, but has no tables of topics and messages")
    definitions = {}
    if "message_definitions" in tables:
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions"
        try:
            definitions = dict(database.execute(query))
        except sqlite3.DatabaseError:
            pass  # Standard types need none.
    rows = database.execute("SELECT id, name, type, serialization_format FROM topics")
    return {
        int(number): scan.pile(
            Topic(str(name), str(kind), str(form), str(definitions.get(kind, "")))
        )
        for number, name, kind, form in rows
    }
