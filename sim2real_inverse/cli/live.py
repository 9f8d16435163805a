"""The verbs that start the nodes."""

import json
import re
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim2real_inverse.cli.common import (
    GapOption,
    JsonOption,
    ModelOption,
    RobotFile,
    SimOption,
    print_json,
)
from sim2real_inverse.cli.watch import watching
from sim2real_inverse.errors import FAULTED, InputError, printable, require_extra, unknown

if TYPE_CHECKING:
    from sim2real_inverse.ros.launch.run_settings import RunSettings

RunDir = Annotated[
    Path | None,
    typer.Option(help="Keeps bags and models; an earlier one resumes. Default: new, in runs/."),
]
Namespace = Annotated[str, typer.Option(help="Goes before /sim2real, for a second robot.")]
_TRIGGERS = ("stand", "start", "stop", "estop", "clear_fault", "rollback", "approve", "next_policy")
_SWITCHES = ("correct", "explore", "learn", "record", "shadow")
_SERVICES = (*_TRIGGERS, "policy", *_SWITCHES)
Watch = Annotated[bool, typer.Option("--watch", help="Show the run in the browser.")]
SimTime = Annotated[
    bool, typer.Option("--sim-time", help="Run the stand-in on a clock of its own.")
]
Viewer = Annotated[bool, typer.Option("--viewer", help="Show the simulated robot.")]


def demo(
    robot: Annotated[
        str, typer.Argument(help="The built-in robot: arm, quadruped, lift or camera.")
    ] = "arm",
    run_dir: RunDir = None,
    duration: Annotated[
        float | None, typer.Option(help="Seconds to learn for. Default: 45, or 70 for camera.")
    ] = None,
    sim: SimOption = "mujoco",
    sim_time: SimTime = False,
    viewer: Viewer = False,
    watch: Watch = False,
    as_json: JsonOption = False,
) -> None:
    """Run the whole loop on a built-in robot, and compare before and after learning."""
    from sim2real_inverse.ros.launch.run_settings import demo_settings

    _run(demo_settings(robot, run_dir, duration, viewer, sim, sim_time), as_json, watch)


