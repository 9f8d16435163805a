"""Keys and fixed values may be typed in any letter case. Users' own names are kept as they are."""

from collections.abc import Collection
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel


def respelled(value: Any, *annotations: Any) -> Any:
    """Plain data, spelled as these types declare it. What they do not declare is left."""
    kinds = [kind for annotation in annotations for kind in _alternatives(annotation)]
    items = [get_args(kind)[0] for kind in kinds if get_origin(kind) is list]
    if isinstance(value, list):
        # No deeper than the types go, since YAML's aliases can nest without end.
        return [respelled(each, *items) for each in value] if items else value
    if isinstance(value, dict):
        if named := [get_args(kind)[1] for kind in kinds if get_origin(kind) is dict]:
            return {name: respelled(each, *named) for name, each in value.items()}
        fields = _fields(kinds)
        return _with_declared_keys(value, fields) if fields else value
    choices = [own for kind in kinds if get_origin(kind) is Literal for own in get_args(kind)]
    return spelled_as(value, [own for own in choices if isinstance(own, str)])


def spelled_as(word: Any, choices: Collection[str]) -> Any:
    """The choice that differs from a word in letter case alone, or else the word."""
    if not isinstance(word, str) or word in choices:
        return word
    return next((own for own in choices if own.lower() == word.lower()), word)


def _alternatives(annotation: Any) -> list[Any]:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _alternatives(parts[0])
    if origin in (Union, UnionType):
        return [kind for part in parts for kind in _alternatives(part)]
    return [annotation]


def _fields(kinds: list[Any]) -> dict[str, list[Any]]:
    fields: dict[str, list[Any]] = {}
    for kind in kinds:
        if not get_origin(kind) and isinstance(kind, type) and issubclass(kind, BaseModel):
            for key, field in kind.model_fields.items():
                fields.setdefault(key, []).append(field.annotation)
    return fields


def _with_declared_keys(given: dict[Any, Any], fields: dict[str, list[Any]]) -> dict[Any, Any]:
    found = {}
    for typed, value in given.items():
        if (key := spelled_as(typed, fields)) in found:
            raise ValueError(f"the key {key!r} appears twice, in different letter case")
        found[key] = respelled(value, *fields.get(key, ()))
    return found
