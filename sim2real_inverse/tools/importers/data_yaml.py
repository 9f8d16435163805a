"""YAML that Python programs dumped, with their tags read as plain data."""

from pathlib import Path
from typing import Any

import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.schema.yaml_file import UniqueKeyLoader, read_yaml


class _DataLoader(UniqueKeyLoader):
    pass


def _as_data(loader: _DataLoader, tag: str, node: yaml.Node) -> Any:
    if isinstance(node, yaml.SequenceNode):
        return loader.construct_sequence(node, deep=True)
    if isinstance(node, yaml.MappingNode):
        return loader.construct_mapping(node, deep=True)
    return node.value


_DataLoader.add_multi_constructor("tag:yaml.org,2002:python/", _as_data)


def read_data(path: Path) -> dict[str, Any]:
    """A mapping, with no code run for its tags."""
    content = read_yaml(path, "config file", _DataLoader)
    if not isinstance(content, dict):
        raise InputError(f"{path} is not a mapping of keys")
    return content
