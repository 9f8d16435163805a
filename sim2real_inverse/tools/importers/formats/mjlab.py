"""mjlab: the metadata in the ONNX file that it exports."""

import re
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats import managers
from sim2real_inverse.tools.importers.request import Content, Found, Request

# Its files name the terms, and not their functions.
_FUNCTIONS = {"joint_pos": "joint_pos_rel", "actions": "last_action"}
_TERM_KEYS = ("scale", "clip", "history_length", "flatten_history_dim", "sensor_site")


def convert(request: Request, metadata: Content) -> Found:
    """As `Importer.convert`, from the metadata."""
    if not {"joint_names", "observation_names"} <= metadata.keys():
        raise InputError(
            f"{request.file} has no mjlab metadata; give its config file, and it as --policy"
        )
    joints = request.known(request.joints or metadata["joint_names"].split(","), "joint_names")
    stiffness, labels = (
        _values(metadata["joint_stiffness"]),
        metadata["observation_names"].split(","),
    )
    if len(stiffness) != len(joints):
        raise InputError(
            f"{request.file.name} has gains for {len(stiffness)} of its {len(joints)} joints;"
            " joints that are measured and not driven are not supported"
        )
    columns = {
        key: _values(metadata[f"observation_terms_{key}"])
        for key in _TERM_KEYS
        if f"observation_terms_{key}" in metadata
    }
    if "scale" not in columns:
        request.notes.append(
            "this mjlab recorded no scales for the terms, and its own tasks have none; if yours"
            " has, add them under policy.observations"
        )
    is_twist = metadata.get("command_names") in ("twist", "base_velocity")
    terms = []
    for index, label in enumerate(labels):
        keys = {key: column[index] for key, column in columns.items()}
        name = "velocity_command" if is_twist and "command" in label else None
        terms.append(
            managers.managed_term(request, label, _FUNCTIONS.get(label, label), keys, name)
        )
    flattened = not any(v in (0.0, "False") for v in columns.get("flatten_history_dim", []))
    policy = {
        "file": request.weights(request.file),
        "base_site": next(filter(None, columns.get("sensor_site", [])), None),
        **managers.with_history(terms, flattened),
        "action": {"scale": _values(metadata["action_scale"])},
    }
    home, damping = _values(metadata["default_joint_pos"]), _values(metadata["joint_damping"])
    return Found(joints, home, stiffness, damping, None, policy)


def _values(text: str) -> list[Any]:
    """Commas part the entries. An entry that is a list is written `a;b`, or earlier `[a, b]`."""
    flat = re.sub(r"[\[(]([^\])]*)[\])]", lambda inner: inner[1].replace(",", ";"), text)
    entries = [[_number(part) for part in entry.split(";")] for entry in flat.split(",")]
    return [entry[0] if len(entry) == 1 else entry for entry in entries]


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
