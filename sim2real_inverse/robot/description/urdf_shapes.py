"""A URDF's collision shapes, in a form that MuJoCo takes."""

import os
from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.files import is_lfs_pointer

_SIZES = ("size", "radius", "length")


class _UnusableError(Exception):
    """Its text says why a shape is left out."""


class Shapes:
    """Takes visuals out of links, and any collision shape that cannot be used."""

    def __init__(self, folder: Path, mesh_folder: str) -> None:
        self._folder, self._mesh_folder = folder, mesh_folder
        self._hulls: dict[str, Array] = {}
        self._names: dict[Path, str] = {}
        self._left_out: dict[str, list[str]] = defaultdict(list)

    @property
    def notes(self) -> list[str]:
        """One for each reason why shapes were left out."""
        return [
            f"collision shapes {why} were left out, so contacts, clearance and limits.workspace"
            f" miss them: {', '.join(dict.fromkeys(links))}"
            for why, links in self._left_out.items()
        ]

    def keep_usable(self, link: Element) -> None:
        """Edits the link."""
        for shape in link.findall("visual"):
            link.remove(shape)
        for shape in link.findall("collision"):
            try:
                self._prepare(shape.find("geometry/*"))
            except _UnusableError as why:
                link.remove(shape)
                self._left_out[str(why)].append(link.get("name", ""))

    def fill_in(self, spec: mujoco.MjSpec) -> None:
        """Gives it the meshes whose files MuJoCo cannot read."""
        for mesh in spec.meshes:
            if (hull := self._hulls.get(Path(mesh.file).name)) is not None:
                mesh.file, mesh.uservert = "", hull.ravel()

    def _prepare(self, geometry: Element | None) -> None:
        if geometry is None:
            raise _UnusableError("of no size")
        if geometry.tag == "mesh":
            file = self._find(geometry.get("filename", ""))
            if file not in self._names:
                self._names[file] = self._name_for(file)
            geometry.set("filename", self._names[file])
        elif any(float(size) <= 0 for key in _SIZES for size in geometry.get(key, "").split()):
            raise _UnusableError("of no size")

    def _find(self, address: str) -> Path:
        folder = self._folder
        near = (folder / self._mesh_folder, folder)
        path, name = address.removeprefix("file://"), Path(address).name
        candidates = [root / path for root in near]
        if address.startswith(("package://", "model://")):
            package, _, inside = address.partition("://")[2].partition("/")
            prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
            roots = [folder, *folder.parents]
            candidates += [root / package / inside for root in roots]
            candidates += [Path(prefix, "share", package, inside) for prefix in prefixes]
            candidates += [root / inside for root in roots[:3]]
        # Last, since visual and collision meshes often share their names.
        for file in (*candidates, *(root / name for root in near)):
            if file.is_file():
                return file.absolute()
        raise _UnusableError("whose mesh files were not found")

    def _name_for(self, file: Path) -> str:
        """MuJoCo knows a mesh by its file's stem alone, so a second of that stem gets a hull."""
        if is_lfs_pointer(file):
            raise _UnusableError("whose mesh files are Git LFS pointers")
        is_first = all(other.stem != file.stem for other in self._names)
        if is_first and _mujoco_reads(file):
            return str(file)
        hull, name = _convex_hull(file), f"{file.stem}_hull_{len(self._hulls)}.stl"
        self._hulls[name] = hull
        return name


def _mujoco_reads(file: Path) -> bool:
    spec = mujoco.MjSpec()
    spec.add_mesh(name="trial", file=str(file))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="trial")
    try:
        spec.compile()
    except ValueError:
        return False
    return True


def _convex_hull(file: Path) -> Array:
    """Its corners, in metres. MuJoCo collides the hull of any mesh."""
    # Few robots need these, and they are slow to import.
    import trimesh
    from scipy.spatial import ConvexHull

    try:
        scene = trimesh.load_scene(file)
        metres = trimesh.units.unit_conversion(scene.units or "meters", "meters")
        points = metres * np.asarray(scene.to_mesh().vertices)
        return points[ConvexHull(points).vertices]
    except Exception:  # Each format's reader has errors of its own.
        raise _UnusableError("whose meshes are flat or unreadable") from None
