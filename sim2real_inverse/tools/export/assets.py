"""The meshes, textures and height fields that an exported model takes along."""

from pathlib import Path
from typing import Any

import mujoco

from sim2real_inverse.errors import InputError

FOLDER = "twin_assets"


def gather_assets(spec: mujoco.MjSpec, model: mujoco.MjModel, folder: Path) -> dict[str, bytes]:
    """Points `spec`, which was read from `folder` and compiled as `model`, at copies of its files.

    Returns their contents, by their paths beside the model.
    """
    copies: dict[Path, str] = {}

    def copied(asset: Any, kind: str, file: str, address: int = -1) -> str:
        within = asset.compiler.texturedir if kind == "tex" else asset.compiler.meshdir
        places = [folder / within / file, folder / within / Path(file).name]
        if address >= 0:
            # Only the compiled model knows the folder of a model that was attached.
            compiled = Path(model.paths[address:].partition(b"\0")[0].decode())
            places.insert(0, folder / within / compiled)
        source = next((place.resolve() for place in places if place.is_file()), None)
        if source is None:
            raise InputError(f"cannot find {file}, which the model uses")
        return copies.setdefault(source, f"{FOLDER}/{len(copies)}_{Path(file).name}")

    kinds = {"mesh": spec.meshes, "hfield": spec.hfields, "skin": spec.skins, "tex": spec.textures}
    for kind, assets in kinds.items():
        for asset, address in zip(assets, getattr(model, f"{kind}_pathadr"), strict=True):
            if asset.file:
                asset.file = copied(asset, kind, asset.file, address)
    for texture in spec.textures:
        texture.cubefiles = [side and copied(texture, "tex", side) for side in texture.cubefiles]
    for assets in kinds.values():
        for asset in assets:
            asset.compiler.meshdir = asset.compiler.texturedir = ""
    spec.meshdir, spec.texturedir, spec.strippath = "", "", False
    spec.assets = contents = {name: source.read_bytes() for source, name in copies.items()}
    return contents
