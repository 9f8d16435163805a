"""Finding a camera's pose, field of view and delay, with the robot's own body as the target."""

from functools import partial

import numpy as np
from scipy import ndimage, signal

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.learning.camera.look_fit import (
    Fitted,
    Frames,
    blurred,
    fit_look,
    with_objects,
)
from sim2real_inverse.learning.camera.view_step import normal_equations
from sim2real_inverse.recordings.footage import AGES, Footage
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.vision.camera_twin import DELAY, TURN, VIEW_SIZE, CameraTwin, Look
from sim2real_inverse.vision.pictures import as_floats
from sim2real_inverse.vision.twin_renderer import TwinRenderer, derivatives, shaded

_FRAMES, _FEW = 48, 10  # Pictures that are fitted, and that a search goes by.
_SAMPLES = 3  # Along a pixel's side.
_PRIOR = np.array([0.05] * 3 + [0.09] * 3 + [0.1, 0.1, 0.1])  # How far a view is usually off.
# No fit is surer than this, since no robot looks just as it is drawn.
_LEAST_SIGMA = np.array([0.002] * 3 + [0.002] * 3 + [0.004, 0.02, 0.003])
_COARSE = (2.5, 2.5, 2.0, 1.5, 1.0, 1.0)  # Blurs, in 64ths of the picture, for each step.
_FINE = (0.8, 0.6, 0.6, 0.6)
_LEAST_SWEPT = 0.01  # Of the picture, that the robot's outline has to pass over.
_MOMENT = 0.01  # s, over which a speed is taken
_SHADOWS, _SURE_SHADOWS = 0.35, 0.75  # Correlations above which there may be any, and there are.
_UP = np.array([0.0, 0.0, 1.0])


def fit_camera(robot: Robot, name: str, footage: Footage) -> CameraTwin:
    """Raises if the pictures do not show the robot move."""
    fit = _Fit(TwinRenderer(robot, name, _SAMPLES), _varied(footage), name)
    fit.find_the_robot()
    for blur in _COARSE:
        fit.step(blur)
    for _ in range(2):
        fit.find_the_light()
        for blur in _FINE:
            fit.step(blur)
    return CameraTwin(fit.view, fit.sigma, fit.finished_look())


