"""The `policy` section of the robot file."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from sim2real_inverse.schema.fields import (
    Bounds,
    EntryPoint,
    NamedFile,
    NonNegative,
    Number,
    PerJoint,
    Positive,
    PositivePerJoint,
    Vector,
)
from sim2real_inverse.schema.spelling import respelled
from sim2real_inverse.schema.yaml_file import Section


class ComputedTorqueConfig(Section):
    """Follows `ros.trajectory` with the simulator's own dynamics."""

    type: Literal["computed_torque"]
    """Selects this policy."""
    rate: Positive = 50.0
    """Policy steps a second."""
    kp: PositivePerJoint = [100.0]
    """Position gain, 1/s^2."""
    kd: PositivePerJoint = [20.0]
    """Velocity gain, 1/s."""

    @property
    def goal(self) -> str:
        """The kind of goal that it follows."""
        return "trajectory"


class RemoteConfig(Section):
    """Follows the joint targets of a [policy that runs elsewhere](policies.md#remote-policies)."""

    type: Literal["remote"]
    """Selects this policy."""
    rate: Positive = 50.0
    """How often new targets are taken up, a second. It is also the default rate of a chunk."""
    follow: Literal["simulator", "targets"] = "simulator"
    """Move as the simulator's servos would under these targets, or along the targets themselves."""
    kp: PositivePerJoint = [100.0]
    """Position gain, 1/s^2, unless every joint is a position servo."""
    kd: PositivePerJoint = [20.0]
    """Velocity gain, 1/s, likewise."""

    @property
    def goal(self) -> str:
        """The kind of goal that it follows."""
        return "targets"


class Place(Section):
    """A site or body of the model: its name, or `{name: NAME, point: [x, y, z]}`."""

    name: str
    """A site goes before a body of the same name."""
    point: Vector = [0.0, 0.0, 0.0]
    """In its frame, m."""

    @model_validator(mode="before")
    @classmethod
    def _expand_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given


class ObservationTerm(Section):
    """One part of the observation: a name, or `{name: {options}}`."""

    name: str
    """What is observed: one of the [terms](policies.md#networks)."""
    offset: PerJoint | None = None
    """Subtracted first. Default: `home` for `joint_position`, and zero for the others."""
    clip: Bounds | None = None
    """Then it is bounded: by a size, or by `[least, most]`."""
    scale: PerJoint = [1.0]
    """Then it is multiplied by this: one number, or one an element."""
    history: int | None = Field(default=None, ge=1, le=1000)
    """This term's own number of frames, under the layout `by_term`. A camera's are stacked as
    channels, oldest first, under any layout."""
    port: str | None = None
    """The network's input that it goes to, where that has several. Default: for a camera its
    `source`, and for the others the first input that no term names."""
    channels: Literal["first", "last"] | None = None
    """For `camera`: whether they come before the rows and columns, as by default, or after."""
    joints: list[str] | None = None
    """For a term of the joints: which, in order. Their positions and velocities may also be a
    second finger's, or an object's. Default: `policy.joints`."""
    of: Place | None = None
    """For `position` and `orientation`: what is observed, on the robot or on an object."""
    origin: Place | None = None
    """For `position` and `goal_position`: where the vector begins. Default: at the `frame`."""
    frame: str | None = None
    """For those three: the site or body whose axes they are in. Default: the world."""
    at: Literal["centre_of_mass"] | None = None
    """For `base_linear_velocity`: that of the base's centre of mass, as Isaac Lab has it."""
    bodies: list[str] | None = Field(default=None, min_length=1)
    """For `foot_contacts`: the feet, in order. For `height_scan`: the one body that it is centred
    on, by default the base."""
    size: Annotated[list[NonNegative], Field(min_length=2, max_length=2)] | None = None
    """For `height_scan`: the grid's length and width, m."""
    resolution: Positive | None = None
    """The distance between its points, m."""
    quaternion: Literal["wxyz", "xyzw"] | None = None
    """For `pose_goal` and `orientation`: the order of its four values. Default: `wxyz`."""
    period: Positive | None = None
    """For `gait_phase`: the seconds in a cycle. For `progress`: the seconds until it is 1."""
    phases: PerJoint | None = None
    """For `gait_phase`: each leg's lead, in cycles. Default: one clock."""
    first: Literal["sine", "cosine"] | None = None
    """Whether all its sines come first, which is the default, or all its cosines."""
    rests_below: Positive | None = None
    """The size of a velocity command below which it is all zeros."""
    rests_at: Number | None = None
    """Or stands at this phase, in cycles."""
    source: str | None = None
    """For `input`, and for a `height_scan` that a sensor gives: its name under `inputs`. For
    `camera`: its name under `cameras`."""
    value: PerJoint | None = None
    """For `constant`: the values. For `input`: what a stand-in robot observes, by default zeros."""
    entry: EntryPoint | None = None
    """For `python`: `FILE.py:FUNCTION` or `MODULE:FUNCTION`. This runs code."""

    @model_validator(mode="before")
    @classmethod
    def _expand_short_forms(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"name": given}
        if isinstance(given, dict) and len(given) == 1 and "name" not in given:
            ((name, options),) = given.items()
            if not isinstance(options or {}, dict):
                raise ValueError(f"the options of {name} are a mapping, as in {{scale: 0.05}}")
            return respelled({"name": name, **(options or {})}, cls)
        return given

    @field_validator("name")
    @classmethod
    def _in_any_case(cls, name: str) -> str:
        return name.lower()


