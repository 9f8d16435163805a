"""How the robot differs from its simulator, in plain words.

A difference is named only if it is two standard deviations from none, and large enough to matter.
"""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.safety.limiter import describe_shares
from sim2real_inverse.inverse_model.drive_terms import DRIVE_TERMS
from sim2real_inverse.learning.caution import FLEXIBLE
from sim2real_inverse.tools.report.study import Study

_DEVIATIONS = 2.0  # Standard deviations from none, which is about 95% sure.
_LEAST_DELAY = 0.002  # s: a tick at 500 Hz
_LEAST_STRENGTH = 0.07  # Of the nominal, since a fit confuses a few percent with mass.
_LEAST_TORQUE_SHARE = 0.05  # Of a joint's usual torque.
_LEAST_INERTIA_SHARE = 0.25  # Of the model's, since a fit finds inertia least well.
_LEAST_MASS_SHARE = 0.01  # Of the robot's moving mass.
_LEAST_SHIFT = 0.01  # m, of a centre of mass
_LEAST_ANGLE = 0.02  # rad, of a sensor's error
_LEAST_RANGE = 0.05  # rad that a joint must have moved through
_NAMED_JOINTS = 3  # Any more share one sentence.


def headline(study: Study) -> str:
    """How far the simulator is from the robot, and how far the twin."""
    source, twin = rms(study.source_errors), rms(study.twin_errors)
    if not study.robot.has_model:
        return (
            "With no robot model, only the actuators were learned. They repeat the robot's motion"
            f" to within {twin:.2g} rad."
        )
    start = (
        f"Given the same commands, the simulator's joints are {source:.2g} rad from the robot's."
    )
    if twin > 0.9 * source:
        return f"{start} No change to its parameters brings them much closer."
    return f"{start} Its fitted twin's are {twin:.2g} rad from them."


def findings(study: Study) -> list[str]:
    """A sentence for each difference."""
    found = [*_timing(study), *_sensors(study)]
    if study.robot.has_model:
        found += [*_strength(study), *_bodies(study), *_joint_forces(study)]
    if study.model.network is not None:
        found.append(
            "Some forces are beyond any of the twin's parameters; the network learned them"
        )
    if not found:
        found.append("No difference from the simulator stands out from the noise")
    found = [*study.following.sentences(study.robot), *found]
    if limited := describe_shares(study.robot, study.limited):
        found.append(f"Commands were at a limit: {limited}")
    if (still := np.ptp(study.q, axis=0) < _LEAST_RANGE).any():
        found.append(f"Little is known of what hardly moved: {_names(study, still)}")
    return found


def _timing(study: Study) -> Iterator[str]:
    twin, spread = study.model.twin, study.model.uncertainty
    assert spread is not None
    total = twin.delay + twin.lag
    if total < max(_LEAST_DELAY, _DEVIATIONS * min(spread.delay, spread.lag)):
        return
    text = f"Commands arrive {1e3 * total:.0f} ms late"
    if min(twin.delay, twin.lag) > max(_LEAST_DELAY, _DEVIATIONS * spread.lag):
        text += f": {1e3 * twin.delay:.0f} ms of delay, and {1e3 * twin.lag:.0f} ms of lag"
    yield text


def _sensors(study: Study) -> Iterator[str]:
    if study.model.detuning.smoothing >= FLEXIBLE.smoothing:
        yield "The robot flexes, or its encoders are noisy, so its correction is smoothed"
    if (errors := study.model.sensors) is None:
        return
    if (wrong := np.abs(errors.zero_offset) > _LEAST_ANGLE).any():
        offsets = (
            f"{study.robot.joints[j]} {errors.zero_offset[j]:+.2f}" for j in np.flatnonzero(wrong)
        )
        yield f"Encoders read off their zeros, in rad: {', '.join(offsets)}"
    if (tilt := np.linalg.norm(errors.imu_tilt)) > _LEAST_ANGLE:
        yield f"The IMU is mounted {np.degrees(tilt):.1f} degrees askew"
    if errors.velocity_lag > 2 * _LEAST_DELAY:
        yield f"Velocities trail positions by {1e3 * errors.velocity_lag:.0f} ms"