def run(
    robot: RobotFile,
    sim: Annotated[
        str | None, typer.Option(help="Start a stand-in robot: mujoco or gazebo.")
    ] = None,
    gap: GapOption = None,
    method: Annotated[str, typer.Option(help="inverse, or direct for no correction.")] = "inverse",
    run_dir: RunDir = None,
    model: ModelOption = None,
    learn: Annotated[bool, typer.Option(help="Learn from the start.")] = True,
    explore: Annotated[
        bool | None,
        typer.Option("--explore/--no-explore", help="Explore from the start. Default: with --sim."),
    ] = None,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Compute and record, and command nothing until start.")
    ] = False,
    role: Annotated[
        str, typer.Option(help="all; robot, to control; or workstation, to record and train.")
    ] = "all",
    namespace: Namespace = "",
    task: Annotated[bool, typer.Option(help="With --sim: send the built-in task's goals.")] = True,
    duration: Annotated[float, typer.Option(help="With --sim: stop after these seconds.")] = 0.0,
    compare: Annotated[
        bool, typer.Option("--compare", help="With --duration: score before and after learning.")
    ] = False,
    episodes: Annotated[int, typer.Option(help="With --compare: episodes in each scoring.")] = 2,
    sim_time: SimTime = False,
    viewer: Viewer = False,
    watch: Watch = False,
    keyboard: Annotated[
        bool, typer.Option("--keyboard", help="Operate the robot with this terminal's keys.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Start the nodes, against a stand-in or against whatever robot is on the topics."""
    from sim2real_inverse.ros.launch.run_settings import RunSettings

    settings = RunSettings(
        robot=robot,
        sim=sim,
        gap=gap,
        method=method,
        run_dir=run_dir,
        model=model,
        learn=learn,
        explore=explore,
        shadow=shadow,
        role=role,
        namespace=namespace,
        task=task,
        compare=compare,
        episodes=episodes,
        duration=duration,
        sim_time=sim_time,
        viewer=viewer,
        keyboard=keyboard,
    )
    _run(settings, as_json, watch)


def replay(
    robot: RobotFile,
    bags: Annotated[
        list[Path] | None,
        typer.Argument(help="Bags, CSV files or run folders. With none, it says how to play one."),
    ] = None,
    run_dir: RunDir = None,
    model: ModelOption = None,
    speed: Annotated[float, typer.Option(help="Seconds of the bag in a second.")] = 1.0,
    as_json: JsonOption = False,
) -> None:
    """Play recordings through the live nodes, which learn from them and command nothing."""
    from sim2real_inverse.ros.launch.processes import INTERRUPTED, run_graph
    from sim2real_inverse.ros.launch.replay_graph import replay_graph
    from sim2real_inverse.ros.network.lookups import require_ros

    require_ros()
    graph = replay_graph(robot, bags or [], run_dir, model, speed)
    print(graph.describe(), file=sys.stderr)
    status = run_graph(graph, quiet=as_json)
    status = 0 if status == INTERRUPTED and not bags else status
    if status == 0:
        models = sorted(map(str, graph.folder.models.glob("model_*")))
        if as_json:
            print_json({"run_dir": str(graph.folder.path), "models": models})
        else:
            print(f"newest model: {models[-1]}" if models else "no model beat the simulator")
    raise typer.Exit(status)


def call(
    service: Annotated[str, typer.Argument(help=", ".join(_SERVICES))],
    value: Annotated[
        str | None, typer.Argument(help="A name for policy; on or off for the last five.")
    ] = None,
    namespace: Namespace = "",
    network: Annotated[
        bool, typer.Option("--network", help="Reach a suite that is wholly on other machines.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Call one of the running suite's services. Exits with 1 if it refuses."""
    from sim2real_inverse.ros.network.lookups import require_ros
    from sim2real_inverse.ros.network.namespaces import Domain, suite_namespace
    from sim2real_inverse.schema.other_policy import NAME

    if service not in _SERVICES:
        raise unknown("service", service, _SERVICES)
    if service == "policy":
        if not re.fullmatch(NAME, value or ""):
            raise InputError(
                "policy takes the name of one of the robot file's policies, or default"
            )
        service, value = f"policies/{value}", None
    if value not in (("on", "off") if service in _SWITCHES else (None,)):
        raise InputError(f"{service} takes {'on or off' if service in _SWITCHES else 'no value'}")
    require_ros()
    from sim2real_inverse.ros.network.queries import call_service

    within, on = suite_namespace(namespace), None if value is None else value == "on"
    network = network or Domain.of().is_on_network(within)
    success, message = call_service(f"{within}/{service}", on, network)
    if as_json:
        print_json({"success": success, "message": message})
    else:
        print(printable(message if success else f"refused: {message}"))
    raise typer.Exit(int(not success))


def release(
    robot: RobotFile,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Turn off a Unitree robot's built-in controller. THE ROBOT GOES LIMP."""
    from sim2real_inverse.drivers.motion_switcher import MotionSwitcher
    from sim2real_inverse.ros.network.lookups import require_ros
    from sim2real_inverse.schema.robot_file import load_config
    from sim2real_inverse.schema.ros import LOW_CMD_SLOTS

    ros = load_config(robot).ros
    if ros.command.type not in LOW_CMD_SLOTS:
        raise InputError(f"{robot} has no Unitree driver, and only those can be released")
    require_ros()
    from sim2real_inverse.ros.network.queries import unitree_service

    with unitree_service(ros.namespace or "", MotionSwitcher.NAME, ros.network) as exchange:
        switcher = MotionSwitcher(exchange)
        if mode := printable(switcher.mode()):
            if not yes:
                typer.confirm(f"It is running {mode}. Is it lying down, or hanging?", abort=True)
            switcher.release()
    print(f"released {mode}" if mode else "no built-in controller is running")


def _run(settings: "RunSettings", as_json: bool, watch: bool) -> None:
    from sim2real_inverse.ros.launch.graph import build_graph
    from sim2real_inverse.ros.launch.processes import INTERRUPTED, run_graph
    from sim2real_inverse.ros.network.lookups import require_ros
    from sim2real_inverse.tools.report.run_summary import SUMMARY_FILE

    require_ros()
    if watch:
        require_extra("viser", "watch", "--watch")
    graph = build_graph(settings)
    print(graph.describe(), file=sys.stderr)
    if settings.sim is None and settings.role != "workstation" and not settings.keyboard:
        where = f" --namespace {settings.namespace}" if settings.namespace else ""
        print(f"to begin: sim2real-inverse call start{where}", file=sys.stderr)
    summary = graph.folder.report / SUMMARY_FILE
    earlier = summary.read_bytes() if summary.exists() else b"{}"
    with watching(graph.folder.path) if watch else nullcontext():
        status = run_graph(graph, quiet=as_json)
    # Ctrl-C is the ordinary way to end a run that has no end of its own.
    if status == INTERRUPTED and not settings.duration:
        status = 0
    if as_json and status in (0, FAULTED):
        figures = summary.read_bytes() if summary.exists() else earlier
        fresh = json.loads(figures) if figures != earlier else {}
        print_json({"run_dir": str(graph.folder.path), **fresh})
    raise typer.Exit(status)
