"""What other packages add to the suite, through their entry points."""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from sim2real_inverse.errors import InputError, one_line, unknown


def plugin_names(group: str) -> list[str]:
    """Those that are installed under `sim2real_inverse.GROUP`."""
    return sorted(entry_points(group=f"sim2real_inverse.{group}").names)


@cache
def _load(group: str, name: str) -> Any:
    found = entry_points(group=f"sim2real_inverse.{group}", name=name)
    try:
        return next((entry.load() for entry in found), None)
    except Exception as error:  # Another package's import may raise anything.
        raise InputError(f"the plugin {name} does not load: {one_line(error)}") from None


def load_plugin(group: str, name: str, built_in: Iterable[str], kind: type = object) -> Any:
    """The class that an entry point names. `built_in` are only for the error's list of choices."""
    if (plugin := _load(group, name)) is None:
        noun = group.removesuffix("s").replace("_", " ")
        raise unknown(noun, name, [*built_in, *plugin_names(group)])
    if not (isinstance(plugin, type) and issubclass(plugin, kind)):
        raise InputError(f"the plugin {name} is not a subclass of {kind.__name__}")
    return plugin