class HistoryConfig(Section):
    """Earlier observations that the network is given too."""

    length: int = Field(ge=1, le=1000)
    """The number of frames, the newest included."""
    order: Literal["newest_first", "oldest_first"]
    """Their direction."""
    layout: Literal["by_frame", "by_term"]
    """Whole frames follow each other, or each term has all its frames together."""
    stride: int = Field(default=1, ge=1, le=100)
    """Policy steps from one frame to the next."""
    start: Literal["repeat", "zeros"] = "repeat"
    """What stands for frames before the first."""


class NormalizerConfig(Section):
    """`(observation - mean) / std`, for a network that does not hold its own."""

    mean: PerJoint
    """One value for each of the network's inputs."""
    std: PositivePerJoint
    """Likewise."""


class ToolConfig(Section):
    """Makes the action a [target for the tool](manipulation.md#actions)."""

    at: Place
    """What is moved."""
    command: Literal["pose", "position"] = "pose"
    """A pose is a position and a quaternion. A relative one is a shift and a rotation vector."""
    frame: str | None = None
    """The fixed body in whose frame targets are. Default: the world."""
    quaternion: Literal["wxyz", "xyzw"] = "wxyz"
    """The order of an absolute pose's last four values."""
    damping: Positive = 0.01
    """Of the least-squares inverse, which bounds the joints' motion near a singularity."""
    kp: Positive = 100.0
    """The tool's position gain in effort mode, 1/s^2. Velocity mode takes its root."""
    kd: NonNegative | None = None
    """Its velocity gain in effort mode, 1/s. Default: critical."""


class BinaryConfig(Section):
    """A gripper that one value of the action closes, if it is negative, or else opens."""

    joints: list[str] = Field(min_length=1)
    """Usually one, which the model couples to the other fingers."""
    open: PerJoint
    """Their commands when it is open."""
    closed: PerJoint
    """And when it is closed."""


class ActionConfig(Section):
    """How the policy's output becomes a command: `offset + scale * action`."""

    joints: list[str] | None = None
    """The joints that it drives, in order. Others stay at `home`. Default: `policy.joints`, but for
    those under `binary`."""
    relative_to: Literal["position", "target"] | None = None
    """The result is added to the present position, or to the last target. Default: to neither."""
    tool: ToolConfig | None = None
    """The result is for the tool, and the lists here have a value for each of its values."""
    binary: list[BinaryConfig] | None = None
    """Grippers with one value each, after all the others."""
    rate: Positive | None = None
    """How often a second a tool's commands are worked out, or a joint's step is added to its
    position anew. Isaac Lab does so at each step of its physics. Default: once a policy step."""
    clip: Positive | None = None
    """Bounds the action's size. `last_action` is the action so bounded."""
    lower: PerJoint | None = None
    """Bounds it from below, in place of `clip`."""
    upper: PerJoint | None = None
    """Bounds it from above, in place of `clip`."""
    scale: PerJoint = [1.0]
    """Multiplies the action."""
    offset: PerJoint | None = None
    """Default: `home` for absolute targets of joints, and else zero."""
    command_lower: PerJoint | None = None
    """Bounds the result from below."""
    command_upper: PerJoint | None = None
    """Bounds the result from above."""


class KnownPair(Section):
    """An input of the network and its output, from training. They are replayed in order at load."""

    observation: list[Number]
    """The whole input, as the network gets it."""
    action: list[Number]
    """The raw output."""


