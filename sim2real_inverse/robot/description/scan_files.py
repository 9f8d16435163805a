"""Reading a mesh or a point cloud, as points on its surface."""

import array
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line, require_extra, unknown
from sim2real_inverse.files import is_lfs_pointer
from sim2real_inverse.robot.rotations import rotated
from sim2real_inverse.schema.scans import ScanConfig

_LARGEST_FILE = 500e6  # Bytes.
_MOST_POINTS = 5_000_000  # Drawn from one mesh.
_POINTS_A_CELL = 16  # So that one cell in millions is missed.
_SUFFIXES = (".ply", ".pcd", ".xyz", ".obj", ".stl", ".off", ".glb", ".gltf", ".dae")
_SEPARATOR, _UNIT = re.compile(r"\s*[,;]\s*|\s+"), re.compile(r" ?[(\[].*?[)\]]")
_NUMERAL = re.compile(r"[-+(]*[\d.]+(e[-+]?\d+)?[-)]?")
_WIDEST = 300.0  # m, beyond which a scan is in another unit


def scanned_points(scan: ScanConfig) -> Array:
    """In the world's frame, and dense enough to fill each cell that a mesh passes through."""
    if (state := scan.file.stat()).st_size > _LARGEST_FILE:
        raise InputError(f"scans: {scan.file} is over 500 MB; crop or thin it")
    points = _read(scan.file, scan.scale, scan.resolution, state.st_mtime_ns)
    mujoco.mju_euler2Quat(turn := np.empty(4), np.array(scan.rpy), "XYZ")
    return np.add(rotated(turn, points), scan.position)


@lru_cache(maxsize=4)
def _read(file: Path, scale: float, resolution: float, _changed: int) -> Array:
    if (suffix := file.suffix.lower()) not in _SUFFIXES:
        raise InputError(f"scans: {unknown('kind of file', suffix, _SUFFIXES)}")
    if is_lfs_pointer(file):
        raise InputError(f"scans: {file} is a Git LFS pointer; get it with `git lfs pull`")
    try:
        points, triangles = {".pcd": _cloud, ".xyz": _table}.get(suffix, _geometry)(file)
    except InputError:
        raise
    except Exception as error:  # The readers' errors share no narrower base.
        raise InputError(f"scans: cannot read {file}: {one_line(error)[:200]}") from None
    # A depth camera's cloud has NaN wherever it saw nothing.
    points = scale * points[np.isfinite(points).all(axis=1)].astype(float)
    if not len(points):
        raise InputError(f"scans: {file} holds no points")
    if (width := np.ptp(points, axis=0).max()) > _WIDEST:
        raise InputError(f"scans: {file} is {width:.0f} m wide; if it is in mm, set scale: 0.001")
    return np.vstack([points, _on_triangles(scale * triangles, resolution)])


def _cloud(file: Path) -> tuple[Array, Array]:
    require_extra("pypcd4", "vision", "a .pcd file")
    from pypcd4.pypcd4 import PointCloud

    return PointCloud.from_path(file).numpy(("x", "y", "z")), np.empty((0, 3, 3))


def _table(file: Path) -> tuple[Array, Array]:
    """The columns that a header calls x, y and z, or else the first three."""
    text = unicodedata.normalize("NFKC", file.read_text("utf-8-sig", "replace"))
    # Beside another separator, a comma is a decimal mark.
    if re.search(r"\d,\d+[;\t ]+[-−]?\d", text[:10_000]):
        text = text.replace(",", ".")
    points, columns = array.array("d"), [0, 1, 2]
    for number, line in enumerate(text.replace("−", "-").replace('"', "").lower().splitlines(), 1):
        cells = _SEPARATOR.split(line.strip())
        try:
            points.extend([float(cells[column]) for column in columns])
        except (ValueError, IndexError):
            names = _SEPARATOR.split(_UNIT.sub("", line).strip().lstrip("#/ "))
            if {*"xyz"} <= {*names}:
                columns = [names.index(axis) for axis in "xyz"]
            # A point that is left out is an obstacle that is not seen.
            elif sum(bool(_NUMERAL.fullmatch(cell)) for cell in cells) > max(1, len(cells) / 2):
                raise InputError(
                    f"scans: line {number} of {file} is not x, y and z: {line[:60]!r}"
                ) from None
    return np.reshape(points, (-1, 3)), np.empty((0, 3, 3))


def _geometry(file: Path) -> tuple[Array, Array]:
    import trimesh

    parts = trimesh.load_scene(file, file.suffix.lower()[1:], process=False).dump()
    points = [np.empty((0, 3)), *(getattr(part, "vertices") for part in parts)]  # noqa: B009
    triangles = [part.triangles for part in parts if isinstance(part, trimesh.Trimesh)]
    return np.vstack(points), np.vstack([np.empty((0, 3, 3)), *triangles])


def _on_triangles(triangles: Array, resolution: float) -> Array:
    sides = triangles[:, 1:] - triangles[:, :1]
    areas = np.nan_to_num(np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1) / 2)
    if (wanted := _POINTS_A_CELL * areas / resolution**2).sum() > _MOST_POINTS:
        raise InputError(f"scans: {areas.sum():.0f} m^2 is too much; crop it, or raise resolution")
    random = np.random.default_rng(0)
    rows = np.repeat(np.arange(len(areas)), (wanted + random.random(len(areas))).astype(int))
    shares = random.random((len(rows), 2))
    shares = np.where(shares.sum(axis=1, keepdims=True) > 1, 1 - shares, shares)
    return np.add(triangles[rows, 0], np.einsum("ns,nsx->nx", shares, sides[rows]))
