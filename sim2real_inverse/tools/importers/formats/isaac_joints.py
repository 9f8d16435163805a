"""Resolving Isaac Lab's patterns of joint names. The order is PhysX's, which env.yaml omits."""

import re
from itertools import pairwise

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.fields import as_list
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.formats.isaac_descriptors import articulation_in, joint_ranges
from sim2real_inverse.tools.importers.request import Content, Request

_DESCRIPTORS = "IO_descriptors.yaml"


class IsaacJoints:
    def __init__(self, request: Request, asset: str, ordering: object = None) -> None:
        """`ordering` is the asset's `joint_ordering`: a list of names, or a convention's name."""
        self._request, self._order = request, request.joints
        self.asset, folder = asset, request.file.absolute().parent
        usual = (folder / _DESCRIPTORS, folder.parent / "io_descriptors" / _DESCRIPTORS)
        file = request.descriptors or next((path for path in usual if path.is_file()), None)
        self.ranges: dict[str, list[float]] = {}
        if self._order is None and file is not None:
            articulation = articulation_in(read_data(file), asset)
            self._order, self.ranges = articulation["joint_names"], joint_ranges(articulation)
        if self._order is None and isinstance(ordering, list):
            self._order = ordering
        elif self._order is None and ordering:
            request.note(f"joint_ordering is {ordering}, which does not say the order itself")
        self._names = request.known(self._order or request.robot_joints, "the order of joints")

    def chosen(self, entity: Content | None) -> list[str]:
        """Those of a `SceneEntityCfg`, which goes by names, by indices, or else takes all."""
        entity = entity or {}
        indices = entity.get("joint_ids")
        if entity.get("joint_names") or not isinstance(indices, list):
            return self.select(entity.get("joint_names"), entity.get("preserve_order", False))
        names = self.select(None, False)
        # A slice is dumped as its three arguments, of which the step is null.
        is_slice = len(indices) == 3 and None in indices
        return names[slice(*indices)] if is_slice else [names[index] for index in indices]

    def select(self, patterns: list[str] | str | None, preserve_order: bool) -> list[str]:
        """The joints that match. Raises for a pattern that matches none."""
        groups = []
        for pattern in as_list(patterns or ".*"):
            groups.append([name for name in self._names if re.fullmatch(pattern, name)])
            if not groups[-1]:
                raise InputError(f"no joint matches {pattern!r} among {', '.join(self._names)}")
        if not preserve_order:
            groups = [[name for name in self._names if any(name in group for group in groups)]]
        if self._order is None and not all(map(self._is_chain, groups)):
            raise InputError(
                f"{self._request.file.name} does not say the order of a branching robot's joints;"
                f" give --descriptors {_DESCRIPTORS}, or --joints with what Isaac Lab prints for"
                " robot.joint_names"
            )
        return [name for group in groups for name in group]

    def _is_chain(self, names: list[str]) -> bool:
        """Along a single chain, every way to walk the tree gives the same order. Of fingers that
        move alike, it does not matter."""
        model, ratios = self._request.compiled, self._request.ratios
        names = [name for at, name in enumerate(names) if 1 not in ratios(name, names[at - 1 : at])]
        for upper, lower in pairwise(int(model.joint(name).dofadr[0]) for name in names):
            while lower > upper:
                lower = model.dof_parentid[lower]
            if lower != upper:
                return False
        return True
