"""MuJoCo's renderer, off screen."""

import importlib
import os
import threading
import weakref
from typing import Any

import mujoco
import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError, one_line

_PLATFORMS = ("egl", "osmesa", "glfw")
_thread = threading.local()


def require_opengl() -> Any:
    """This thread's context, made current. Unless `MUJOCO_GL` names another, it is EGL's, which
    needs no display and no GPU."""
    if not hasattr(_thread, "context"):
        # Mesa's own threads cost more than they save on small pictures, and take the loop's cores.
        os.environ.setdefault("LP_NUM_THREADS", "0")
        named = os.environ.get("MUJOCO_GL", "").lower()
        try:
            platform = importlib.import_module(f"mujoco.{named if named in _PLATFORMS else 'egl'}")
            _thread.context, _thread.buffers = platform.GLContext(16, 16), []
        except Exception as error:  # PyOpenGL fails in many ways where a library is absent.
            raise InputError(
                "rendering needs OpenGL: install libegl1 and libgl1-mesa-dri, or libosmesa6 and set"
                f" MUJOCO_GL=osmesa ({one_line(error)[:200]})"
            ) from None
    _thread.context.make_current()
    return _thread.context


class Canvas:
    """It belongs to the thread that made it."""

    def __init__(
        self, model: mujoco.MjModel, width: int, height: int, samples: int, shadow_size: int
    ) -> None:
        self._gl, self._model = require_opengl(), model
        # The garbage collector might free them in another thread, and so in another context.
        _thread.buffers = [(owner, own) for owner, own in _thread.buffers if owner() is not None]
        model.vis.global_.offwidth, model.vis.global_.offheight = width, height
        model.vis.quality.offsamples, model.vis.quality.shadowsize = samples, shadow_size
        buffers = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        _thread.buffers.append((weakref.ref(self), buffers))
        self._buffers, self._area = buffers, mujoco.MjrRect(0, 0, width, height)
        self.scene, self.options = (
            mujoco.MjvScene(model, 2 * model.ngeom + 1000),
            mujoco.MjvOption(),
        )
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._geoms = np.empty(0, int)

    def show(self, data: mujoco.MjData, camera: int) -> None:
        """Takes the scene, for the pictures that follow."""
        self._camera.fixedcamid = camera
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, data, self.options, None, self._camera, everything, self.scene
        )

    def colours(self, shadows: bool = True) -> Array:
        """Bytes of red, green and blue."""
        return self._draw(shadows, False, False)[0]

    def surfaces(self) -> tuple[Array, Array]:
        """Each pixel's geom, or -1; and its depth, m."""
        codes, depth = self._draw(False, True, True)
        if len(self._geoms) != self.scene.ngeom + 1:
            self._geoms = np.full(self.scene.ngeom + 1, -1)
            for shown in self.scene.geoms[: self.scene.ngeom]:
                if shown.objtype == int(mujoco.mjtObj.mjOBJ_GEOM) and shown.segid >= 0:
                    self._geoms[shown.segid + 1] = shown.objid
        near, far = self.scene.camera[0].frustum_near, self.scene.camera[0].frustum_far
        numbers = codes[..., 0] + 256 * codes[..., 1].astype(np.int32)
        return self._geoms.take(numbers, mode="clip"), near / (1 - depth * (1 - near / far))

    def _draw(self, shadows: bool, as_numbers: bool, with_depth: bool) -> tuple[Array, Array]:
        flags, flag, shape = (
            self.scene.flags,
            mujoco.mjtRndFlag,
            (self._area.height, self._area.width),
        )
        flags[flag.mjRND_SHADOW] = shadows
        flags[flag.mjRND_SEGMENT] = flags[flag.mjRND_IDCOLOR] = as_numbers
        colours, depth = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
        self._gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        mujoco.mjr_render(self._area, self.scene, self._buffers)
        mujoco.mjr_readPixels(colours, depth if with_depth else None, self._area, self._buffers)
        return colours[::-1], depth[::-1]
