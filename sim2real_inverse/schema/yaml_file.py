"""Reading a YAML file into typed config, with one-line errors."""

import difflib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from sim2real_inverse.errors import InputError, one_line
from sim2real_inverse.schema.spelling import respelled

_MAX_BYTES = 1 << 20  # Far beyond any config, and quick to parse.


class Section(BaseModel):
    """A mapping in a config file, which refuses keys that it does not declare."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        ser_json_inf_nan="constants",
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        keys = list(cls.model_fields)
        for key in given:
            if key not in keys:
                close = difflib.get_close_matches(str(key), keys, n=1)
                hint = f" (did you mean {close[0]!r}?)" if close else ""
                raise ValueError(f"unknown key {key!r}{hint}; valid keys: {', '.join(keys)}")
        # A key with nothing after its colon means the default.
        return {key: value for key, value in given.items() if value is not None}


class UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML keeps the last of two equal keys, which would silently drop a limit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuses a key that appears twice."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} appears twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


SectionT = TypeVar("SectionT", bound=Section)


def load_yaml(path: Path, schema: type[SectionT], kind: str) -> SectionT:
    """Read `path` as `schema`. `kind` names the file in errors, as in "robot file"."""
    content = read_yaml(path, kind)
    if not isinstance(content, dict):
        raise InputError(f"{path}: a {kind} is a mapping of keys: {', '.join(schema.model_fields)}")
    try:
        return validate(content, schema, path.absolute().parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def validate(content: dict[str, Any], schema: type[SectionT], folder: Path) -> SectionT:
    """Paths are relative to `folder`."""
    try:
        return schema.model_validate(respelled(content, schema), context={"folder": folder})
    except ValidationError as error:
        raise InputError(_first_problem(error)) from None
    except ValueError as error:
        raise InputError(str(error)) from None


def read_yaml(path: Path, kind: str, loader: type[UniqueKeyLoader] = UniqueKeyLoader) -> Any:
    """Its content as plain data. `kind` names the file in errors."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the {kind} {path}: {error.strerror}") from None
    if len(raw) > _MAX_BYTES:
        raise InputError(f"{path} is over 1 MiB, too large for a {kind}")
    try:
        return yaml.load(raw, loader)
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        hint = "; the file holds a no-break space" if "\xa0".encode() in raw else ""
        raise InputError(f"{path}: {line}{one_line(error.problem)}{hint}") from None
    except yaml.reader.ReaderError as error:
        near = raw.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}: near line {near}: not YAML text; save it as UTF-8") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not YAML text: {one_line(error)}") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    # Bracketed parts are pydantic's labels for the members of a union, not keys in the file.
    parts = [str(part) for part in problem["loc"] if not str(part).startswith("[")]
    where = f"{'.'.join(parts)}: " if parts else ""
    if problem["type"] == "missing":
        return f"the key {'.'.join(parts)!r} is missing"
    if problem["type"] == "value_error":
        return where + problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        return f"{where}should be a mapping of keys"
    given = problem["input"]
    shown = "" if isinstance(given, (dict, list)) else f", not {given!r}"
    return where + one_line(problem["msg"].removeprefix("Input ") + shown)
