"""Whose force it is: the robot's, which is cancelled, or the world's, to which it yields."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sim2real_inverse.arrays import Array, rms
from sim2real_inverse.control.contact.budget import observer_budget
from sim2real_inverse.control.contact.drift import Drift
from sim2real_inverse.control.contact.load import LoadEstimate
from sim2real_inverse.control.contact.release import STALLED, Release
from sim2real_inverse.control.contact.unexplained import Sample, UnexplainedTorque
from sim2real_inverse.control.objects.tracking import Touch
from sim2real_inverse.control.plan import DIRECT, Contact
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.twin import Twin
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.recording import Recording
from sim2real_inverse.robot.tips import RIGID, Tips, giving_way

_UNMODELLED = 0.1  # Of a drive's limit: with no model, any less may be friction.
# Contact ends once the torque is below this share of the one that began it: less for a joint that
# still stands, since a policy may lean on a wall more lightly than it touched it.
_OVER, _OVER_IF_STALLED = 0.5, 0.2
_QUIET_TIME = 0.1  # s for which it has to be, to outlast a bounce
_STOPPING_TIME = 0.05  # s, longer than a free arm takes to turn round
_RETURN_TIME = 0.1  # s over which the whole correction then comes back
_OWN_TIME = 0.15  # s: a moving joint's torque is its own after this long
_CREEP = 0.05  # m that a slow arm may travel and still count as stopped
_SAGS = 3.0  # rad/s^2 of weight that is not carried: 0.03 rad, under the usual gains
_EXPLAINED = 0.5  # Of the incumbent's error, that a candidate which carries it may leave.
_KEPT_MODELS = 3  # The incumbent, the candidate and the one before them.


class ContactMonitor:
    """For a base that moves, which is in contact all the time, and is not watched."""

    contact: Contact | None = None
    """What the controller has to know. None while there is nothing."""
    is_touching = is_held = False
    """In contact; and brought to a stand by it."""
    is_handling = False
    """Whether it is at a tracked object."""
    freedom = 1.0
    """How free it is to move, from 0 to 1."""
    force = 0.0
    """The unexplained force, N."""
    load_change = 0.0
    """The mass that was found beside the model's, kg."""
    blocked: Sequence[str] = ()

    def reset(self) -> None:
        """The policy begins afresh."""

    def update(self, recent: Recording, model: InverseModel | None, touch: Touch) -> None:
        """Call before each plan, with the model that it is under."""

    def restrain(self, command: Array, qpos: Array, qvel: Array) -> Array:
        """The policy's command, slowed for a joint that has been blocked."""
        return command

    def as_loaded(self, model: InverseModel) -> InverseModel:
        """With the load that was found beside its own."""
        return model

    def sag_without(
        self, recent: Recording, candidate: InverseModel, incumbent: InverseModel | None
    ) -> float:
        """If only the candidate carries a load: the RMS acceleration that the other misses."""
        return 0.0


class _Watched:
    """One model, and what has been found under it."""

    def __init__(self, robot: Robot, model: InverseModel) -> None:
        self.model, self.sample = model, UnexplainedTorque(robot, model)
        self.load = LoadEstimate(robot.with_payload_bodies(model.twin.bodies.tolist()))
        self.usual = observer_budget(robot, model)
        self.drift = Drift(robot, model)
        self.statics = Dynamics(robot, model.twin.build(robot))


