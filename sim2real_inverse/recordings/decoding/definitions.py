"""Message definitions: from `.msg` files, then from the bag, then the standard ones."""

import re
from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.recordings.storage.scan import Topic

Definitions = Mapping[str, Any]
"""Each type's constants and fields, as `rosbags` gives them."""

_LONGEST = 1 << 20  # Characters, far beyond any real definition.
_IDL_PART = re.compile(r"^={80}\nIDL: .*\n", re.MULTILINE)


def definitions_for(topic: Topic, own: Definitions) -> Definitions:
    """All the types that a topic may use. The user's `own` come first."""
    standard = _standard(topic.encoding == "ros1")
    return ChainMap(dict(own), _from_bag(topic.type, topic.definition), standard)


def load_msg_files(paths: Sequence[Path]) -> Definitions:
    """Files or folders. A file's package is the folder that holds it, or that holds its `msg/`."""
    found: dict[str, Any] = {}
    for path in paths:
        files = sorted(path.rglob("*.msg")) if path.is_dir() else [path]
        if not files:
            raise InputError(f"log.messages: {path} holds no .msg file")
        for file in files:
            package = file.parent.parent if file.parent.name == "msg" else file.parent
            text = file.read_text("utf-8-sig", errors="replace")[:_LONGEST]
            try:
                found |= get_types_from_msg(text, f"{package.name}/msg/{file.stem}")
            except Exception as error:  # The parser raises errors of many kinds.
                raise InputError(f"{file} is not a message definition: {one_line(error)}") from None
    return found


@cache
def _standard(ros1: bool) -> dict[str, Any]:
    return get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY).fielddefs


@lru_cache(maxsize=64)
def _from_bag(message_type: str, text: str) -> dict[str, Any]:
    """One that cannot be parsed counts as absent, since the type may be known from elsewhere."""
    if not 0 < len(text) < _LONGEST:
        return {}
    try:
        if not re.search(r"^\s*module \w+ *\{", text, re.MULTILINE):
            return get_types_from_msg(text, message_type)
        parts = map(get_types_from_idl, filter(None, _IDL_PART.split(text)))
        return {name: fields for part in parts for name, fields in part.items()}
    except Exception:  # The parsers raise errors of many kinds.
        return {}
