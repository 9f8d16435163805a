"""Keeping the user's folders out of a page that is made for sharing."""

import re
from collections.abc import Iterable
from pathlib import Path

_FOLDERS = re.compile(r"(?<![\w./])/([^\s/]+)/(?:[^\s/]+/)*")


def without_folders(text: str, known: Iterable[Path]) -> str:
    """Each absolute path becomes its last part. Those of `known` files may hold spaces."""
    forms = (form for path in known for form in (path.absolute(), path.resolve()))
    # One level down from the root, a folder may be a topic's namespace.
    folders = {str(up) for form in forms for up in (form, *form.parents) if len(up.parts) > 2}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(f"{folder}/", "")
    return _FOLDERS.sub(lambda found: "" if Path("/", found[1]).is_dir() else found[0], text)
