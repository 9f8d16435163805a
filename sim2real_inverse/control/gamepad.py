"""From a gamepad's states to the operator's presses and velocity commands."""

import numpy as np

from sim2real_inverse.arrays import Array
from sim2real_inverse.errors import InputError
from sim2real_inverse.messages.standard import PadState
from sim2real_inverse.schema.gamepad import AXES, GamepadConfig

_STOPS = ("estop", "stop")


class Gamepad:
    def __init__(self, config: GamepadConfig, command_range: Array, timeout: float) -> None:
        """A state that is older than `timeout` may stop the robot, and does nothing else."""
        self._buttons, self._axes, self._deadzone = config.buttons, config.axes, config.deadzone
        self.command_range, self._timeout = command_range, timeout
        # So that one which is down from the first does nothing.
        self._held = set(self._buttons)
        self._command: Array | None = None

    def presses(self, state: PadState, age: float) -> list[str]:
        """The keys of the buttons that have just gone down. Raises for a pad that lacks any, so
        that one with no emergency button cannot start or steer."""
        self._check(state)
        held = {key for key, number in self._buttons.items() if state.buttons[number]}
        pressed = [key for key in self._buttons if key in held - self._held]
        is_fresh = age <= self._timeout
        is_meant, self._held = is_fresh and held.isdisjoint(_STOPS), held
        self._command = self._steered(state.axes) if is_fresh else None
        return pressed if is_meant else [key for key in pressed if key in _STOPS]

    def take_command(self) -> Array | None:
        """The newest velocity command, once, so that it lapses when the pad goes silent."""
        command, self._command = self._command, None
        return command

    def _check(self, state: PadState) -> None:
        for kind, numbers, values in (
            ("buttons", self._buttons, state.buttons),
            ("axes", self._axes, state.axes),
        ):
            for key, number in numbers.items():
                if number >= len(values):
                    raise InputError(f"it has {len(values)} {kind}, and gamepad.{key} is {number}")

    def _steered(self, axes: Array) -> Array:
        sticks = np.array([axes[self._axes[key]] if key in self._axes else 0.0 for key in AXES])
        if not np.isfinite(sticks).all():
            return np.zeros(len(AXES))
        share = np.clip((np.abs(sticks) - self._deadzone) / (1 - self._deadzone), 0, 1)
        return share * np.where(sticks < 0, *self.command_range)
