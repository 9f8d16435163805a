"""One inverse model at run time: twin, network and observer turn a plan into commands."""

from functools import lru_cache

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.control.contact.budget import observer_budget
from sim2real_inverse.control.plan import Contact, Plan
from sim2real_inverse.inverse_model.detuning import LowPass
from sim2real_inverse.inverse_model.fallback import Fallback
from sim2real_inverse.inverse_model.history import last_rows
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.inverse_model.observers.torque import TorqueObserver
from sim2real_inverse.inverse_model.residual_network import history_ticks, motion_features
from sim2real_inverse.inverse_model.terms import Motion
from sim2real_inverse.inverse_model.timing import lag_step, remaining_lag
from sim2real_inverse.inverse_model.twin_inverse import slip_direction
from sim2real_inverse.robot.dynamics import Dynamics
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.other_policy import DEFAULT

_ACCELERATION_WINDOW = 0.02  # s, about as smooth as the accelerations that trained the network


class Feedforward:
    def __init__(self, robot: Robot, model: InverseModel, policy: str = DEFAULT) -> None:
        """`robot` is as that `policy` knows it."""
        parts, twin = robot.config.inverse_model, model.twin
        self._robot = robot
        self._twin, self._strength = twin, twin.strength
        self._gain = robot.drives.gain * twin.strength
        self._network = model.network if parts.network else None
        self._fallback = model.fallback
        # A prior's twin is known to the planner alone, and the observer would count it again.
        observes = robot.uses_observer and not robot.base.moves and model.prior is None
        self._share, smoothing = model.detuning.gain, model.detuning.smoothing
        # The observer reads the ringing itself, and the plan does not, so it is smoothed more.
        self._low_pass, self._observed = LowPass(smoothing / 2), LowPass(smoothing)
        self._as_sent = LowPass(smoothing / 2)
        response = max(robot.observer_time, smoothing)
        self._observer = TorqueObserver(robot, twin, response) if observes else None
        self._budget = np.outer([-1, 1], observer_budget(robot, model))
        self._lag_step = lag_step(twin.lag, robot.dt)
        self._lags = (remaining_lag(robot.drives, twin) if model.overdrives else twin.lag, twin.lag)
        self._source, self._dynamics = Dynamics(robot), Dynamics(robot, twin.build(robot))
        self.version, self.policy = model.version, policy
        self.bounds = -robot.limits.correction, robot.limits.correction
        self._history_ticks = history_ticks(robot.dt)
        self.force = np.zeros(robot.size)
        """The network's and the observer's forces, which the last command cancels."""
        self._last_features: Array | None = None
        self.reset()

    @property
    def novelty(self) -> float:
        """How unlike the network's data the planned motion is, in standard deviations."""
        if self._network is None or self._last_features is None:
            return 0.0
        return float(self._network.novelty(self._last_features)[0])

    def reset(self) -> None:
        """Forgets past plans and commands."""
        self._stamp = -np.inf
        self._trail = np.empty((0, self._robot.size))
        self._acting: Array | None = None
        self._low_pass.reset()
        self._observed.reset()
        self._as_sent.reset()
        if self._observer is not None:
            self._observer.reset()

    def take_over(self, other: "Feedforward") -> None:
        """Call with the first plan set. Both twins face much the same unmodelled force."""
        self._acting = other._acting
        if self._observer is not None and other._observer is not None:
            self._observer.take_over(other._observer, other.force - self._expected[0])

    def set_plan(self, plan: Plan, ticks_apart: int = 1) -> None:
        """The network reads only planned states, so it runs once for all of a plan's ticks."""
        assert plan.twin_effort is not None
        self._elapsed = ticks_apart * self._robot.dt
        wanted, own = (lag_step(lag, self._elapsed) for lag in self._lags)
        self._overdrive = wanted / own
        withheld = self._expected = np.zeros_like(plan.position)
        if self._network or self._fallback:
            self._last_features = features = self._features(plan)
        if self._network is not None:
            force, share = self._network.unfaded(features)
            self._expected, withheld = share * force, (1 - share) * force
        if self._fallback is not None:
            self._expected = self._expected + self._blended_force(self._fallback, plan, features)
        if self._observer is not None:
            slip = slip_direction(plan.velocity, plan.acceleration)
            # Where the network fades, the observer may find as much as it withholds.
            self._withheld = np.stack([np.minimum(withheld, 0), np.maximum(withheld, 0)], axis=1)
            self._bounds = self._withheld + self._budget
            self._planned = np.stack([self._expected, slip], axis=1)
        self._feedforward = self._robot.drives.command_for(
            plan.twin_effort - self._expected, plan.position, plan.velocity, self._strength
        )

    def command(
        self,
        row: int,
        time: float,
        q: Array,
        dq: Array,
        compensation: Array | None,
        contact: Contact | None,
    ) -> Array:
        """For a row of the plan. `compensation` is the torque that the robot adds itself."""
        self._row = row
        self.force = self._expected[row]
        wanted: Array = self._feedforward[row]
        if compensation is not None:
            wanted = wanted - compensation / self._gain
        if self._observer is not None:
            (least, most), found = self._bounds[row], self._observer.update(time, q, dq)
            if contact is not None:
                found = found - contact.weight
                least, most = contact.load + self._withheld[row] + contact.share * self._budget
            observed = self._observed(found, self._elapsed)
            disturbance = np.minimum(np.maximum(observed, least), most)
            self.force, wanted = self.force + disturbance, wanted - disturbance / self._gain
        if self._acting is None or self._overdrive == 1:
            return wanted
        return self._acting + self._overdrive * (wanted - self._acting)

    def detuned(self, correction: Array) -> Array:
        """The part of this tick's correction that the robot can take."""
        return self._share * self._low_pass(correction, self._elapsed)

    def sent(self, command: Array, exploration: Array | None) -> None:
        """The command that the robot got, and the exploration in it."""
        if self._observer is not None:
            # A joint that waits for a smoothed reversal is held by friction, not a disturbance.
            self._observer.sent(command, self._as_sent(self._planned[self._row], self._elapsed))
        # Overdriving against exploration would cancel it.
        own = command if exploration is None else command - exploration
        acting = own if self._acting is None else self._acting
        self._acting = acting + self._lag_step * (own - acting)

    def against_gravity(self, q: Array) -> tuple[Array, Array]:
        """The torque commands that hold the source simulator, and the twin."""
        twin, resting = self._twin, Motion(q, 0 * q, 0 * q, 0 * q)
        needed = self._dynamics.gravity(q) + twin.torque(resting, twin.added_terms)
        return self._source.weight(q), (needed - self._source.compensation(q)) / self._gain

    def _blended_force(self, fallback: Fallback, plan: Plan, features: Array) -> Array:
        """As a force like the network's, so that the observer does not count it again."""
        assert plan.twin_effort is not None
        drives, position = self._robot.drives, plan.position
        torque = plan.twin_effort - self._expected - self._source.compensation(position[0])
        own = drives.command_for(torque, position, plan.velocity, self._strength)
        baseline = drives.choose(
            position + (self._robot.dt - plan.lead) * plan.velocity, plan.command, plan.velocity
        )
        return (own - fallback(features.swapaxes(0, 1), own, baseline)) * self._gain

    def _features(self, plan: Plan) -> Array:
        """History is the planned motion so far: it started from measurements a period apart."""
        dt, depth, ticks = self._robot.dt, max(self._history_ticks), len(plan.velocity)
        past = plan.velocity[:1]
        if 0 < plan.stamp - self._stamp <= ticks * dt:
            past = self._trail[: depth + round((plan.stamp - self._stamp) / dt)]
        self._trail = np.concatenate([last_rows(past, depth), plan.velocity])
        self._stamp = plan.stamp
        sources = np.concatenate(
            [plan.position * ~self._robot.wheels, plan.acceleration, self._trail]
        )
        return (_feature_map(ticks, dt) @ sources).T.reshape(self._robot.size, ticks, -1)


@lru_cache(maxsize=4)
def _feature_map(ticks: int, dt: float) -> Array:
    """The features are linear in the planned rows, so one product does for a dozen steps."""
    ages, rows = history_ticks(dt), np.arange(ticks)
    position, acceleration, trail = np.vsplit(np.eye(3 * ticks + max(ages)), [ticks, 2 * ticks])
    window = np.abs(rows[:, None] - rows) <= _ACCELERATION_WINDOW / dt / 2
    smooth = window @ acceleration / window.sum(axis=1, keepdims=True)
    earlier = [trail[max(ages) - age :][:ticks] for age in ages]
    weights = motion_features(position, trail[-ticks:], smooth, earlier)
    return np.ascontiguousarray(weights.reshape(len(weights), -1).T)
