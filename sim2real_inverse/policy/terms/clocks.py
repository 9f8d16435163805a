"""Terms that tell a policy the time."""

import math

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.policy.state import PolicyState
from sim2real_inverse.policy.terms.registry import Read, plain, term
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.policy import NetworkConfig, ObservationTerm


@term(required=("period",), optional=("phases", "first", "rests_below", "rests_at"))
def _gait_phase(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    phases, period = np.array(own.phases or [0.0]), own.period or math.inf
    waves = (np.cos, np.sin) if own.first == "cosine" else (np.sin, np.cos)

    def clock(cycles: Array) -> Array:
        return np.concatenate([wave(math.tau * cycles) for wave in waves])

    resting = 0 * clock(phases) if own.rests_at is None else clock(0 * phases + own.rests_at)

    def read(state: PolicyState) -> Array:
        rests = own.rests_below is not None and math.hypot(*state.goal) < own.rests_below
        return resting if rests else clock(state.time / period + phases)

    return plain(read)


@term(required=("period",))
def _progress(robot: Robot, config: NetworkConfig, own: ObservationTerm) -> Read:
    return plain(lambda state: np.array([min(1.0, state.time / (own.period or math.inf))]))
