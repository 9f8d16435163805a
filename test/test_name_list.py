"""released/names.txt lists every public name, and no other."""

import inspect
import runpy

import typer

import sim2real_inverse
from sim2real_inverse import extend
from sim2real_inverse.cli.app import app
from sim2real_inverse.ros.launch.launch_files import LAUNCH_FILES
from support.robots import ROOT

REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))


def flags(command, path):
    yield path
    for parameter in command.params:
        names = (*parameter.opts, *parameter.secondary_opts)
        yield from (f"{path} {name}" for name in names if name.startswith("-"))
    for name, verb in getattr(command, "commands", {}).items():
        yield from flags(verb, f"{path} {name}")


def keys(section, path):
    for key, field in section.model_fields.items():
        yield path + key
        for inner in REFERENCE["sections_in"](field.annotation):
            yield from keys(inner, f"{path}{key}.")


def public_names():
    yield from flags(typer.main.get_command(app), "sim2real-inverse")
    for page, section in REFERENCE["PAGES"].items():
        yield from keys(section, f"{page.removesuffix('.md')}: ")
    for file in (ROOT / "launch").glob("*.launch.py"):
        arguments = LAUNCH_FILES[file.name.removesuffix(".launch.py")].arguments
        yield from (f"{file.name} {name}:=" for name in ("robot", *arguments))
    python = {name: getattr(sim2real_inverse, name) for name in sim2real_inverse.__all__}
    python |= {f"Session.{n}": own for n, own in vars(python["Session"]).items() if n[0] != "_"}
    yield from (f"python: extend.{name}" for name in extend.__all__)
    for name, found in python.items():
        yield f"python: {name}"
        if name != "InputError" and callable(found):
            parameters = inspect.signature(found).parameters
            yield from (f"python: {name}({own})" for own in parameters if own != "self")


def test_no_verb_flag_key_launch_argument_or_python_name_has_gone_or_is_unlisted():
    assert set(public_names()) == set((ROOT / "test/released/names.txt").read_text().splitlines())
