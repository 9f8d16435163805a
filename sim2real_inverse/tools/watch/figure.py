"""The robot in the page's scene."""

import mujoco
import numpy as np
import trimesh
import viser

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.model import Robot

_SHOWN_GROUPS = 3  # As in MuJoCo's own viewer.
_ROUND = 12  # Facets around a round shape.


class Figure:
    """A mesh for each body. Its nodes are numbered, since a name may hold anything."""

    def __init__(
        self,
        scene: viser.SceneApi,
        name: str,
        robot: Robot,
        colour: tuple[int, int, int],
        opacity: float | None = None,
    ) -> None:
        """One with an `opacity` is a ghost, and leaves out what is fixed to the world."""
        self._model, self._data = robot.model, mujoco.MjData(robot.model)
        self._root = scene.add_frame(f"/{name}", show_axes=False, visible=False)
        self._bodies = {
            body: scene.add_mesh_simple(
                f"/{name}/{body}",
                mesh.vertices,
                mesh.faces,
                color=colour,
                opacity=opacity,
                flat_shading=True,
                cast_shadow=False,
            )
            for body, mesh in _body_meshes(robot.model).items()
            if opacity is None or robot.model.body_weldid[body]
        }

    def show(self, qpos: Array | None) -> None:
        """With None it is hidden."""
        self._root.visible = qpos is not None
        if qpos is not None:
            self._data.qpos[:] = qpos
            mujoco.mj_kinematics(self._model, self._data)
            for body, node in self._bodies.items():
                node.position, node.wxyz = self._data.xpos[body], self._data.xquat[body]


def bounds(robot: Robot) -> tuple[Array, float]:
    """The middle of the robot at home, and its size, m."""
    data = mujoco.MjData(robot.model)
    data.qpos[:] = robot.base.ground.place(robot.home_qpos)
    mujoco.mj_kinematics(robot.model, data)
    points = np.vstack([data.xpos[1:], data.geom_xpos[robot.model.geom_bodyid > 0]])
    least, most = points.min(axis=0), points.max(axis=0)
    return (least + most) / 2, max(0.3, float(np.linalg.norm(most - least)))


def _body_meshes(model: mujoco.MjModel) -> dict[int, trimesh.Trimesh]:
    meshes = {}
    for body in range(model.nbody):
        geoms = np.flatnonzero(model.geom_bodyid == body)
        shown = geoms[(model.geom_group[geoms] < _SHOWN_GROUPS) & (model.geom_rgba[geoms, 3] > 0)]
        parts = []
        for geom in shown if len(shown) or not body else geoms:
            if (part := _shape(model, int(geom))) is not None:
                pose = trimesh.transformations.quaternion_matrix(model.geom_quat[geom])
                pose[:3, 3] = model.geom_pos[geom]
                parts.append(part.apply_transform(pose))
        if parts:
            meshes[body] = sum(parts[1:], parts[0])
    return meshes


def _shape(model: mujoco.MjModel, geom: int) -> trimesh.Trimesh | None:
    """None for a plane or a height field, for which the grid stands."""
    size, kinds, make = model.geom_size[geom], mujoco.mjtGeom, trimesh.creation
    shape: trimesh.Trimesh | None = None
    match kinds(model.geom_type[geom]):
        case kinds.mjGEOM_SPHERE:
            shape = make.icosphere(2, size[0])
        case kinds.mjGEOM_ELLIPSOID:
            shape = make.icosphere(2).apply_scale(size)
        case kinds.mjGEOM_CAPSULE:
            shape = make.capsule(2 * size[1], size[0], [_ROUND, _ROUND])
        case kinds.mjGEOM_CYLINDER:
            shape = make.cylinder(size[0], 2 * size[1], 2 * _ROUND)
        case kinds.mjGEOM_BOX:
            shape = make.box(2 * size)
        case kinds.mjGEOM_MESH:
            mesh = model.mesh(model.geom_dataid[geom])
            vertices = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
            faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
            shape = trimesh.Trimesh(vertices.copy(), faces.copy(), process=False)
    return shape
