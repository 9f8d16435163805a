"""Programs rely on every line of names.txt, so lines are added and never removed."""

import inspect
import os
import re
from pathlib import Path

import sim2real_inverse
import sim2real_inverse.extend
from support.robots import cli

NAMES = Path(__file__).with_name("names.txt").read_text().splitlines()


def test_every_python_name_is_there():
    for line in filter(None, (re.fullmatch(r"python: ([\w.]+)(?:\((\w+)\))?", n) for n in NAMES)):
        found = sim2real_inverse
        for part in line[1].split("."):
            found = getattr(found, part)
        assert not line[2] or line[2] in inspect.signature(found).parameters, line[0]


def test_every_verb_and_flag_is_in_the_help():
    helps = {}
    for verb, _, flag in (n.partition(" -") for n in NAMES if n.startswith("sim2real-inverse")):
        if verb not in helps:
            wide = os.environ | {"COLUMNS": "200", "NO_COLOR": "1"}
            helps[verb] = cli(*verb.split()[1:], "--help", env=wide).stdout
        assert "Usage" in helps[verb] and f"-{flag}" in helps[verb], (verb, flag)
