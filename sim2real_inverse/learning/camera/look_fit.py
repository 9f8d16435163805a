"""Fitting colours, lights and the backdrop to pictures whose geometry is given."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from sim2real_inverse.arrays import Array
from sim2real_inverse.vision.camera_twin import Look
from sim2real_inverse.vision.twin_renderer import shaded

# Of one picture: the weight of its neighbours, for a pixel of the backdrop that the robot hides.
_UNSEEN = 0.05
_FINEST = 0.004  # The least noise that is believed, so that a clean picture has outliers too.


class Frames(NamedTuple):
    """Pictures, and what was rendered for them. All are blurred alike."""

    pictures: Array
    is_valid: Array
    cover: Array
    lit: Array
    is_fixed: bool


class Fitted(NamedTuple):
    look: Look
    residual: Array
    weights: Array
    """Small where a pixel shows something that was not rendered."""
    cost: float


def blurred(values: Array, sigma: float) -> Array:
    """Of a stack of pictures."""
    return ndimage.gaussian_filter(values, sigma, mode="nearest", truncate=2.5, axes=(1, 2))


def fit_look(frames: Frames, look: Look, rounds: int) -> Fitted:
    """By alternating least squares, with a Cauchy loss. A depth has only its backdrop fitted."""
    weights = frames.is_valid
    for done in range(rounds + 1):
        front, shade = shaded(frames.lit, look)
        if done or look.backdrop.any():
            weights, fitted = _weighed(
                frames, look, frames.pictures - front - shade * look.backdrop
            )
        if done < rounds:
            look = look._replace(
                backdrop=_backdrop(frames, frames.pictures - front, shade, weights)
            )
            look = _colours(frames, look, shade, weights) if len(look.light) > 1 else look
    return fitted


def _weighed(frames: Frames, look: Look, residual: Array) -> tuple[Array, Fitted]:
    squares = np.einsum("...c,...c", residual, residual)[..., None] / residual.shape[-1]
    # The robot is never drawn quite as it looks, so it is judged by its own misfit.
    is_drawn = (frames.cover > 0.1) & (frames.is_valid > 0)
    spread = max(_FINEST, float(np.sqrt(np.median(squares[is_drawn]))) if is_drawn.any() else 0.0)
    weights = frames.is_valid / (1 + squares / (2.5 * spread) ** 2)
    cost = float((frames.is_valid * np.log1p(squares / 0.03**2)).mean())
    return weights, Fitted(look, residual, weights, cost)


def _backdrop(frames: Frames, left: Array, shade: Array, weights: Array) -> Array:
    seen, amount = (weights * shade * left).sum(axis=0), (weights * shade**2).sum(axis=0)
    mean = seen.sum(axis=(0, 1)) / (amount.sum() + 1e-9)
    if not frames.is_fixed:
        return np.add(np.zeros_like(seen), mean)
    prior = _UNSEEN * float(np.mean(shade**2))
    around, known = (ndimage.gaussian_filter(own, 2.0, axes=(0, 1)) for own in (seen, amount))
    return np.divide(seen + prior * (around + prior * mean) / (known + prior), amount + prior)


def _colours(frames: Frames, look: Look, shade: Array, weights: Array) -> Look:
    channels, lights = frames.pictures.shape[-1], len(look.light)
    # The rest of the backdrop explains itself, and would only hold the lights where they are.
    varies = frames.lit[..., -1, -1].std(axis=0) > 0.02
    rows = np.flatnonzero((frames.cover[..., 0] > 0.02) | varies)[::2]
    lit = frames.lit.reshape(-1, *frames.lit.shape[-2:])[rows]
    root, pictures = (
        np.sqrt(weights.ravel()[rows, None]),
        frames.pictures.reshape(-1, channels)[rows],
    )
    backdrop = look.backdrop.reshape(-1, channels)[rows % varies.size]
    lit[:, :-1] *= look.gain.ravel()[rows % varies.size, None, None]
    design = root * (lit[:, :-1] @ look.light)
    left = root * (pictures - shade.ravel()[rows, None] * backdrop)
    # A material that is never seen keeps its colour.
    normal = design.T @ design + 1e-3 * np.eye(design.shape[1])
    albedo = np.maximum(np.linalg.solve(normal, design.T @ left + 1e-3 * look.albedo), 0.0)
    gain = _gain(look.gain, rows % varies.size, design @ albedo, left)
    each = albedo.T @ lit[:, :-1] + backdrop[..., None] * lit[:, -1:]
    design = (root[..., None] * each).reshape(-1, lights)
    normal = np.linalg.cholesky(design.T @ design + 1e-6 * np.eye(lights)).T
    wanted = np.linalg.solve(normal.T, design.T @ (root * pictures).ravel())
    return look._replace(albedo=albedo, light=optimize.nnls(normal, wanted)[0] + 1e-4, gain=gain)


def picture_terms(shape: tuple[int, ...]) -> Array:
    """Those of a quadratic over a picture, but for the constant. A row for each pixel."""
    sides = (np.linspace(-1, 1, side) for side in shape)
    down, across = (own.ravel() for own in np.meshgrid(*sides, indexing="ij"))
    return np.column_stack([down, across, down**2, across**2, down * across])


def _gain(gain: Array, pixels: Array, drawn: Array, wanted: Array) -> Array:
    """A step in a quadratic. Without it, far and dim links would seem smaller than they are."""
    terms = picture_terms(gain.shape[:2])
    amounts, pulls = (
        np.bincount(pixels, (drawn * own).sum(axis=1), len(terms))
        for own in (drawn, wanted - drawn)
    )
    terms -= amounts @ terms / (amounts.sum() + 1e-9)
    ridge = (1e-3 * amounts.sum() + 1e-9) * np.eye(5)
    step = np.linalg.solve(terms.T * amounts @ terms + ridge, terms.T @ pulls)
    return np.clip(gain * (1 + terms @ step).reshape(gain.shape), 0.6, 1.4).astype(np.float32)


def with_objects(frames: Frames, fitted: Fitted, nominal: Array, first: int, shade: float) -> Look:
    """Objects were not rendered, so they are the largest patches that are left unexplained.
    `shade` is the light that one would get."""
    look, count = fitted.look, len(nominal) - first
    # Any shade of the expected colour may be a shadow, or the lack of one.
    expected = frames.pictures - fitted.residual
    share = (frames.pictures * expected).sum(-1, keepdims=True) / (
        (expected**2).sum(-1, keepdims=True) + 1e-6
    )
    left = frames.pictures - share * expected
    misfit = np.linalg.norm(blurred(left, 0.7), axis=-1)
    misfit[ndimage.maximum_filter(frames.cover[..., 0], (1, 5, 5)) > 0] = 0.0
    found: list[list[Array]] = [[] for _ in range(count)]
    for picture, own in zip(frames.pictures, misfit, strict=True):
        peaks = np.flatnonzero((own == ndimage.maximum_filter(own, 7)) & (own > 0.04))
        for peak in peaks[np.argsort(-own.ravel()[peaks])[:count]]:
            colour = picture.reshape(-1, 3)[peak] / shade
            found[np.linalg.norm(nominal[first:] - colour, axis=1).argmin()].append(colour)
    albedo = look.albedo.copy()
    for row, colours in enumerate(found, first):
        albedo[row] = np.median(colours, axis=0) if len(colours) > len(misfit) / 4 else nominal[row]
    return look._replace(albedo=albedo)
