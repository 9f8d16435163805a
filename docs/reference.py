"""Rewrites the tables of keys in the docs from the config classes that declare them."""

import ast
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.yaml_file import Section
from sim2real_inverse.simulation.randomising.ranges import Ranges
from sim2real_inverse.simulation.stand_in.gap import Gap

MARK = "<!-- keys -->\n"
PAGES = {"robot-file.md": RobotConfig, "gap-file.md": Gap, "ranges-file.md": Ranges}


def sections_in(annotation: Any) -> Iterator[type[Section]]:
    if get_origin(annotation) is None and isinstance(annotation, type):
        if issubclass(annotation, Section):
            yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def meanings(section: type[Section]) -> dict[str, str]:
    """The docstring under each key. Were pydantic to read them, every process would wait for it."""
    return {
        key.target.id: ast.literal_eval(below.value)
        for owner in reversed(section.__mro__)
        if issubclass(owner, Section)
        for key, below in itertools.pairwise(ast.parse(inspect.getsource(owner)).body[0].body)
        if isinstance(key, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def heading(section: type[Section], path: str) -> str:
    if not path:
        return "\n## Top level\n\n"
    selector = section.model_fields.get("type")
    kinds = get_args(selector.annotation) if selector else ()
    variant = f" of type `{kinds[0]}`" if len(kinds) == 1 else ""
    return f"\n## `{path}`{variant}\n\n{section.__doc__}\n\n"


def tables(section: type[Section], path: str, shown: set[tuple[type, str]]) -> Iterator[str]:
    if (section, path) in shown:
        return
    shown.add((section, path))
    yield heading(section, path)
    yield "| Key | Default | Meaning |\n| --- | --- | --- |\n"
    nested, described = [], meanings(section)
    for key, field in section.model_fields.items():
        inner = list(sections_in(field.annotation))
        nested += [(part, f"{path}.{key}".lstrip(".")) for part in inner]
        default = field.default
        default = default[0] if isinstance(default, list) and len(default) == 1 else default
        if section is Ranges and default is False:
            usual = "`off`"
        elif field.is_required():
            usual = "required"
        else:
            usual = (
                ""
                if inner or default in (None, [], {}, "")
                else f"`{json.dumps(default).strip(chr(34))}`"
            )
        meaning = " ".join(described[key].split()).replace("|", "\\|")
        if get_origin(field.annotation) is Literal:
            meaning += f" Values: {', '.join(f'`{v}`' for v in get_args(field.annotation))}."
        yield f"| `{key}` | {usual} | {meaning} |\n"
    for part in dict.fromkeys(part for part, _ in nested):
        first, *others = (where for other, where in nested if other is part)
        yield from tables(part, first, shown)
        if others:
            yield f"\nThese keys also serve {', '.join(f'`{where}`' for where in others)}.\n"


def render(page: Path) -> str:
    introduction = page.read_text().partition(MARK)[0]
    return introduction + MARK + "".join(tables(PAGES[page.name], "", set()))


if __name__ == "__main__":
    for name in PAGES:
        target = Path(__file__).with_name(name)
        target.write_text(render(target))
