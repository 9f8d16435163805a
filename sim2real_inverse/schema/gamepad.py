"""The `gamepad` section of the robot file."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from sim2real_inverse.errors import unknown
from sim2real_inverse.schema.fields import Integer, Number, RosName
from sim2real_inverse.schema.yaml_file import Section

Index = Annotated[Integer, Field(ge=0)]
BUTTONS = ("estop", "stop", "clear_fault", "stand", "start", "correct", "next_policy", "approve")
AXES = ("forward", "sideways", "turn")
REMOTE = "unitree"
# In the order of those keys: B, X, Select, A, Start, Y, and the right and left bumpers; then
# the left stick and the right one.
_LAYOUTS = {
    "game_controller": (1, 2, 4, 0, 6, 3, 10, 9, 1, 0, 2),
    "xbox": (1, 2, 6, 0, 7, 3, 5, 4, 1, 0, 3),
    "playstation": (1, 3, 8, 0, 9, 2, 5, 4, 1, 0, 3),
    REMOTE: (9, 10, 3, 8, 2, 11, 0, 1, 1, 0, 2),
}


class GamepadConfig(Section):
    """The operator's [gamepad](operating.md#a-gamepad). Buttons and axes count from 0."""

    layout: str | None = None
    """Gives the defaults of the buttons and axes: `game_controller`, `xbox` or `playstation`; or
    `unitree`, which reads the remote in `LowState`."""
    topic: RosName = "/joy"
    """`sensor_msgs/Joy`."""
    start: Index
    """The button for that service."""
    estop: Index
    """Likewise."""
    stand: Index | None = None
    """Likewise."""
    stop: Index | None = None
    """Likewise."""
    clear_fault: Index | None = None
    """Likewise."""
    correct: Index | None = None
    """The button that turns the correction off, and on again."""
    next_policy: Index | None = None
    """The button that switches to the next of the `policies`."""
    approve: Index | None = None
    """The button that approves the model which is waiting."""
    forward: Index | None = None
    """The axis that steers forward. With any axis, `ros.velocity_command` is not heard."""
    sideways: Index | None = None
    """The axis that steers to the left."""
    turn: Index | None = None
    """The axis that turns to the left."""
    deadzone: Annotated[Number, Field(ge=0, lt=1)] = 0.05
    """The share of a stick's travel that counts as zero."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("layout") is None:
            return given
        if (layout := str(given["layout"]).lower()) not in _LAYOUTS:
            raise ValueError(str(unknown("layout", layout, _LAYOUTS)))
        own = {key: value for key, value in given.items() if value is not None}
        usual = dict(zip(BUTTONS + AXES, _LAYOUTS[layout], strict=True))
        # The bumpers are a favourite place for `estop`, and few runs need them.
        for key in ("next_policy", "approve"):
            if str(usual[key]) in (str(own.get(other)) for other in BUTTONS):
                del usual[key]
        return usual | own | {"layout": layout}

    @model_validator(mode="after")
    def _check_apart(self) -> "GamepadConfig":
        for kind, numbers in (("button", self.buttons), ("axis", self.axes)):
            owners: dict[int, str] = {}
            for key, number in numbers.items():
                if owners.setdefault(number, key) != key:
                    raise ValueError(f"{owners[number]} and {key} are both {kind} {number}")
        return self

    @property
    def buttons(self) -> dict[str, int]:
        """Those that are given, by key."""
        return {key: number for key in BUTTONS if (number := getattr(self, key)) is not None}

    @property
    def axes(self) -> dict[str, int]:
        """Likewise."""
        return {key: number for key in AXES if (number := getattr(self, key)) is not None}
