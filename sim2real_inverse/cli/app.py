"""The verbs. Each imports what it needs when it runs, so `--help` is quick and needs no ROS."""

from typing import Annotated

import typer

from sim2real_inverse._version import __version__
from sim2real_inverse.cli import (
    bench,
    bench_toolbox,
    bring_up,
    explain,
    live,
    offline,
    simulate,
    watch,
)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command("import")(bring_up.import_policy)
for verb in (
    bring_up.doctor,
    live.demo,
    live.run,
    live.call,
    watch.watch,
    live.release,
    live.replay,
    offline.evaluate,
    offline.train,
    offline.excite,
    simulate.sweep,
    simulate.pretrain,
    simulate.train_policy,
):
    app.command()(verb)
for looking in (explain.inspect, explain.report, explain.export):
    app.command()(looking)
for comparison in bench_toolbox.VERBS:
    bench.app.command()(comparison)
app.add_typer(bench.app, name="bench")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Make a policy that works in simulation work on your robot, without retraining it."""
