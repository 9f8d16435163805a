"""A camera's twin, in words and in figures."""

import numpy as np

from sim2real_inverse.vision.camera_twin import DELAY, SHIFT, TURN, ZOOM, CameraTwin

_SHIFTS = (
    ("further right", "further left"),
    ("higher", "lower"),
    ("further back", "further forward"),
)
_TURNS = ("up", "down"), ("left", "right"), ("anticlockwise", "clockwise")
_SURE = 2.5  # Standard deviations.


def describe_camera(name: str, twin: CameraTwin, fovy: float) -> str:
    """Such as "The camera front is 3 cm lower, and 60 ms late". Sides are the camera's own."""
    view, is_sure = twin.view, np.abs(twin.view) > _SURE * twin.sigma
    shifts = zip(100 * view[SHIFT], is_sure[SHIFT], _SHIFTS, strict=True)
    parts = [f"{abs(cm):.1f} cm {words[int(cm < 0)]}" for cm, sure, words in shifts if sure]
    turns = zip(np.degrees(view[TURN]), is_sure[TURN], _TURNS, strict=True)
    parts += [
        f"turned {abs(by):.1f} degrees {words[int(by < 0)]}" for by, sure, words in turns if sure
    ]
    wider = twin.fovy(fovy) - fovy
    parts += [f"{abs(wider):.1f} degrees {'wider' if wider > 0 else 'narrower'}"] * int(
        is_sure[ZOOM]
    )
    late = f"{1e3 * abs(view[DELAY]):.0f} ms {'late' if view[DELAY] > 0 else 'ahead of the joints'}"
    *first, last = parts + [late] * int(is_sure[DELAY]) or [
        "as the model has it, as far as can be told"
    ]
    return f"The camera {name} is " + ", ".join([*first, "and " * bool(first) + last])


def camera_values(name: str, twin: CameraTwin, fovy: float) -> dict[str, tuple[float, float, str]]:
    """Each with its standard deviation and its unit."""
    view, sigma, values = twin.view.tolist(), twin.sigma.tolist(), {}
    for axis, word in enumerate(("right", "up", "back")):
        values[f"camera.{name}.shift_{word}"] = view[axis], sigma[axis], "m"
    for axis, (word, _) in enumerate(_TURNS, TURN.start):
        values[f"camera.{name}.turn_{word}"] = view[axis], sigma[axis], "rad"
    own = float(np.radians(twin.fovy(fovy)))
    values[f"camera.{name}.fovy"] = own, float(np.sin(own)) * sigma[ZOOM], "rad"
    return values | {f"camera.{name}.delay": (view[DELAY], sigma[DELAY], "s")}