class ReachConfig(Section):
    """The pose goals that the policy was trained on. The built-in task draws from them."""

    body: str
    """The body that should reach the goal: the robot's, or an object's."""
    frame: str | None = None
    """The body in whose frame goals are given, such as an arm's base, or an
    [object](cameras.md#reaching-for-an-object). Default: the world."""
    lower: Vector
    """The least x, y and z, m."""
    upper: Vector
    """The greatest."""
    rpy_lower: Vector = [0.0, 0.0, 0.0]
    """The least roll, pitch and yaw, rad."""
    rpy_upper: Vector = [0.0, 0.0, 0.0]
    """The greatest."""
    tolerance: Positive | None = None
    """How near the goal it has to end for a success, in a task with objects, m. Default: 0.03."""


class MotionConfig(Section):
    """The reference motion of a tracking policy. It plays from `start` on."""

    file: NamedFile
    """A [CSV, `.npz` or ONNX file](policies.md#motion-tracking)."""
    rate: Positive | None = None
    """Frames a second. Default: the file's `fps`, or else `policy.rate`."""
    joints: list[str] | None = None
    """The order of its joints. Default: `policy.joints`."""
    anchor: str | None = None
    """The body whose pose the anchor terms compare with the reference's. Default: the base."""


class NetworkConfig(Section):
    """A network trained in simulation, feed-forward or recurrent."""

    type: Literal["network"]
    """Selects this policy."""
    file: NamedFile
    """ONNX; or TorchScript, which runs code when it is loaded, and so must end in `.pt`, `.pth`,
    `.jit`, `.ts` or `.torchscript`; or a `torch.export` file, `.pt2`, which may run code too."""
    rate: Positive
    """Policy steps a second, as in training. It need not divide the control rate."""
    joints: list[str] | None = None
    """The network's own order of joints, for every list under `policy`. Default: `joints`."""
    base_site: str | None = None
    """The site or body, on any link, where the base terms were measured in training. Default: the
    base's origin."""
    observations: list[ObservationTerm] = Field(min_length=1)
    """The terms of the observation, in order."""
    history: HistoryConfig | None = None
    """Earlier observations. Default: none."""
    normalizer: NormalizerConfig | None = None
    """Applied to the whole observation."""
    observation_clip: Positive | None = None
    """Bounds the size of every input, last of all."""
    action: ActionConfig = ActionConfig()
    """How the output becomes a command."""
    reach: ReachConfig | None = None
    """The range of pose goals."""
    motion: MotionConfig | None = None
    """What it tracks."""
    known_pairs: list[KnownPair] = []
    """Inputs and outputs that the file must reproduce."""

    @model_validator(mode="after")
    def _check_terms(self) -> "NetworkConfig":
        by_term = self.history is not None and self.history.layout == "by_term"
        if not by_term and any(t.history and t.name != "camera" for t in self.observations):
            raise ValueError("a term's own history needs policy.history with the layout by_term")
        if self.known_pairs and self.observes("camera"):
            raise ValueError("known_pairs cannot hold a camera's picture")
        return self

    def observes(self, name: str) -> bool:
        """Whether it has a term of this name."""
        return any(term.name == name for term in self.observations)


class PythonConfig(Section):
    """Any other policy, as a Python function. This runs code."""

    type: Literal["python"]
    """Selects this policy."""
    entry: EntryPoint
    """`FILE.py:FUNCTION` or `MODULE:FUNCTION`."""
    rate: Positive
    """Policy steps a second."""
    goal: Literal["velocity", "pose", "none"] = "none"
    """The kind of goal that it follows."""
    base_site: str | None = None
    """The site or body where its base terms are measured. Default: the base's origin."""
    reach: ReachConfig | None = None
    """The range of pose goals."""
    action: ActionConfig | None = None
    """How what it returns becomes a command. Default: it is the command."""


def _policy_type(given: Any) -> str:
    kind = given.get("type") if isinstance(given, dict) else getattr(given, "type", None)
    return f"[{kind}]"


POLICY_TYPES = "computed_torque, network, python, remote"
PolicyConfig = Annotated[
    Annotated[ComputedTorqueConfig, Tag("[computed_torque]")]
    | Annotated[NetworkConfig, Tag("[network]")]
    | Annotated[PythonConfig, Tag("[python]")]
    | Annotated[RemoteConfig, Tag("[remote]")],
    Discriminator(
        _policy_type,
        custom_error_type="policy_type",
        custom_error_message=f"needs a valid type; valid choices: {POLICY_TYPES}",
    ),
]


def entry_points(policy: PolicyConfig | None) -> list[str]:
    """The user's functions that a policy calls."""
    parts = [policy, *getattr(policy, "observations", [])]
    return [entry for part in parts if (entry := getattr(part, "entry", None))]
