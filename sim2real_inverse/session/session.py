"""`Session`: the whole suite, inside a loop of the user's own."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from sim2real_inverse.arrays import Array, finite_numbers, numbers
from sim2real_inverse.control.plan import METHODS
from sim2real_inverse.control.safety.state_machine import State
from sim2real_inverse.core import inputs
from sim2real_inverse.core.controller import FRESH, Controller
from sim2real_inverse.core.planner import Planner
from sim2real_inverse.core.topics import GateStatus
from sim2real_inverse.errors import InputError, unknown
from sim2real_inverse.learning.camera.gate import CameraStatus
from sim2real_inverse.policy.goals import Goal, goal_kind
from sim2real_inverse.policy.targets import Targets
from sim2real_inverse.policy.trajectory import Trajectory
from sim2real_inverse.process import prefer_this_process, quick_thread_switches
from sim2real_inverse.robot.model import Robot, load_robot
from sim2real_inverse.robot.state_estimator import state_estimator
from sim2real_inverse.run_folder.faults import FaultRecords
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.origin import REAL, origin_of
from sim2real_inverse.run_folder.translators import open_learned
from sim2real_inverse.schema.other_policy import DEFAULT
from sim2real_inverse.session.backends import Backend, InLine, Workers
from sim2real_inverse.session.buses import LocalBus
from sim2real_inverse.session.readings import base_sample, joint_state
from sim2real_inverse.session.step_link import StepLink, StopFunction
from sim2real_inverse.session.wiring import (
    APPROVAL,
    OBSERVED,
    RESET,
    SELECTION,
    SWITCHES,
    Approval,
    Reset,
    Selection,
    Switches,
    goal_topics,
    picture_topics,
    step_input,
)
from sim2real_inverse.vision.pictures import Resampler

_File = str | os.PathLike[str]
_PAUSE = 1.0  # s that are put between two episodes whose times overlap
_LATEST_TIME = 2e9  # s: what a ROS stamp holds. Any more is in another unit.


class Session:
    """Runs a robot file's policy, corrects it, and learns, for whoever calls `step`.

    Outside `lockstep` it checks and stops as the nodes do, but it has no guard: if the calling
    program hangs, nothing commands the robot. `lockstep` is for simulators, which can wait.
    """

    def __init__(
        self,
        robot_file: _File,
        method: str = "inverse",
        seed: int = 0,
        run_dir: _File | None = None,
        model: _File | None = None,
        lockstep: bool = False,
        on_stop: Callable[[], object] | None = None,
    ) -> None:
        robot, stored = load_robot(Path(robot_file)), Path(model) if model else None
        _check_arguments(robot, method, seed, lockstep, on_stop)
        first_model = open_learned(stored, robot) if stored else None
        with ExitStack() as closing:
            folder = None
            if run_dir is not None or not lockstep:
                folder = RunFolder.at(Path(run_dir) if run_dir else None, robot.config.name)
                origin = origin_of(robot) | REAL | {"simulated": lockstep}
                closing.enter_context(folder.open(robot.config, origin))
            backend: InLine | Workers
            if lockstep:
                if robot.config.learning.approval is None:
                    robot = robot.with_config(learning=robot.config.without_approval().learning)
                bus = LocalBus(robot)
                backend = InLine(
                    Planner(robot, bus, step_input(robot), method, None, math.inf), bus
                )
                backend.add_learners(folder, method, seed)
                backend.first_model = first_model
            else:
                assert folder is not None
                backend = Workers(robot, folder, method, int(seed), stored)
            closing.callback(backend.close)
            self._connect(robot, backend, closing, folder, method == "inverse", on_stop)
            if isinstance(backend, Workers):
                backend.wait_until_ready()
                closing.enter_context(quick_thread_switches())
                prefer_this_process(robot.config.realtime.priority, robot.config.realtime.cpus)
            self._closing = closing.pop_all()

    def _connect(
        self,
        robot: Robot,
        backend: Backend,
        closing: ExitStack,
        folder: RunFolder | None,
        learns: bool,
        on_stop: Callable[[], object] | None,
    ) -> None:
        self._robot, self._backend, self._closing, bus = robot, backend, closing, backend.bus
        self._lockstep, self._learns = isinstance(backend, InLine), learns
        self._run_dir = folder.path if folder else None
        faults = FaultRecords(folder.faults, robot.joints, bus.log) if folder else None
        if faults:
            closing.callback(faults.close)
        self._link, stop = StepLink(robot, bus, faults), on_stop and StopFunction(on_stop)
        self._controller = Controller(robot, bus, self._link, stop, in_line=self._lockstep)
        self._goal_kinds = {
            name: (kind := goal_kind(own.config), kind.bounds(own))
            for name, own in self._controller.machine.robots.items()
        }
        self._goal: Goal | None = None
        self._take_up(DEFAULT)
        self._send_goals = {kind: bus.publisher(own) for kind, own in goal_topics(robot).items()}
        self._send_selection, self._send_approval = (
            bus.publisher(SELECTION),
            bus.publisher(APPROVAL),
        )
        self._send_switches, self._send_reset = bus.publisher(SWITCHES), bus.publisher(RESET)
        self._send_observed = bus.publisher(OBSERVED)
        self._cameras = {
            name: (Resampler(robot, name), bus.publisher(topic))
            for name, topic in picture_topics(robot).items()
        }
        self._shown: Approval | None = None
        self._beginning: Callable[[], str] = self._controller.start
        self._refusal: str | None = None
        """Why a start that was asked for has not happened yet."""
        self._time: float | None = None
        """Of the last step since the last reset."""
        self._anchor, self._ended = 0.0, -math.inf
        self._unattended: float | None = None
        """Seconds of steps since a `reset` ended the commands, with the driver not stopped."""
        self._is_open, self._is_estopped = True, False
        self._has_stepped = self._has_learned = False
        self._exploring: bool | None = None
        self.learning = True

    @property
    def run_dir(self) -> Path | None:
        """Where it keeps its bags, models and faults. None in lockstep, unless one was given."""
        return self._run_dir

    @property
    def state(self) -> str:
        """`idle`, `ramp`, `standing`, `running` or `fault`."""
        return self._controller.machine.state.value

    @property
    def fault_reason(self) -> str:
        """Why it is in `fault`, or why `start` has not taken effect yet. Otherwise empty."""
        return self._controller.machine.fault_reason or self._refusal or ""

    @property
    def gains(self) -> tuple[Array, Array] | None:
        """The `(kp, kd)` to send with the last command. None where the drives take torques."""
        kp, kd = self._link.gains
        return (kp.copy(), kd.copy()) if not self._robot.drives.take_torques.all() else None

    @property
    def policy(self) -> str:
        """The name of the active one. Another that is set takes over within a few steps, or once a
        robot that walks has come to rest."""
        return self._policy

    @policy.setter
    def policy(self, name: str) -> None:
        if name not in self._goal_kinds:
            raise unknown("policy", name, self._goal_kinds)
        self._send_selection(Selection(name))

    @property
    def pending(self) -> list[str]:
        """The findings on a model or a translator that awaits approval. Empty if none does."""
        gate, self._shown = self._controller.plans.gate, None
        statuses: dict[str, GateStatus | CameraStatus] = {"": gate, **gate.cameras}
        for camera, own in statuses.items():
            if own.briefing and own.candidate is not None:
                self._shown = Approval(own.candidate, camera)
                return list(own.briefing)
        return []

    def approve(self) -> None:
        """Lets the model that `pending` last told of be tried."""
        if self._shown is None:
            raise InputError("no model awaits approval, as far as `pending` has told")
        self._send_approval(self._shown)

    @property
    def learning(self) -> bool:
        """True fits and tries models. False keeps the model."""
        return self._learning

    @learning.setter
    def learning(self, on: bool) -> None:
        self._learning = bool(on) and self._learns
        self._switch()

    @property
    def exploring(self) -> bool:
        """Whether commands get offsets. Until it is set, only while learning in lockstep."""
        return self._lockstep and self._learning if self._exploring is None else self._exploring

    @exploring.setter
    def exploring(self, on: bool) -> None:
        self._exploring = bool(on)
        self._switch()

    def start(self) -> None:
        """Ramps to the policy, from the first `step` that passes the checks. A fault ignores it."""
        self._ask_for(self._controller.start)

    def stand(self) -> None:
        """Likewise, to `standing`: legs stand up, or an arm holds its pose, with no policy."""
        self._ask_for(self._controller.stand)

    def stop(self) -> None:
        """Brakes or lies down over the next steps, calls `on_stop`, and goes idle. A biped rests
        on its walking policy instead, in `standing`."""
        self._goal = self._refusal = None
        self._stop_if_unattended()
        self._controller.stop()

    def estop(self) -> None:
        """Latches a fault, which only `clear_fault` leaves. Any thread may call it."""
        self._goal, self._refusal, self._is_estopped = None, None, True
        self._controller.estop()

    def clear_fault(self) -> None:
        """From a fault to idle."""
        if self.state == State.FAULT.value:
            self._goal, self._refusal, self._is_estopped = None, None, False
            self._controller.clear_fault()

    def set_goal(self, goal: ArrayLike | Trajectory | Targets) -> None:
        """Of the kind that the policy follows. Raises `InputError` for one that is impossible."""
        checked = self._bounds.within(self._kind.check(goal), self._backend.bus.warn)
        if isinstance(checked, Trajectory) and len(checked.times):
            elapsed = 0.0
            if checked.stamp is not None and self._time is not None:
                elapsed = self._time - checked.stamp
            if (ago := elapsed - checked.times[-1]) > self._bounds.lateness:
                raise InputError(f"the goal ended {ago:.3f} s ago")
        if self._time is not None and np.isfinite(q := self._controller.joints.q).all():
            self._bounds.set_off(checked, self._time, q)
        self._goal = checked

    def observe(self, name: str, value: ArrayLike | bytes, time: float) -> None:
        """A value of one of the robot file's `inputs`, `objects` or `cameras`, and when it was
        measured."""
        self._require_open()
        stamp = finite_numbers([time], 1, "time").item()
        if name in self._cameras:
            resample, send = self._cameras[name]
            send(inputs.Observed(name, resample(value), stamp))
        else:
            self._send_observed(inputs.checked(self._robot, name, value, stamp))

    def reset(self) -> None:
        """The robot has been placed at rest. Clears the goal, keeps the model, and starts."""
        self._require_open()
        controller = self._controller
        if controller.machine.commanding and self.state != State.FAULT.value and not self._lockstep:
            self._unattended = 0.0
        controller.batches.publish()
        self._send_reset(Reset())
        if self._time is not None:
            self._ended = controller.joints.clock.now
        self._goal = self._time = self._refusal = self._link.command = None
        self._bounds.forget()
        controller.reset(keeps_fault=self._is_estopped or not self._lockstep, runs=self._lockstep)
        if not self._lockstep:
            self.start()

    def step(
        self,
        time: float,
        position: ArrayLike,
        velocity: ArrayLike | None = None,
        *,
        effort: ArrayLike | None = None,
        orientation: ArrayLike | None = None,
        angular_velocity: ArrayLike | None = None,
        linear_acceleration: ArrayLike | None = None,
        linear_velocity: ArrayLike | None = None,
    ) -> Array | None:
        """One tick: the command for this state, the safe action in `fault`, or None in `idle`.

        Joints are in the robot file's order, the orientation is wxyz, and the rest are in the
        base's frame. SI units.
        """
        self._require_open()
        if not abs(stamp := numbers([time], 1, "time").item()) < _LATEST_TIME:
            raise InputError(f"time is in seconds, and {time!r} cannot be")
        joints = joint_state(self._robot, position, velocity, effort)
        base = base_sample(
            self._robot, orientation, angular_velocity, linear_acceleration, linear_velocity
        )
        if linear_velocity is not None and self._robot.base.estimates_velocity:
            self._backend.bus.warn(
                "linear_velocity is not used without ros.odometry", every=math.inf
            )
        return self._tick(stamp, joints, base)

    def close(self) -> None:
        """Calls `on_stop` if the robot is still commanded, and finishes the run folder."""
        if self._is_open:
            self._is_open, self._refusal = False, None
            with self._closing:
                self._stop_if_unattended()
                self._controller.go_idle()
                self._controller.batches.publish()
                if refusal := self._controller.driver.insist():
                    raise InputError(f"cannot stop the driver: {refusal}")

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take_up(self, policy: str) -> None:
        self._policy, (self._kind, self._bounds) = policy, self._goal_kinds[policy]
        self._goal = None
        self._bounds.forget()

    def _ask_for(self, beginning: Callable[[], str]) -> None:
        self._beginning = beginning
        if self.state != State.FAULT.value and self._refusal is None:
            self._refusal = "no step yet" if self.state == State.IDLE.value else ""

    def _require_open(self) -> None:
        if not self._is_open:
            raise InputError("the session is closed")

    def _stop_if_unattended(self) -> None:
        if self._unattended is not None and not self._controller.machine.commanding:
            self._controller.driver.stop()
        self._unattended = None

    def _keep_estop(self) -> None:
        """One from another thread, or a signal handler, may have been overwritten by a step."""
        if self._is_estopped and self._controller.machine.state is not State.FAULT:
            self._controller.estop()

    def _tick(self, time: float, joints: Array, base: list[float]) -> Array | None:
        controller, link = self._controller, self._link
        arrival = self._arrival(time)
        if base:
            link.samples.append([time, arrival, *base])
        if controller.sense(time, joints, arrival):
            if self._refusal is not None:
                self._try_to_start()
            if self._goal is not None and (self._kind.lapses or controller.machine.uses_policy):
                self._pass_on(self._goal)
            self._keep_estop()
            controller.act()
        controller.turn()
        if controller.machine.policy != self._policy:
            self._take_up(controller.machine.policy)
        self._keep_estop()
        if self._unattended is not None:
            self._unattended += self._robot.dt
            if (
                controller.machine.commanding
                or self._unattended > self._robot.config.safety.timeout
            ):
                self._stop_if_unattended()
        if controller.has_let_go:
            link.command = None
        if not controller.machine.commanding:
            link.command, link.gains = None, self._robot.drives.gains
            if self._refusal is not None:
                self._refusal = controller.feed.problem(FRESH) or self._refusal
        return None if link.command is None else link.command.copy()

    def _arrival(self, time: float) -> float:
        """Lets time pass. Arrivals begin at the first stamp, since they stand in for a zero one."""
        last, self._time, backend = self._time, time, self._backend
        backend.catch_up(time - last if last is not None and time > last else self._robot.dt)
        if not self._has_stepped:
            self._has_stepped = True
            backend.begin(self._learning)
        self._has_learned |= self._learning
        if last is None:
            self._anchor = time - backend.bus.now()
            self._controller.joints.clock.offset = (
                self._ended + _PAUSE - time if time <= self._ended else 0.0
            )
            return time
        return backend.bus.now() + self._anchor

    def _try_to_start(self) -> None:
        controller = self._controller
        if self._lockstep and self.state == State.IDLE.value:
            controller.ask_for_plan()
        try:
            self._beginning()
            self._refusal = None
        except InputError as error:
            self._refusal = None if self.state == State.FAULT.value else str(error)

    def _pass_on(self, goal: Goal) -> None:
        if isinstance(goal, Trajectory) and goal.stamp is None:
            goal = replace(goal, stamp=self._controller.joints.clock.stamp)
        self._goal = None
        # One that was set before the first step is the planner's to refuse.
        with suppress(InputError):
            self._bounds.set_off(
                goal, self._controller.joints.clock.stamp, self._controller.joints.q
            )
        self._send_goals[self._kind.name](goal)

    def _switch(self) -> None:
        # Until something has been learned, the only candidate is the model that was given.
        trials = self._learning or not self._has_learned
        recording = self._learning or self._run_dir is not None
        self._send_switches(Switches(self._learning, trials, self.exploring, recording))


def _check_arguments(robot: Robot, method: str, seed: int, lockstep: bool, on_stop: object) -> None:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if not (isinstance(seed, (int, np.integer)) and seed >= 0):
        raise InputError(f"the seed is a whole number, 0 or more, not {seed!r}")
    if not (on_stop is None or callable(on_stop)):
        raise InputError(f"on_stop is a function, not {on_stop!r}")
    goal_kind(robot.config)
    state_estimator(robot)
    service = robot.config.safety.stop_service
    # A session's file need not name an IMU.
    is_running_away = not robot.drives.hold_themselves or (
        robot.config.runs_away and not robot.base.floats
    )
    is_needed = service != "none" and (service or is_running_away)
    if is_needed and on_stop is None and not lockstep:
        raise InputError(
            "this robot needs on_stop, a function that stops its driver, in place of"
            " safety.stop_service; or set that key to `none`, to waive it"
        )
