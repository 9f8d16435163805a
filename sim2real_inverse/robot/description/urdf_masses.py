"""A URDF's masses as ROS and Gazebo read them, mended where no body could have them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError

_ENTRIES = {f"i{'xyz'[i]}{'xyz'[j]}": (i, j) for i in range(3) for j in range(i, 3)}
_TOKEN_MASS, _TOKEN_INERTIA = 1e-3, 1e-7  # kg, kg m^2: enough for MuJoCo, and felt by no drive
_THINNEST = 1e-4  # Of the largest principal moment, as in a rod.


def mend_inertias(links: list[Element]) -> Iterator[str]:
    """Yields a note, unless those that it mended were placeholders on weightless frames."""
    mended = [link.get("name", "") for link in links if _mend_inertia(link) > _TOKEN_MASS]
    if mended:
        yield f"inertias that no body can have were mended: {', '.join(mended)}"


def _mend_inertia(link: Element) -> float:
    """The link's mass, if its inertia was impossible, and else zero."""
    if (inertial := link.find("inertial")) is None:
        return 0.0
    mass, inertia = (
        SubElement(inertial, tag) if (own := inertial.find(tag)) is None else own
        for tag in ("mass", "inertia")
    )
    weight, tensor = _number(link, mass, "value"), np.zeros((3, 3))
    if weight < 0:
        raise InputError(f"model: the link {link.get('name')} has a negative mass; give its own")
    for key, (row, column) in _ENTRIES.items():
        tensor[row, column] = tensor[column, row] = _number(link, inertia, key)
    moments, axes = np.linalg.eigh(tensor)
    if not tensor.any():
        return 0.0
    if is_singular := moments[0] < max(1e-9 * moments[2], 10 * mujoco.mjMINVAL):
        least = max(_THINNEST * moments[2], 1e-12)
        tensor = axes * np.maximum(moments, least) @ axes.T
        inertia.attrib.update({key: repr(float(tensor[at])) for key, at in _ENTRIES.items()})
    # MuJoCo itself evens out moments that break the triangle inequality.
    return weight if is_singular or moments[0] + moments[1] < (1 - 1e-6) * moments[2] else 0.0


def _number(link: Element, element: Element, key: str) -> float:
    text = element.attrib.setdefault(key, "0")
    try:
        return float(np.asarray_chkfinite(float(text)))
    except ValueError:
        raise InputError(
            f"model: the link {link.get('name')} has {text!r} in its {element.tag}; give a number"
        ) from None


def weigh_links(spec: mujoco.MjSpec, floats: bool) -> Iterator[str]:
    """A link with no `inertial` weighs nothing, where MuJoCo would fill it with water. Only a
    moving part that would have no mass at all is given one, with a note."""
    guessed: dict[str, list[str]] = {}
    for body in spec.bodies[1:]:
        if body.joints or (floats and body.parent.name == "world"):
            if guess := _weigh(list(_rigid_part(body))):
                guessed.setdefault(guess, []).append(body.name)
    for guess, names in guessed.items():
        yield f"links that move and lack a mass or an inertia {guess}: {', '.join(names)}"


def _weigh(part: list[mujoco.MjsBody]) -> str:
    """What had to be guessed, if anything."""
    stated = [body for body in part if body.explicitinertial and body.mass > 0]
    unstated = [geom for body in part if not body.explicitinertial for geom in body.geoms]
    if unstated and not stated:
        return "weigh as much as their shapes in water"
    for geom in unstated:
        geom.density = 0.0
    if any(np.nan_to_num(body.fullinertia).any() or body.inertia.any() for body in stated):
        return ""
    body = (stated or part)[0]
    body.explicitinertial, body.mass = True, body.mass or _TOKEN_MASS
    body.ipos, body.fullinertia[0], body.inertia = (
        np.nan_to_num(body.ipos),
        np.nan,
        [_TOKEN_INERTIA] * 3,
    )
    return "were given a token one"


def _rigid_part(body: mujoco.MjsBody) -> Iterator[mujoco.MjsBody]:
    yield body
    for child in body.bodies:
        if not child.joints:
            yield from _rigid_part(child)
