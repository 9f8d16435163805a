"""The normal equations of a view, with all that is not geometry left free."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.learning.camera.look_fit import Fitted, Frames, blurred, picture_terms
from sim2real_inverse.vision.camera_twin import VIEW_SIZE
from sim2real_inverse.vision.twin_renderer import shaded


def normal_equations(
    frames: Frames, fitted: Fitted, slopes: Array, behind: Array, variance: float
) -> tuple[Array, Array]:
    """The matrix, and each picture's pull. `slopes` are the pictures' derivatives by the view, and
    `behind` is what the robot hides."""
    # Elsewhere the slopes are zero.
    near = frames.cover[..., 0].max(axis=0) > 0
    front, shade = shaded(frames.lit, fitted.look)
    weights, residual = fitted.weights[:, near], fitted.residual[:, near]
    rows = slopes[:, near]
    if len(fitted.look.light) > 1:
        rows = np.concatenate([rows, *_nuisances(frames, fitted, front, behind, near)], axis=-1)
    if frames.is_fixed:
        # What is the same in all pictures may be the backdrop, or a highlight on a link at rest.
        still = shade[:, near] + shade.mean() * frames.cover[:, near] * (len(fitted.look.light) > 1)
        amount = (weights * still**2).sum(axis=0) + 1e-4 * np.mean(still**2)
        usual = np.einsum("np,npcv->pcv", (weights * still)[..., 0], rows) / amount[..., None]
        rows -= still[..., None] * usual
    weighed = (weights[..., None] * rows).reshape(len(rows), -1, rows.shape[-1]).swapaxes(1, 2)
    normal = (weighed @ rows.reshape(len(rows), -1, rows.shape[-1])).sum(0, float) / variance
    pulls = (weighed @ residual.reshape(len(rows), -1, 1))[..., 0].astype(float) / variance
    # The Schur complement, with a wide prior on the nuisances.
    view, rest = slice(VIEW_SIZE), slice(VIEW_SIZE, None)
    follow = np.linalg.solve(
        normal[rest, rest] + np.eye(len(normal) - VIEW_SIZE), normal[rest, view]
    )
    return normal[view, view] - normal[view, rest] @ follow, pulls[:, view] - pulls[
        :, rest
    ] @ follow


def _nuisances(
    frames: Frames, fitted: Fitted, front: Array, behind: Array, near: Array
) -> list[Array]:
    """Derivatives by ways in which a robot looks unlike its drawing. Each would otherwise pass for
    a change of distance."""
    look, cover = fitted.look, frames.cover
    edges = np.hypot(*np.gradient(cover, axis=(1, 2)))
    thicker = edges * (front / (cover + 0.02) - behind)
    softer = blurred(drawn := frames.pictures - fitted.residual, 0.5) - drawn
    shading = frames.lit[:, near, None, :-1] * look.albedo.T[..., None]
    uneven = front[:, near, :, None] * picture_terms(near.shape)[near.ravel(), None]
    parts = np.stack([thicker[:, near], softer[:, near]], -1), shading, uneven
    return [own.reshape(*own.shape[:3], -1).astype(np.float32) for own in parts]
