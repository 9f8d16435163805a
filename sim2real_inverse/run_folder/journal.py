"""What a run looked like, ten times a second, for `watch`. Nothing learns from it."""

from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

PERIOD = 0.1  # s between glimpses
_MOST_BYTES = 50_000_000  # In each of its two files: two hours of a humanoid.
_KEPT = 72_000  # Glimpses in a reader's memory, which is as long.


@dataclass(frozen=True)
class Glimpse:
    """A line of JSON."""

    state: str = ""
    reason: str = ""
    """For a fault."""
    policy: str = ""
    qpos: list[float] = field(default_factory=list)
    """As measured, with a floating base at the origin."""
    ghost: list[float] | None = None
    """Where the simulator has got to, from the robot's state 0.1 s before."""
    deviation: float | None = None
    """The RMS distance between their joints, rad."""
    task_error: float | None = None
    correction: float = 0.0
    """The RMS difference of the commands from the policy's own, in their unit."""
    model: int = 0
    """The version that corrects, or zero."""
    withheld: str = ""
    """Why none does, though one has been accepted."""
    contact: float | None = None
    """The force, while an arm is in contact, N."""
    news: list[str] = field(default_factory=list)


_LINE = TypeAdapter(Glimpse)


def _older(path: Path) -> Path:
    return path.with_suffix(".1.jsonl")


def append(path: Path, glimpse: Glimpse) -> None:
    """A full file takes the place of the one before it."""
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as stream:
        stream.write(_LINE.dump_json(glimpse, exclude_defaults=True) + b"\n")
        if stream.tell() > _MOST_BYTES:
            path.replace(_older(path))


class JournalReader:
    def __init__(self, path: Path) -> None:
        self._path, self._offset = path, 0
        self.glimpses: deque[Glimpse] = deque(maxlen=_KEPT)
        self._read(_older(path))
        self._offset = 0

    def catch_up(self) -> int:
        """Reads what has been written since. Returns the number of new glimpses."""
        count = 0
        if self._offset > (self._path.stat().st_size if self._path.exists() else 0):
            count, self._offset = self._read(_older(self._path)), 0
        return count + self._read(self._path)

    def _read(self, path: Path) -> int:
        count = 0
        with suppress(FileNotFoundError), path.open("rb") as stream:
            stream.seek(self._offset)
            # The last line may be half written, and a crash leaves one that always is.
            for line in (line for line in stream if line.endswith(b"\n")):
                self._offset += len(line)
                with suppress(ValueError):
                    self.glimpses.append(_LINE.validate_json(line))
                    count += 1
        return count
