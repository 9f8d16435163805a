"""How the robot differs from its simulator, or from what it was, in plain words.

A difference is named only if the data needs it, it is two standard deviations from none, and it
is large enough to matter.
"""

from collections.abc import Iterator

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.safety.limiter import describe_shares
from sim2real_inverse.inverse_model.terms import longest_shift
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.learning.explaining import wording
from sim2real_inverse.learning.explaining.explanation import CAUSES
from sim2real_inverse.learning.explaining.weighing import is_too_slow
from sim2real_inverse.learning.explaining.wording import (
    LEAST_DELAY,
    LEAST_MASS_SHARE,
    LEAST_STRENGTH,
    names,
    span,
)
from sim2real_inverse.tools.report.study import Study

_LEAST_TORQUE_SHARE = 0.05  # Of a joint's usual torque.
_LEAST_INERTIA_SHARE = 0.25  # Of the model's, since a fit finds inertia least well.
_LEAST_WEIGHED = 0.08  # Of the moving mass, where only the legs' mean torques were compared.
_LEAST_SHIFT = 0.01  # m, of a centre of mass
_LEAST_RANGE = 0.05  # rad that a joint must have moved through
_EARLIER_BIAS = 0.25  # Of its losses.
_MUCH_LEFT_OUT = 0.25  # Of the samples.
_NOUNS = {"friction": "dry friction", "damping": "damping", "armature": "rotor inertia"}
_SETTLED_BY = {
    frozenset(
        ("payload", "strength")
    ): "Wider and quicker motion, as from `excite`, or inverse_model.known",
    frozenset(("friction", "damping")): "Both slow and fast motion",
    frozenset(("timing", "damping")): "Steps, or a sweep up to a few Hz,",
}


def headline(study: Study) -> str:
    """How far the simulator is from the robot, and how far the twin."""
    source, twin = rms(study.source_errors), rms(study.twin_errors)
    if not study.is_explained:
        return (
            f"The twin explains little: it leaves {study.explanation.unexplained:.0%} of what the"
            " drives do, so its values say nothing of the robot. Check the model, the units and the"
            " gains, and whether something touched it."
        )
    if not study.robot.has_model:
        return (
            "With no robot model, only the actuators were learned. They repeat the robot's motion"
            f" to within {twin:.2g} rad."
        )
    given = "commands" if study.robot is study.commanded else "torques"
    start = f"Given the same {given}, the simulator's joints are {source:.2g} rad from the robot's."
    if twin > 0.9 * source:
        return f"{start} No change to its parameters brings them much closer."
    return f"{start} Its fitted twin's are {twin:.2g} rad from them."


def findings(study: Study) -> list[str]:
    """A sentence for each difference, and then for what limits them."""
    found = []
    if study.is_explained:
        found = list(_Differences(study).sentences())
        compared = "the simulator" if study.since is None else "the earlier recordings"
        found = found or [f"No difference from {compared} stands out from the noise"]
    changes = [note[0].upper() + note[1:] for note in study.changes]
    return [*study.following.sentences(study.commanded), *changes, *found, *_caveats(study)]


def _caveats(study: Study) -> Iterator[str]:
    if is_too_slow(study.robot, study.logs.period):
        yield "The log is too slow to show a stride's forces, so the robot was only weighed"
    if sum((left_out := study.explanation.problem.left_out()).values()) > _MUCH_LEFT_OUT:
        yield describe_left_out(left_out)
    if limited := describe_shares(study.robot, study.limited):
        yield f"Commands were at a limit: {limited}"
    if (still := np.ptp(study.q, axis=0) < _LEAST_RANGE).any():
        yield f"Little is known of what hardly moved: {names(study.robot, still)}"


def describe_left_out(shares: dict[str, float]) -> str:
    """Of the joints' samples, by the reason."""
    reasons = ", ".join(f"{share:.0%} {why}" for why, share in shares.items())
    return f"Of the joints' samples, the fit left out {reasons}"


