"""The verbs that bring in a policy and check it before anything moves."""

import os
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sim2real_inverse.cli.common import JsonOption, RobotFile, console, print_json
from sim2real_inverse.errors import InputError, printable
from sim2real_inverse.outputs import require_writable, tentative_output

if TYPE_CHECKING:
    from sim2real_inverse.tools.doctor.finding import Finding


def import_policy(
    file: Annotated[
        Path,
        typer.Argument(
            help="Isaac Lab's env.yaml or IO descriptors, rl_sar's config.yaml, a deploy file of"
            " Unitree's or booster_gym's, or the ONNX file of mjlab, BeyondMimic or Playground."
        ),
    ],
    model: Annotated[Path, typer.Option(help="An MJCF or URDF file, or /robot_description.")],
    out: Annotated[Path, typer.Option(help="The robot file to write.")],
    policy: Annotated[
        Path | None, typer.Option(help="The network: ONNX, or TorchScript, which runs code.")
    ] = None,
    motion: Annotated[Path | None, typer.Option(help="The reference motion.")] = None,
    driver: Annotated[str | None, typer.Option(help="A driver's profile.")] = None,
    name: Annotated[str | None, typer.Option(help="Default: that of --out.")] = None,
    joints: Annotated[
        str | None, typer.Option(help="Names in the order that FILE counts in, with commas.")
    ] = None,
    descriptors: Annotated[
        Path | None, typer.Option(help="IO descriptors, for the order of env.yaml's joints.")
    ] = None,
    policy_rate: Annotated[float | None, typer.Option(help="Policy steps a second.")] = None,
    kp: Annotated[str | None, typer.Option(help="Servo stiffness: one, or one a joint.")] = None,
    kd: Annotated[str | None, typer.Option(help="Servo damping: one, or one a joint.")] = None,
    quaternion: Annotated[str | None, typer.Option(help="Their order: wxyz or xyzw.")] = None,
    phase_period: Annotated[
        float | None, typer.Option(help="Of the gait or the motion, s.")
    ] = None,
    base_site: Annotated[str | None, typer.Option(help="Where base terms are measured.")] = None,
    term: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeatable: LABEL=NAME, or LABEL=FILE.py:FUNCTION, for an unknown term."
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="Repeatable: a key that was refused, to go without.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the robot file.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn another tool's config into a robot file, and try the policy in simulation."""
    from sim2real_inverse.tools.importers.request import Request
    from sim2real_inverse.tools.importing import import_robot

    if out.resolve() in [
        path.resolve() for path in (file, model, policy, motion, descriptors) if path
    ]:
        raise InputError(f"--out: {out} is one of the inputs")
    if out.exists() and not force:
        raise InputError(f"{out} exists; give --force to replace it")
    if out.is_dir():
        raise InputError(f"--out: {out} is a folder; name the robot file to write")
    require_writable(out.parent)
    if any("=" not in given for given in term or []):
        raise InputError("--term takes LABEL=NAME or LABEL=FILE.py:FUNCTION")
    with _model_file(model, out.with_suffix(".urdf"), driver, force) as model:
        request = Request(
            file=file,
            model=model,
            policy=policy,
            motion=motion,
            joints=None if joints is None else [part.strip(" '\"[]") for part in joints.split(",")],
            policy_rate=policy_rate,
            kp=_numbers("--kp", kp),
            kd=_numbers("--kd", kd),
            descriptors=descriptors,
            quaternion=quaternion,
            phase_period=phase_period,
            base_site=base_site,
            ignored=ignore or [],
            terms={label: meaning for label, _, meaning in (t.partition("=") for t in term or [])},
        )
        result = import_robot(request, out, name or out.stem, driver)
    for kind in ("note", "warning"):
        for line in result[f"{kind}s"]:
            print(f"{kind}: {printable(line)}", file=sys.stderr)
    if as_json:
        print_json(result)
        return
    console.print(printable(f"in simulation it {result['rollout']['summary']}"), soft_wrap=True)
    console.print(f"robot file: {out}", soft_wrap=True)


def doctor(
    robot: RobotFile,
    live: Annotated[
        bool | None,
        typer.Option(
            "--live/--offline", help="Check the live graph. Default: if a robot is on it."
        ),
    ] = None,
    step: Annotated[
        bool, typer.Option("--step", help="MOVES THE ROBOT: steps each joint, and times it.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Look for interface mistakes, and say how to mend each. Exits with 1 if it finds any."""
    from sim2real_inverse.tools.doctor.finding import has_errors

    if step and live is False:
        raise InputError("--step needs the robot, so leave out --offline")
    if not robot.is_file():
        raise InputError(f"no robot file at {robot}")
    findings = _findings(robot, True if step else live, step)
    if as_json:
        print_json({"ok": not has_errors(findings), "findings": [*map(asdict, findings)]})
    for finding in [] if as_json else findings:
        style = {"ok": "green", "warning": "yellow", "error": "red"}[finding.level]
        console.print(f"{finding.level:8}", style=style, end="")
        console.print(printable(f"{finding.check}: {finding.message}"), soft_wrap=True)
        if finding.mend:
            console.print(printable(f"{'':8}to mend: {finding.mend}"), soft_wrap=True)
    raise typer.Exit(int(has_errors(findings)))


def _findings(file: Path, live: bool | None, step: bool) -> "list[Finding]":
    from sim2real_inverse.ros.network.description import load_live_robot
    from sim2real_inverse.ros.network.lookups import require_ros
    from sim2real_inverse.tools.doctor.finding import error, warning
    from sim2real_inverse.tools.doctor.robot_file import check_robot_file, from_refusal

    try:
        robot, _ = load_live_robot(file)
    except InputError as problem:
        return [from_refusal("robot file", problem)]
    findings = check_robot_file(robot)
    if live is False or robot.config.policy is None:
        return findings
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)
    try:
        require_ros()
        from sim2real_inverse.ros.checkup.examination import examine

        return findings + examine(robot, findings, bool(live), step)
    except InputError as problem:
        mend = "source what it needs, or give --offline"
        return [*findings, (error if live else warning)("topics", str(problem), mend)]


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between, not {text!r}") from None


def _model_file(
    model: Path, file: Path, driver: str | None, force: bool
) -> AbstractContextManager[Path]:
    """A model that is a topic is saved as `file`."""
    from sim2real_inverse.schema.fields import is_description_topic

    if not is_description_topic(model):
        return nullcontext(model)
    from sim2real_inverse.ros.network.description import read_description
    from sim2real_inverse.tools.importers.conversion import profile_topics

    urdf = read_description(str(model), profile_topics(driver).get("network", False)).encode()
    if file.exists() and file.read_bytes() != urdf and not force:
        raise InputError(f"{file} exists; give --force to replace it with {model}")
    return tentative_output(file, urdf)
