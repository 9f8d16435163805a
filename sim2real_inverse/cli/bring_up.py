"""The verbs that bring in a policy and check it before anything moves."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from sim2real_inverse.cli.common import JsonOption, console, print_json
from sim2real_inverse.errors import InputError, printable


def import_policy(
    file: Annotated[
        Path,
        typer.Argument(
            help="Isaac Lab's env.yaml or IO descriptors, rl_sar's config.yaml, a unitree_rl_gym"
            " or unitree_rl_lab deploy file, or mjlab's ONNX."
        ),
    ],
    model: Annotated[Path, typer.Option(help="An MJCF or URDF file, or /robot_description.")],
    out: Annotated[Path, typer.Option(help="The robot file to write.")],
    policy: Annotated[
        Path | None, typer.Option(help="The network: ONNX, or TorchScript, which runs code.")
    ] = None,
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
    quaternion: Annotated[str | None, typer.Option(help="Of a pose goal: wxyz or xyzw.")] = None,
    phase_period: Annotated[float | None, typer.Option(help="Of the gait, s.")] = None,
    base_site: Annotated[str | None, typer.Option(help="Where base terms are measured.")] = None,
    term: Annotated[
        list[str] | None,
        typer.Option(
            help="Repeatable: LABEL=NAME, or LABEL=FILE.py:FUNCTION, for an unknown term."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the robot file.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Turn another tool's config into a robot file, and try the policy in simulation."""
    from sim2real_inverse.policy.importers.request import Request
    from sim2real_inverse.robot.fields import is_description_topic
    from sim2real_inverse.simulation.importing import import_robot

    if out.resolve() in [path.resolve() for path in (file, model, policy, descriptors) if path]:
        raise InputError(f"--out: {out} is one of the inputs")
    if out.exists() and not force:
        raise InputError(f"{out} exists; give --force to replace it")
    if any("=" not in given for given in term or []):
        raise InputError("--term takes LABEL=NAME or LABEL=FILE.py:FUNCTION")
    if is_description_topic(model):
        model = _save_description(str(model), out.with_suffix(".urdf"), force)
    request = Request(
        file=file,
        model=model,
        policy=policy,
        joints=None if joints is None else [part.strip(" '\"[]") for part in joints.split(",")],
        policy_rate=policy_rate,
        kp=_numbers("--kp", kp),
        kd=_numbers("--kd", kd),
        descriptors=descriptors,
        quaternion=quaternion,
        phase_period=phase_period,
        base_site=base_site,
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


def _numbers(flag: str, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{flag} takes numbers with commas between, not {text!r}") from None


def _save_description(topic: str, file: Path, force: bool) -> Path:
    from sim2real_inverse.files import write_atomically
    from sim2real_inverse.ros.description import read_description

    urdf = read_description(topic).encode()
    if file.exists() and file.read_bytes() != urdf and not force:
        raise InputError(f"{file} exists; give --force to replace it with {topic}")
    file.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(file, urdf)
    return file
