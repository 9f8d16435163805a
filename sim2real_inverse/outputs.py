"""Where a verb writes: checked before the work, and never over a file of the user's."""

import itertools
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.files import write_atomically

# What the suite's own files hold, within their first or last few kilobytes.
_MARKS = {
    ".htm": rb"<footer>sim2real_inverse ",
    ".html": rb"<footer>sim2real_inverse ",
    ".json": rb'\A\{\n "format": \d+,?\n',
    ".onnx": rb"\A\x08.\x12.sim2real_inverse",
    ".png": rb"Software\x00sim2real_inverse",
    ".safetensors": rb'\A.{8}\{"__metadata__":\{"sim2real_inverse"',
    ".xml": rb"<!-- ?A twin, from sim2real_inverse",
    ".yaml": rb"\A# (Least and greatest values, three|What costs the policy most"
    rb"|A trajectory from sim2real_inverse)",
    ".urdf": rb"<!-- ?A twin, from sim2real_inverse",
    ".py": rb'\A"""A twin, from sim2real_inverse',
}
_MARK_BYTES = 4096  # At each end of a file, within which every mark lies.


def is_own(path: Path) -> bool:
    """Whether the suite wrote this file."""
    if path.suffix.lower() not in _MARKS or not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(_MARK_BYTES)
        stream.seek(max(0, path.stat().st_size - _MARK_BYTES))
        return bool(re.search(_MARKS[path.suffix.lower()], start + stream.read(), re.DOTALL))


def require_writable(folder: Path) -> None:
    """Whether or not it exists yet. Nothing is left behind."""
    nearest = next(p for p in (folder, *folder.absolute().parents) if p.is_symlink() or p.exists())
    if not nearest.is_dir():
        raise InputError(f"cannot write in {folder}: {nearest} is not a folder")
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None


def check_outputs(paths: Iterable[Path], replace: bool = True) -> None:
    """For files that are written together. `replace` allows an earlier result in their place."""
    paths = list(paths)
    for folder in dict.fromkeys(path.parent for path in paths):
        require_writable(folder)
    existing = [path for path in paths if path.is_symlink() or path.exists()]
    for path in filter(Path.is_dir, existing):
        raise InputError(f"{path} is a folder, where a file is to be written")
    if existing and not any(map(is_own, existing)):
        raise InputError(
            f"{existing[0]} exists, and sim2real_inverse did not write it; choose another place"
        )
    if existing and not replace:
        raise InputError(f"{existing[0]} exists; choose another --out, or replace it with --force")


def write_output(path: Path, content: bytes) -> None:
    """What is there is kept under a number, unless it is an earlier result."""
    if path.is_file() and not is_own(path) and path.read_bytes() != content:
        set_aside(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)


@contextmanager
def tentative_output(path: Path, content: bytes) -> Iterator[Path]:
    """For a file that the work reads. If the work fails, the folder is put back as it was."""
    with ExitStack() as undo:
        if path.exists() and path.read_bytes() != content:
            undo.callback(set_aside(path).rename, path)
        if not path.exists():
            write_output(path, content)
            undo.callback(path.unlink)
        yield path
        undo.pop_all()


def set_aside(path: Path, stem: str | None = None) -> Path:
    """As `STEM.1.SUFFIX`, or the next number that is free."""
    names = (f"{stem or path.stem}.{number}{path.suffix}" for number in itertools.count(1))
    return path.rename(next(free for free in map(path.with_name, names) if not free.exists()))