def _varied(footage: Footage) -> Footage:
    """Each is the furthest from those before it, in its pose and its speed."""
    now, before = footage.qpos(0.0), footage.qpos(0.15)
    places = np.hstack([now, 2 * (now - before)])
    chosen, apart = [len(places) // 2], np.full(len(places), np.inf)
    while len(chosen) < min(_FRAMES, len(places)):
        apart = np.minimum(apart, np.linalg.norm(places - places[chosen[-1]], axis=1))
        chosen.append(int(apart.argmax()))
    return footage[chosen]


def _ring(sun: Array, radius: float, count: int) -> list[Array]:
    """That direction, and others around it. All of them fall by 1."""
    turns = radius * np.exp(2j * np.pi * (np.arange(count) / count + 3 * radius))
    return [sun, *(sun + [turn.real, turn.imag, 0] for turn in turns)]


class _Fit:
    def __init__(self, renderer: TwinRenderer, footage: Footage, name: str) -> None:
        self._renderer, self._footage, self._name = renderer, footage, name
        self._pictures, self._is_depth = as_floats(footage.pictures), renderer.config.depth
        self._is_valid = ((self._pictures[..., :1] > 0) | (not self._is_depth)).astype(np.float32)
        self._pixels = max(renderer.shape) / 64
        self.view, self.sigma = np.zeros(VIEW_SIZE), _PRIOR
        light, albedo = np.array([0.4, 0.3, 0.3]), renderer.nominal
        if self._is_depth:
            light, albedo = np.ones(1), np.ones((len(albedo), 1))
        self.look = Look(
            -_UP,
            False,
            light,
            albedo,
            np.zeros_like(self._pictures[0]),
            np.ones((*renderer.shape, 1), np.float32),
        )

    def find_the_robot(self) -> None:
        """The shift and the delay at which its outline moves where the pictures change."""
        if not self._renderer.stage.is_fixed:
            return
        changes = np.abs(self._pictures - np.median(self._pictures, axis=0)) * self._is_valid
        changes = np.minimum(changes.mean(axis=-1), 0.15)
        changes -= changes.mean(axis=0)
        reach, best = min(self._renderer.shape) // 5, -np.inf
        middle = tuple(
            slice(side // 2 - reach, side // 2 + reach + 1) for side in changes.shape[1:]
        )
        for delay in np.arange(0.0, AGES[-1], 0.08):
            cover = self._render(np.r_[[0.0] * DELAY, delay], self.look)[0][..., 0]
            if (cover.std(axis=0) > 0.15).mean() < _LEAST_SWEPT:
                raise InputError(f"the camera {self._name} sees too little of the robot move")
            moves = np.abs(cover - np.median(cover, axis=0))
            moves -= moves.mean(axis=0)
            match = signal.fftconvolve(changes, moves[:, ::-1, ::-1], "same", (1, 2)).sum(axis=0)[
                middle
            ]
            if match.max() > best:
                best, (down, across) = (
                    match.max(),
                    np.subtract(divmod(match.argmax(), len(match)), reach),
                )
                self.view[TURN][:2], self.view[DELAY] = (
                    np.divide([down, across], self._renderer.stage.focal),
                    delay,
                )

    def step(self, blur: float) -> None:
        """Of Gauss-Newton."""
        cover, lit, flow = self._render(self.view, self.look, with_flow=True)
        frames = self._frames(cover, lit, blur)
        self.look, residual, weights, _ = fitted = fit_look(frames, self.look, 3)
        front, shade = shaded(lit, self.look)
        # The light that would fall on the backdrop where the robot hides it.
        behind = (
            self.look.backdrop * (blurred(shade, 1.5) + 1e-4) / (blurred(1 - cover, 1.5) + 1e-4)
        )
        slopes = derivatives(front, cover, behind, flow, self._is_depth)
        slopes = blurred(slopes, np.hypot(blur * self._pixels, self.look.blur))
        # Neighbouring pixels' errors are far from independent.
        variance = (
            20
            * self._pixels**2
            * (float((weights * cover * residual**2).sum() / (cover.sum() + 1)) + 1e-8)
        )
        normal, pulls = normal_equations(frames, fitted, slopes, behind, variance)
        inverse = np.linalg.inv(normal + np.diag(_PRIOR**-2))
        self.view = self.view + np.clip(
            inverse @ (pulls.sum(axis=0) - self.view / _PRIOR**2), -_PRIOR, _PRIOR
        )
        self.view[DELAY] = np.clip(self.view[DELAY], AGES[0], AGES[-1] - _MOMENT)
        by_picture = ((pulls - pulls.mean(axis=0)) @ inverse) ** 2
        self.sigma = np.sqrt(np.diag(inverse) + by_picture.sum(axis=0) + _LEAST_SIGMA**2)

    def find_the_light(self) -> None:
        """The sun's direction, by its shadows or else by the robot's shading; and then the blur."""
        if self._is_depth:
            return
        sun, match = self._by_shadows()
        # An object's ghost in the backdrop may pass for a shadow, so the whole picture decides.
        looks = [self.look._replace(sun=sun, shadows=True)] * (match > _SHADOWS)
        if match < _SURE_SHADOWS:
            looks.append(self.look._replace(sun=self._by_shading(), shadows=False))
        self.look = min(map(self._refitted, looks), key=lambda own: own.cost).look
        cover, lit, _ = self._render(self.view, self.look, _FEW)
        costs = {}
        for blur in self._pixels * np.array([0.0, 0.4, 0.55, 0.7, 1.0]):
            self.look = self.look._replace(blur=blur)
            costs[blur] = fit_look(self._frames(cover, lit, 0.0), self.look, 3).cost
        self.look = self.look._replace(blur=float(min(costs, key=costs.__getitem__)))

    def _refitted(self, look: Look) -> Fitted:
        frames = self._frames(*self._render(self.view, look)[:2], 0.7)
        # The backdrop may hold a shadow that was not known of.
        return fit_look(frames, look._replace(backdrop=0 * look.backdrop), 4)

    def _by_shadows(self) -> tuple[Array, float]:
        """The sun whose shadows best match what is left unexplained without any; and how well."""
        plain = self.look._replace(shadows=False, backdrop=0 * self.look.backdrop)
        cover, lit, _ = self._render(self.view, plain, _FEW)
        is_clear = (
            ndimage.maximum_filter(cover, (1, 3, 3, 1)) == 0
            if self._renderer.stage.is_fixed
            else 1.0
        )
        residual = fit_look(self._frames(cover, lit, 0.0), plain, 2).residual.mean(
            -1, keepdims=True
        )

        def changes(values: Array, blur: float) -> Array:
            if self._renderer.stage.is_fixed:
                values = values - (values * is_clear).sum(0) / np.maximum(np.sum(is_clear, 0), 1)
            values = blurred(values * is_clear, blur * self._pixels).ravel()
            return np.divide(values - values.mean(), np.linalg.norm(values) + 1e-6)

        def match(sun: Array, blur: float) -> float:
            cast = self._render(self.view, plain._replace(sun=sun, shadows=True), _FEW)[1][
                ..., -1
            ].sum(-1)
            if not self._renderer.stage.is_fixed:
                cast = cast - self._render(self.view, plain._replace(sun=sun), _FEW)[1][
                    ..., -1
                ].sum(-1)
            return float(changes(cast[..., None], blur) @ changes(residual, blur))

        sun, radii = self.look.sun, [0.08, 0.04, 0.02]
        if not self.look.shadows:
            rings = (
                own
                for radius, count in ((0.4, 6), (0.8, 11), (1.3, 12))
                for own in _ring(-_UP, radius, count)[1:]
            )
            sun, radii = max([-_UP, *rings], key=lambda own: match(own, 3.0)), [0.2, 0.12]
        for radius in radii:
            sun = max(_ring(sun, radius, 5), key=partial(match, blur=max(0.7, 8 * radius)))
        return sun, match(sun, 1.5)

    def _by_shading(self) -> Array:
        def cost(sun: Array) -> float:
            look = self.look._replace(sun=sun, shadows=False)
            return fit_look(
                self._frames(*self._render(self.view, look, _FEW)[:2], 0.7), look, 3
            ).cost

        sun = self.look.sun
        for radius in (0.6, 0.35, 0.2):
            sun = min(_ring(sun, radius, 5), key=cost)
        return sun

    def finished_look(self) -> Look:
        """With a sharp backdrop, the objects' colours and the noise."""
        renderer, frames = (
            self._renderer,
            self._frames(*self._render(self.view, self.look)[:2], 0.0),
        )
        fitted = fit_look(frames, self.look, 6)
        noise = 1.48 * float(np.median(np.abs(fitted.residual)))
        if self._is_depth:
            return fitted.look._replace(noise=noise)
        # Light and colour trade off, so the colours are taken to be as bright as the model's.
        look, own = fitted.look, slice(renderer.first_object)
        gain = renderer.nominal[own].sum() / look.albedo[own].sum()
        look = look._replace(
            light=look.light / gain,
            albedo=gain * look.albedo,
            backdrop=gain * look.backdrop,
            noise=noise,
        )
        top = look.light @ [1, 0.6, -look.sun[2] / np.linalg.norm(look.sun)]
        return with_objects(
            frames, fitted._replace(look=look), renderer.nominal, own.stop, 0.8 * top
        )

    def _render(
        self, view: Array, look: Look, count: int = _FRAMES, with_flow: bool = False
    ) -> tuple[Array, Array, Array]:
        """The share of each pixel that is rendered, its lights, and its motion."""
        renderer, rows = self._renderer, []
        renderer.aim(view)
        poses = (self._footage.qpos(view[DELAY] + back)[:count] for back in (0.0, _MOMENT))
        for qpos, earlier in zip(*poses, strict=True):
            raster = renderer.raster(qpos, renderer.hidden, look.sun, look.shadows)
            cover, lit = renderer.layers(raster)
            flow = renderer.motion(raster, qpos, earlier, _MOMENT) if with_flow else 0
            rows.append((1 - cover[..., -1:], lit, flow))
        cover, lit, flows = map(np.array, zip(*rows, strict=True))
        return cover, lit, flows

    def _frames(self, cover: Array, lit: Array, blur: float) -> Frames:
        sigma, rows = blur * self._pixels, slice(len(cover))
        known = blurred(self._is_valid[rows], sigma)
        pictures = blurred(self._pictures[rows], sigma) / np.maximum(known, 1e-3)
        # A blurred depth is wrong beside a hole, but the sharp backdrop needs those pixels.
        is_valid = ndimage.minimum_filter(self._is_valid[rows], 3 if blur else 1, axes=(1, 2))
        drawn = (blurred(own, np.hypot(sigma, self.look.blur)) for own in (cover, lit))
        return Frames(pictures, is_valid, next(drawn), next(drawn), self._renderer.stage.is_fixed)