def _strength(study: Study) -> Iterator[str]:
    assert study.model.uncertainty is not None
    change, spread = study.model.twin.strength - 1, study.model.uncertainty.strength
    words = "too stiff" if study.robot.drives.mode.is_servo else "too strong", "weak"
    for word, size in zip(words, (change, -change), strict=True):
        chosen = size > np.maximum(_LEAST_STRENGTH, _DEVIATIONS * spread)
        if chosen.sum() > _NAMED_JOINTS:
            percent = _span(np.rint(100 * size[chosen]), ".0f")
            yield f"{_names(study, chosen)} are {percent}% {word}"
        else:
            for joint in np.flatnonzero(chosen):
                yield f"{study.robot.joints[joint]} is {size[joint]:.0%} {word}"


def _bodies(study: Study) -> Iterator[str]:
    robot, twin, spread = study.robot, study.model.twin, study.model.uncertainty
    assert spread is not None
    moving = robot.model.body_mass[robot.model.body_weldid > 0].sum()
    for row, body in enumerate(twin.bodies.tolist()):
        name, added, changes = robot.body_name(body), twin.added_mass[row], []
        if abs(added) > max(_LEAST_MASS_SHARE * moving, _DEVIATIONS * spread.added_mass[row]):
            changes.append(f"is {abs(added):.2g} kg {'heavier' if added > 0 else 'lighter'}")
        moment = twin.added_moment[row]
        sure = moment * (np.abs(moment) > _DEVIATIONS * spread.added_moment[row])
        shift = np.linalg.norm(sure) / (robot.model.body_mass[body] + added)
        if shift > _LEAST_SHIFT:
            changes.append(f"has its centre of mass {100 * shift:.2g} cm from the model's")
        inertia, own = twin.added_inertia[row], robot.model.body_inertia[body].mean()
        if abs(inertia) > max(_LEAST_INERTIA_SHARE * own, _DEVIATIONS * spread.added_inertia[row]):
            changes.append(
                f"has {abs(inertia):.2g} kg m² {'more' if inertia > 0 else 'less'} inertia"
            )
        if changes:
            yield f"The link {name} {', and '.join(changes)}"


def _joint_forces(study: Study) -> Iterator[str]:
    robot, twin = study.robot, study.model.twin
    torque = robot.drives.torque_of(study.command, study.q, study.dq, twin.strength).std(axis=0)
    least = _LEAST_TORQUE_SHARE * torque
    matters = {
        "friction": least,
        "damping": least / (study.dq.std(axis=0) + 1e-9),
        "armature": _LEAST_INERTIA_SHARE * robot.free_inertia,
    }
    # Several values a joint cannot be put in one sentence.
    for term in twin.joint_terms:
        if term.name in DRIVE_TERMS and twin.values[term.name].ndim > 1:
            yield f"The drives show {term.noun}"
    for term in (term for term in twin.joint_terms if twin.values[term.name].ndim == 1):
        key, noun, unit = term.name, term.noun, term.unit
        change = twin.values[key] - term.nominal(robot, twin.bodies)
        threshold = np.maximum(
            matters.get(key, 0), _DEVIATIONS * getattr(study.model.uncertainty, key)
        )
        for word, size in (("more", change), ("less", -change)):
            if (chosen := size > threshold).any():
                # Contacts bias these small forces by more than the fit can know.
                verb = "may have" if robot.base.moves else "have" if chosen.sum() > 1 else "has"
                amount = f"{_span(size[chosen], '.2g')} {unit}"
                yield f"{_names(study, chosen)} {verb} {amount} {word} {noun}"


def _names(study: Study, chosen: Array) -> str:
    if chosen.all() and len(chosen) > 2:
        return f"All {len(chosen)} joints"
    *others, last = (study.robot.joints[joint] for joint in np.flatnonzero(chosen))
    return f"{', '.join(others)} and {last}" if others else last


def _span(values: Array, form: str) -> str:
    ends = (format(float(format(end, form)), "g") for end in (values.min(), values.max()))
    return " to ".join(dict.fromkeys(ends))
