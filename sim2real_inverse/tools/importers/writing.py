"""A robot file's content as text that people can read and edit."""

import os
from pathlib import Path
from typing import Any

import yaml

from sim2real_inverse.tools.importers.request import Content

# Elsewhere a list of equal numbers means one number for all.
_WHOLE_LISTS = (
    "home",
    "gravity",
    "clip",
    "reach",
    "size",
    "phases",
    "velocity_command",
    "point",
    "scatter",
)


def robot_text(content: Content, folder: Path, heading: str) -> str:
    """Paths become relative to `folder`."""
    policy = content["policy"]
    terms = []
    for term in policy["observations"]:
        options = _tidy({key: value for key, value in term.items() if key != "name"}, folder)
        if options.get("scale") == 1:
            del options["scale"]
        terms.append({term["name"]: options} if options else term["name"])
    tidy = _tidy(content, folder)
    tidy["policy"]["observations"] = terms
    text = yaml.safe_dump(tidy, sort_keys=False, default_flow_style=None, width=100)
    return f"# {heading} Paths are relative to this file.\n{text}"


def _tidy(value: Any, folder: Path, shortens: bool = True) -> Any:
    if isinstance(value, dict):
        parts = {k: _tidy(v, folder, shortens and k not in _WHOLE_LISTS) for k, v in value.items()}
        return {key: part for key, part in parts.items() if part is not None and part != {}}
    if isinstance(value, list):
        items = [_tidy(item, folder, shortens) for item in value]
        is_even = bool(items) and all(type(i) in (int, float) and i == items[0] for i in items)
        return items[0] if shortens and is_even else items
    if isinstance(value, Path):
        is_near = len(Path(os.path.commonpath([value, folder])).parts) > 1
        return os.path.relpath(value, folder) if is_near else str(value)
    if isinstance(value, float):
        rounded = float(f"{value:.7g}")
        return int(rounded) if rounded.is_integer() and abs(rounded) < 1e9 else rounded
    return value
