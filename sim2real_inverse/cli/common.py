"""Options and output that the verbs share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import Progress

RobotFile = Annotated[Path, typer.Argument(help="The robot file.", show_default=False)]
GapOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="A gap file, or a name such as arm/moderate.")
]
ModelOption = Annotated[Path | None, typer.Option(help="A model file, or a folder with models.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
SimOption = Annotated[str, typer.Option(help="The stand-in robot's physics: mujoco or gazebo.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seeds exploration and training.")]
JobsOption = Annotated[
    int | None, typer.Option("--jobs", min=1, help="Default: one for each core.")
]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, as tcp://HOST:8786.")
]

console = Console(highlight=False, markup=False)


def print_json(content: dict[str, Any]) -> None:
    """Raises for a NaN, which is not JSON."""
    print(json.dumps(content, allow_nan=False))


@contextmanager
def progress_bar(label: str, total: float) -> Iterator[Callable[..., None]]:
    """Yields a function that advances the bar, by 1 unless told. It shows on a terminal only."""
    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        bar = progress.add_task(label, total=total)
        yield lambda amount=1: progress.advance(bar, amount)