class ArmContact(ContactMonitor):
    def __init__(self, robot: Robot) -> None:
        self._robot, self._tips, self._release = robot, Tips(robot), Release(robot)
        self._source = _Watched(robot, InverseModel(DIRECT, Twin.of_source(robot)))
        self._source.usual = _UNMODELLED * np.nan_to_num(robot.drives.effort, posinf=0.0)
        self._watched: dict[int, _Watched] = {}
        self._period = 1 / robot.config.required_policy.rate
        self.restrain = self._release.restrain  # type: ignore[method-assign]
        self.reset()

    def reset(self) -> None:
        self.contact, self.is_touching, self.force, self.blocked = None, False, 0.0, ()
        self.freedom, self._quiet, self._stopped, self.is_held = 1.0, 0.0, 0.0, False
        self._own: Array = np.zeros(self._robot.size)
        self._world: Array = np.zeros(self._robot.size)
        self._free: Array = np.zeros(self._robot.size)
        self.is_handling = False
        self._stalled_at: Array | None = None
        self._met = np.zeros(self._robot.size, dtype=bool)
        self._release.reset()
        for watched in self._watched.values():
            watched.load.forget_motion()
            watched.drift.torque = np.zeros(self._robot.size)

    def update(self, recent: Recording, model: InverseModel | None, touch: Touch) -> None:
        robot, watched = self._robot, self._watch(model)
        if (sample := watched.sample(recent)) is None:
            return
        sample, self.is_handling = sample.without(touch.weight), touch.is_touching
        is_fitted = model is not None and model.is_fitted
        self._tips.place(sample.q)
        least = robot.config.safety.contact_force * self._tips.levers
        load = watched.load.torque(sample) + watched.drift.torque
        own = 0 * load if is_fitted else self._own_torque(sample, least)
        usual = (watched if is_fitted else self._source).usual
        world, threshold = sample.torque - load - own, np.maximum(least, usual)
        self._judge(world / threshold, sample.stiction / threshold, sample.dq)
        speed = float(giving_way(world + sample.stiction, sample.dq, self._tips.levers))
        self._yield(speed, bool((np.abs(world) > threshold).any()))
        if not (self._stopped or self.is_handling):
            watched.drift.follow(world, sample.dq, self._tips.levers)
        if self.is_handling or not self.is_touching:
            watched.load.forget_motion()
        elif is_fitted and watched.load.consider(sample, least):
            load, watched.drift.torque = watched.load.torque(sample), 0 * load
            world, self.is_touching, self.freedom = sample.torque - load, False, 1.0
        time, self._world = float(recent.time[-1]), world * self.is_touching
        self.is_held = self.is_touching and bool((np.abs(sample.dq) < STALLED).all())
        if is_fitted:
            self._stalled_at = None
        # At a tracked object the policy expects to be held up, and has to leave at its own pace.
        blocking = self._world * (not self.is_handling)
        self._release.update(time, sample, blocking, self._own * (not is_fitted), is_fitted)
        self.blocked = [robot.joints[joint] for joint in np.flatnonzero(self._release.joints)]
        self.load_change, self.contact = float(watched.load.mass.sum()), None
        presses = self.is_touching or bool((np.abs(world) > least).any())
        self.force = self._tips.force(world) if presses else 0.0
        if not touch.is_resisted:
            step = min(1.0, self._period / _OWN_TIME)
            self._free = self._free + step * (
                np.clip(world, -usual, usual) * self.freedom - self._free
            )
        pressing = -(world + sample.stiction) * presses / watched.model.twin.strength
        if touch.is_resisted:
            # However light, a new force is now the object's. What acted just before is still ours.
            self.contact = Contact(0.0, load + self._free, pressing)
        elif presses or self.freedom < 1 or load.any() or touch.weight.any():
            self.contact = Contact(self.freedom, load, pressing, touch.weight)

    def as_loaded(self, model: InverseModel) -> InverseModel:
        watched = self._watched.get(model.version)
        if watched is None or not watched.load.mass.any():
            return model
        added = np.equal.outer(model.twin.bodies, watched.load.bodies) @ watched.load.mass
        return replace(model, twin=model.twin.changed(added_mass=model.twin.added_mass + added))

    def sag_without(
        self, recent: Recording, candidate: InverseModel, incumbent: InverseModel | None
    ) -> float:
        new, old = self._watch(candidate), self._watch(incumbent)
        own, theirs = new.sample(recent), old.sample(recent)
        if own is None or theirs is None:
            return 0.0
        weights = [part.statics.gravity(own.q) / part.model.twin.strength for part in (new, old)]
        torques = np.transpose([weights[0] - weights[1], own.torque, theirs.torque])
        sag, left, missed = np.linalg.solve(self._source.statics.inertia(own.q), torques).T
        is_carried = np.abs(sag).max() > _SAGS and rms(left) < _EXPLAINED * rms(missed)
        return rms(missed) * is_carried

    def _watch(self, model: InverseModel | None) -> _Watched:
        if model is None:
            return self._source
        watched = self._watched.pop(model.version, None)
        if watched is None or watched.model.twin is not model.twin:
            watched = _Watched(self._robot, model)
        self._watched[model.version] = watched
        if len(self._watched) > _KEPT_MODELS:
            del self._watched[next(iter(self._watched))]
        return watched

    def _own_torque(self, sample: Sample, least: Array) -> Array:
        """With no model, a gap cannot be told from a contact by its size. What the arm feels while
        it moves is taken for its own, and only what comes on top and stops it is not."""
        places = self._tips.positions
        if self._stalled_at is None:
            self._stalled_at, self._own = places, sample.torque - self._world
        excess = sample.torque - self._own
        is_stopped = (np.abs(excess) > least).any()
        is_stopped &= np.linalg.norm(self._tips.jacobians @ sample.dq, axis=1).min() < RIGID
        if np.abs(places - self._stalled_at).max() > _CREEP or not is_stopped:
            moves = (np.abs(sample.dq) > STALLED) | is_stopped
            step = 1.0 if is_stopped else min(1.0, self._period / _OWN_TIME)
            self._own = self._own + moves * step * excess
            self._stalled_at = places
        return self._own if is_stopped else sample.torque

    def _judge(self, levels: Array, stiction: Array, dq: Array) -> None:
        """`levels` are each joint's torque over its threshold. Once a joint has met something, it
        is that and not its friction that is taken to hold it."""
        self._met = (self._met & self.is_touching) | (np.abs(levels) > 1)
        leans = self._met & (np.abs(dq) < STALLED) & (np.abs(levels + stiction) > _OVER_IF_STALLED)
        levels = np.abs(levels)
        lasts = leans | (levels > _OVER)
        self._quiet = 0.0 if lasts.any() else self._quiet + self._period
        self.is_touching = bool(levels.max() > 1) or (
            self.is_touching and self._quiet < _QUIET_TIME
        )

    def _yield(self, speed: float, is_strong: bool) -> None:
        """A force that goes with the arm only exceeds the observer's budget. One that stops it also
        makes the twin's prediction and its extra inertia false."""
        stops = (
            speed < RIGID and is_strong if self.freedom else speed < 2 * RIGID and self.is_touching
        )
        self._stopped = self._stopped + self._period if stops else 0.0
        if self._stopped > (_STOPPING_TIME if self.freedom == 1 else 0.0):
            self.freedom = 0.0
        else:
            self.freedom = min(1.0, self.freedom + self._period / _RETURN_TIME)


def contact_monitor(robot: Robot) -> ContactMonitor:
    """The one for this robot's base."""
    return ContactMonitor() if robot.base.moves else ArmContact(robot)
