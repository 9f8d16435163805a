"""Driver profiles: the keys of a robot file that a driver fixes."""

from pathlib import Path
from typing import Any

from sim2real_inverse.errors import InputError
from sim2real_inverse.plugins import load_plugin
from sim2real_inverse.resources import config_folder
from sim2real_inverse.schema.fields import as_list
from sim2real_inverse.schema.spelling import spelled_as
from sim2real_inverse.schema.yaml_file import read_yaml


def shipped_profiles() -> dict[str, Path]:
    """Their files, by name."""
    return {path.stem: path for path in sorted((config_folder() / "drivers").glob("*.yaml"))}


def with_profile(robot: dict[str, Any]) -> dict[str, Any]:
    """A robot file's content, laid over the profile that it names."""
    name = robot.get("driver")
    if name is None:
        return robot
    profiles = shipped_profiles()
    name = spelled_as(str(name), profiles)
    try:
        if name in profiles:
            profile = read_yaml(profiles[name], "driver profile")
        else:
            profile = getattr(load_plugin("drivers", name, profiles), "profile", {})
    except InputError as error:
        raise ValueError(f"driver: {error}") from None
    merged = _merged(profile, robot | {"driver": name})
    mode = profile.get("actuation", {}).get("mode")
    # A gripper on a topic of its own may have another.
    is_parted = isinstance(merged.get("ros"), dict) and bool(merged["ros"].get("parts"))
    given = (
        as_list(merged["actuation"]["mode"])
        if mode and isinstance(merged["actuation"], dict)
        else []
    )
    if set(map(str, given[:1] if is_parted else given)) - {mode}:
        raise ValueError(
            f"driver: {name} takes {mode} commands, and actuation.mode is"
            f" {merged['actuation']['mode']}"
        )
    return merged


def _merged(below: Any, above: Any) -> Any:
    if isinstance(below, dict) and isinstance(above, dict):
        return below | {key: _merged(below.get(key), value) for key, value in above.items()}
    return below if above is None else above
