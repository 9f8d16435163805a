"""Using a model for less than it could do, on a robot that cannot take it all."""

from dataclasses import dataclass

from sim2real_inverse.arrays import Array
from sim2real_inverse.inverse_model.timing import lag_step

_STAGES = 3  # Far steeper than one, for the same delay.
MOST_SMOOTHING = 0.5  # s


@dataclass(frozen=True)
class Detuning:
    smoothing: float = 0.0
    """The time over which the state and the correction are smoothed, s, so that gears which flex
    are not driven at their resonance."""
    gain: float = 1.0
    """The share of the correction that is sent. At zero, the model only predicts."""

    def is_bolder(self, other: "Detuning") -> bool:
        """Whether it is so in either way."""
        return self.smoothing < other.smoothing or self.gain > other.gain


class LowPass:
    """Starts at its first input. With a `time` of zero it passes everything."""

    def __init__(self, time: float) -> None:
        self._time = time / _STAGES
        self.reset()

    def reset(self) -> None:
        """Forgets its inputs."""
        self._stages: list[Array] = []

    def __call__(self, signal: Array, elapsed: float) -> Array:
        if not self._time:
            return signal
        self._stages, step = (
            self._stages or [signal.copy()] * _STAGES,
            lag_step(self._time, elapsed),
        )
        for index, stage in enumerate(self._stages):
            signal = self._stages[index] = stage + step * (signal - stage)
        return signal
