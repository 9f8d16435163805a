"""Finding the files that ship with the package."""

from pathlib import Path

from sim2real_inverse.errors import InputError


def config_folder() -> Path:
    """`config/` in a checkout, or in the `share` folder of the prefix that holds this code."""
    here = Path(__file__).resolve().parent
    shared = [prefix / "share" / "sim2real_inverse" / "config" for prefix in here.parents]
    for folder in (here.parent / "config", *shared):
        if (folder / "gaps").is_dir():
            return folder
    raise InputError(f"share/sim2real_inverse/config is not installed near {here}; reinstall")


def built_in_robot(name: str) -> Path:
    """Its robot file."""
    return config_folder() / "robots" / f"{name}.yaml"
