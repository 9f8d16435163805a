"""Keeping a model small, since each twin is a copy of it that is made while the robot runs."""

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.robot.rotations import rotated

_HEAVY = 4e6  # Bytes, which take about a millisecond to copy.
# A hull keeps its furthest vertex in so many directions, if it collides and if it only shows.
_COLLIDING, _SHOWN = 160, 32
_THICKNESS = 1e-4  # m, so that a flat one has a hull


def lightened(spec: mujoco.MjSpec, model: mujoco.MjModel) -> mujoco.MjModel:
    """`model`, which is compiled from `spec`; or if it is heavy, the same with no textures and with
    each mesh's convex hull. MuJoCo collides with nothing else, so it moves alike."""
    if model.nbuffer < _HEAVY:
        return model
    spec.compiler.settotalmass = -1
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    for body in spec.bodies[1:]:
        set_inertia(body, model.body(body.id))
    is_mesh = model.geom_type == int(mujoco.mjtGeom.mjGEOM_MESH)
    fitted = {geom.meshname for geom in spec.geoms if not is_mesh[geom.id]}
    for index, mesh in enumerate(spec.meshes):
        if mesh.name not in fitted:
            hull = rotated(model.mesh_quat[index], _hull(model, index)) + model.mesh_pos[index]
            mesh.file, mesh.uservert = "", hull.ravel()
            mesh.userface = mesh.usernormal = mesh.usertexcoord = []
            mesh.userfacenormal = mesh.userfacetexcoord = []
            mesh.scale, mesh.refpos, mesh.refquat = np.ones(3), np.zeros(3), [1, 0, 0, 0]
            mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    for material in spec.materials:
        material.textures = [""] * len(material.textures)
    for texture in list(spec.textures):
        spec.delete(texture)
    return spec.compile()


def set_inertia(body: mujoco.MjsBody, compiled: object) -> None:
    """To that of a compiled model's body, whatever its geoms."""
    mass, body.ipos, body.iquat, body.inertia = (
        getattr(compiled, key) for key in ("mass", "ipos", "iquat", "inertia")
    )
    body.explicitinertial, body.mass, body.fullinertia[0] = True, mass[0], np.nan
    body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT


def _hull(model: mujoco.MjModel, mesh: int) -> Array:
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    count = _SHOWN
    if (at := model.mesh_graphadr[mesh]) >= 0:
        count, corners = _COLLIDING, model.mesh_graph[at]
        vertices = vertices[model.mesh_graph[at + 2 + corners :][:corners]]
    outline = vertices
    if len(vertices) > count:
        outline = vertices[np.unique((vertices @ _directions(count)).argmax(axis=0))]
    return np.vstack([outline, outline.mean(axis=0) + _THICKNESS * np.eye(3)])


def _directions(count: int) -> Array:
    """Evenly over a sphere, along a Fibonacci spiral."""
    heights, turns = np.linspace(-1, 1, count), np.pi * (3 - 5**0.5) * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    return np.array([radii * np.cos(turns), radii * np.sin(turns), heights], np.float32)
