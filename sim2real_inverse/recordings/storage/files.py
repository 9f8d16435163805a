"""Finding a bag's storage files, and reading each as what it is, whatever its name."""

import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.storage import mcap, ros1, sqlite
from sim2real_inverse.recordings.storage.limits import ZSTD_MAGIC
from sim2real_inverse.recordings.storage.scan import Scan

METADATA = "metadata.yaml"
_STORAGE = re.compile(r"[^.].*\.(mcap|db3|sqlite3?|bag(\.active)?)(\.zstd?)?", re.IGNORECASE)
_TABLES = (".csv", ".tsv", ".txt", ".dat")
_DATASETS = (".parquet", ".hdf5", ".h5", ".npz")
LEROBOT_INFO = "meta/info.json"
_LARGEST_METADATA = 1 << 24  # Bytes, far beyond any real metadata.yaml.
_SPARE_BYTES = 100e6  # Of the disk, that a decompressed copy must leave free.


def is_table(path: Path) -> bool:
    """By its name."""
    return path.suffix.lower() in _TABLES and not path.is_dir()


def is_dataset(path: Path) -> bool:
    """A LeRobot folder, or by its name a file of arrays."""
    return (path / LEROBOT_INFO).is_file() if path.is_dir() else path.suffix.lower() in _DATASETS


def find_bags(path: Path) -> list[Path]:
    """The bag at `path`; or those of a run folder, or of a folder of any kind of recording."""
    if path.name == METADATA and path.is_file():
        path = path.parent
    if not path.exists():
        raise InputError(f"no bag at {path}")
    if not path.is_dir() or is_dataset(path) or storage_files(path):
        return [path]
    folder = path / "bags" if (path / "bags").is_dir() else path
    inside = sorted((p for p in folder.iterdir() if p.name[0] != "."), key=_natural_order)
    bags = [bag for bag in inside if bag.is_dir() and storage_files(bag)]
    bags += [file for file in inside if is_dataset(file) and file not in bags]
    if not (bags := bags or [file for file in inside if file.suffix.lower() in _TABLES[:2]]):
        raise InputError(f"{path} holds no .mcap, .db3, .bag or .csv file, and no dataset")
    return bags


def refuse_output_in(inputs: Iterable[Path], out: Path) -> None:
    """Raises if writing to `out` would change a recording."""
    for given in (path.resolve() for path in inputs):
        is_bag = given.is_dir() and storage_files(given)
        if given == out.resolve() or (is_bag and given in out.resolve().parents):
            raise InputError(f"{out} would be written into the input {given}; choose another --out")


def storage_files(bag: Path) -> list[Path]:
    """The files that hold a bag's messages."""
    if not bag.is_dir():
        return [bag]
    if is_dataset(bag):
        return sorted(bag.glob("data/**/[!.]*.parquet"))
    files = {file for file in bag.iterdir() if _STORAGE.fullmatch(file.name) and file.is_file()}
    # Playing a compressed bag leaves a decompressed copy beside each file.
    copies = {file.with_suffix("") for file in files if file.suffix.startswith(".zst")}
    return sorted(files - copies, key=_natural_order)


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"([0-9]+)", path.name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def scan_bag(bag: Path, scan: Scan) -> None:
    """A file that cannot be read at all is one of `scan.problems`, unless none can."""
    files, refusals, before = storage_files(bag), [], sum(scan.counts.values())
    for file in files:
        try:
            scan.problems += [f"{file.name} {loss}" for loss in _read(file, scan)]
        except InputError as error:
            refusals.append(f"{file}: {error}")
        except OSError as error:
            refusals.append(f"cannot read {file}: {error.strerror}")
        scan.flush()
    if len(refusals) == len(files):
        raise InputError(refusals[0] if refusals else f"{bag} holds no storage file")
    scan.problems += refusals
    claimed, found = _claimed_count(bag / METADATA), sum(scan.counts.values()) - before
    if claimed is not None and claimed != found:
        scan.problems.append(f"{METADATA} lists {claimed} messages, and the files hold {found}")


def _read(file: Path, scan: Scan, may_be_compressed: bool = True) -> list[str]:
    if not file.is_file():
        raise InputError("it is not a regular file")
    with file.open("rb") as stream:
        start, size = stream.read(len(sqlite.MAGIC)), file.stat().st_size
        if start.startswith(mcap.MAGIC):
            return mcap.McapFile(scan).read(stream, size)
        if start.startswith(ros1.MAGIC):
            return ros1.Ros1File(scan).read(stream, size)
        if start == sqlite.MAGIC:
            return sqlite.read_sqlite(file, scan)
        if not (may_be_compressed and start.startswith(ZSTD_MAGIC)):
            what = "is empty" if not size else "is not a readable MCAP, SQLite or ROS 1 bag"
            raise InputError(f"it {what}")
        stream.seek(0)
        with tempfile.NamedTemporaryFile(prefix="sim2real_") as copy:
            room = shutil.disk_usage(copy.name).free - _SPARE_BYTES
            for piece in scan.expansion.pieces(stream, "zstd"):
                if copy.tell() > room:
                    raise InputError(
                        "there is no room to decompress it; set TMPDIR to a larger disk"
                    )
                copy.write(piece)
            copy.flush()
            return _read(Path(copy.name), scan, may_be_compressed=False)


def _claimed_count(metadata: Path) -> int | None:
    """Metadata is only compared with the files, so any fault in it is harmless."""
    try:
        with metadata.open("rb") as stream:
            text = stream.read(_LARGEST_METADATA)
    except OSError:
        return None
    found = re.search(rb"^ {2}message_count: *([0-9]{1,18})\s*$", text, re.MULTILINE)
    return int(found[1]) if found else None