class _Differences:
    def __init__(self, study: Study) -> None:
        self._study, self._robot, self._quantities = study, study.robot, study.quantities
        self._explanation, self._baseline = study.explanation, study.explanation.baseline

    def sentences(self) -> Iterator[str]:
        kept, rivals = self._explanation.kept, self._explanation.rivals()
        causes = {"timing": self._timing()}
        if self._robot.has_model:
            causes |= {
                "strength": self._strength(),
                "payload": self._masses(),
                "links": self._masses(False),
            }
            causes["shape"] = self._shapes()
        # The ground's forces bias a leg's own values by more than a fit can know.
        if self._robot.has_model and not self._robot.base.moves:
            causes |= {kind: self._losses(kind) for kind in _NOUNS}
        if self._quantities.is_delay_bounded:
            # Whatever else the fit found stands in for the rest of the delay.
            causes = {"timing": causes["timing"]}
        for cause, sentences in causes.items():
            if cause in kept:
                if sure := list(sentences):
                    yield from sure
                elif cause in rivals and (either := self._either(cause, *rivals[cause])):
                    yield either
        yield from self._own_terms()
        if self._study.since is None:
            study = self._study
            yield from wording.sensor_errors(self._robot, study.model.sensors, study.logs.period)

    def _either(self, cause: str, rival: str, twin: Twin) -> str | None:
        """Where the data shows only what the two have in common, and either would matter."""
        own, other = self._size(cause, self._explanation.twin), self._size(rival, twin)
        cure = _SETTLED_BY[frozenset((cause, rival))]
        return own and other and f"The data cannot tell {own} from {other}. {cure} would settle it"

    def _size(self, cause: str, twin: Twin) -> str:
        """In words, unless it is too small to matter."""
        change = sum(
            twin.values[term] - self._baseline.values[term]
            for term in CAUSES[cause][: 1 if cause == "friction" else 2]
            if term in twin.values
        )
        if cause == "payload":
            is_weighed = self._study.since is None and is_too_slow(
                self._robot, self._study.logs.period
            )
            least = (_LEAST_WEIGHED if is_weighed else LEAST_MASS_SHARE) * self._robot.moving_mass
            size, words = np.sum(change), f"{np.sum(change):+.2g} kg of load"
        elif cause == "strength":
            size = np.mean(change / self._baseline.strength)
            least = max(LEAST_STRENGTH, 2 * self._explanation.strength_bias)
            words = f"{size:+.0%} of the drives' strength"
        elif cause == "timing":
            size, least = change, max(LEAST_DELAY, self._study.logs.period, self._robot.dt)
            words = f"{1e3 * change:+.0f} ms of delay"
        else:
            size, least = np.abs(change / self._least_loss(cause)).max(), 1.0
            words = f"{'more' if np.sum(change) > 0 else 'less'} {_NOUNS[cause]}"
        return words if abs(size) >= least else ""

    def _timing(self) -> Iterator[str]:
        total, before = self._quantities.delay(), self._baseline.delay + self._baseline.lag
        if not total.differs_from(before, LEAST_DELAY):
            return
        size = "at least " * self._quantities.is_delay_bounded
        size += f"{1e3 * abs(total.value - before):.0f} ms"
        if self._study.since is not None:
            yield f"Commands arrive {size} {'later' if total.value > before else 'sooner'}"
            return
        delay, lag = (self._quantities.delay((term,)) for term in ("delay", "lag"))
        if self._quantities.is_delay_bounded:
            yield f"Commands arrive {size} late"
        elif delay.differs_from(0, LEAST_DELAY) and lag.differs_from(0, LEAST_DELAY):
            parts = f"{1e3 * delay.value:.0f} ms of delay, and {1e3 * lag.value:.0f} ms of lag"
            yield f"Commands arrive {size} late: {parts}"
        elif lag.sigma > total.value / 3:
            yield f"Commands arrive {size} late. Steps would show how much of that is a drive's lag"
        else:
            yield f"Commands arrive {size} late"

    def _strength(self) -> Iterator[str]:
        robot, before = self._robot, self._baseline.strength
        estimates = [self._quantities.strength(joint) for joint in range(robot.size)]
        change = np.array([own.value for own in estimates]) / before - 1
        is_sure = np.array(
            [e.differs_from(b, LEAST_STRENGTH * b) for e, b in zip(estimates, before, strict=True)]
        )
        words = None if self._study.since is None else ("stronger", "weaker")
        yield from wording.strengths(robot, change * is_sure, words)
        # Percentages near a hundred say little.
        if robot.drives.servos.all() and change.max() < -0.5 and is_sure.all():
            kp = span(robot.drives.kp * self._explanation.twin.strength, ".2g")
            yield f"The servos act as if kp were {kp} Nm/rad"

    def _masses(self, of_payloads: bool = True) -> Iterator[str]:
        robot = self._robot
        for row, body in enumerate(self._explanation.twin.bodies.tolist()):
            added = self._quantities.payload(row)
            is_meant = (body in robot.payload_bodies) == of_payloads
            if is_meant and added.differs_from(0, LEAST_MASS_SHARE * robot.moving_mass):
                yield wording.mass(robot, body, added.value)

    def _shapes(self) -> Iterator[str]:
        robot, twin, spread = self._robot, self._explanation.twin, self._explanation.spread
        # A load that may be weak drives instead has no place either.
        for row, body in enumerate(() if "payload" in self._explanation.rivals() else twin.bodies):
            moment = twin.added_moment[row] - self._baseline.added_moment[row]
            sure = moment * (np.abs(moment) > 3 * spread.added_moment[row])
            shift = np.linalg.norm(sure) / (robot.model.body_mass[body] + twin.added_mass[row])
            if _LEAST_SHIFT < shift < longest_shift(robot):
                name = robot.body_name(int(body))
                yield f"The link {name} has its centre of mass moved by {100 * shift:.2g} cm"

    def _least_loss(self, kind: str) -> Array:
        study, robot = self._study, self._robot
        torque = robot.drives.torque_of(
            study.command, study.q, study.dq, self._explanation.twin.strength
        )
        least = _LEAST_TORQUE_SHARE * np.clip(torque, *robot.drives.torque_range).std(axis=0) + 1e-9
        return {
            "friction": least,
            "damping": least / (study.dq.std(axis=0) + 1e-9),
            "armature": _LEAST_INERTIA_SHARE * robot.free_inertia,
        }[kind]

    def _losses(self, kind: str) -> Iterator[str]:
        change = np.zeros(self._robot.size)
        for joint, least in enumerate(self._least_loss(kind)):
            own = self._quantities.loss(kind, joint)
            before = self._quantities.baseline_loss(kind, joint)
            # An earlier twin's value is a fit's too.
            least += _EARLIER_BIAS * abs(before) * (self._study.since is not None)
            change[joint] = (own.value - before) * own.differs_from(before, least)
        yield from wording.more_or_less(self._robot, change, own.unit, _NOUNS[kind])
        twin, spread = self._explanation.twin, self._explanation.spread
        # An earlier twin may never have seen these joints loaded.
        if kind == "friction" and "load_friction" in twin.values and self._study.since is None:
            grown = twin.load_friction - self._baseline.load_friction
            if (chosen := grown > np.maximum(2 * spread.load_friction, _LEAST_TORQUE_SHARE)).any():
                percent = span(np.rint(100 * grown[chosen]), ".0f")
                yield f"Friction takes {percent}% more of the load in {names(self._robot, chosen)}"

    def _own_terms(self) -> Iterator[str]:
        """Those that other packages supply."""
        twin, spread = self._explanation.twin, self._explanation.spread
        for term in twin.joint_terms:
            if term.name in self._robot.config.inverse_model.terms:
                change = twin.values[term.name] - self._baseline.values[term.name]
                change = np.atleast_2d(change * (np.abs(change) > 2 * spread.values[term.name]))
                # Several values a joint cannot be put in one sentence.
                yield from (
                    wording.more_or_less(self._robot, change[0], term.unit, term.noun)
                    if len(change) == 1
                    else ()
                )
