"""Writing all that a model has to export."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sim2real_inverse.errors import InputError
from sim2real_inverse.inverse_model.model import InverseModel
from sim2real_inverse.learning.camera.translator import Translator
from sim2real_inverse.learning.camera.trial import objection
from sim2real_inverse.learning.fitting.residuals import MOST_UNEXPLAINED
from sim2real_inverse.outputs import check_outputs, is_own, write_output
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.tools.export.cameras import set_cameras
from sim2real_inverse.tools.export.frameworks import Settings
from sim2real_inverse.tools.export.ranges import ranges_about, ranges_yaml
from sim2real_inverse.tools.export.twin_mjcf import twin_mjcf
from sim2real_inverse.tools.export.twin_urdf import twin_urdf

FILES = {
    "twin": "twin.xml",
    "ranges": "ranges.yaml",
    "network": "network.onnx",
    "urdf": "twin.urdf",
    "isaac_lab": "isaac_lab_twin.py",
    "mjlab": "mjlab_twin.py",
}


def export_model(
    robot: Robot,
    model: InverseModel,
    out: Path,
    force: bool,
    translators: Sequence[Translator] = (),
) -> dict[str, str | None]:
    """Each file's path, or None where the model has no such part."""
    if model.prior is not None:
        raise InputError("a prior holds no twin; export a model that was fitted to the robot")
    if not force and (left := model.training.get("twin_leaves", 0.0)) > MOST_UNEXPLAINED:
        raise InputError(
            f"the twin explains little: it leaves {left:.0%} of what the drives do, so its values"
            " would mislead training; see `report`, or give --force"
        )
    contents: dict[str, bytes] = {}
    twin = model.twin.with_constant_friction(robot)
    if robot.has_model:
        xml, contents = twin_mjcf(
            robot, twin, partial(set_cameras, robot, translators) if translators else None
        )
        contents[FILES["twin"]] = xml.encode()
        urdf, meshes = twin_urdf(robot, twin)
        contents |= meshes | {FILES["urdf"]: urdf}
    if model.uncertainty is not None:
        ranges = ranges_about(robot, twin, model.uncertainty)
        contents[FILES["ranges"]] = ranges_yaml(ranges).encode()
        if robot.has_model:
            settings = Settings(robot, twin, ranges)
            contents[FILES["isaac_lab"]] = settings.isaac_lab().encode()
            contents[FILES["mjlab"]] = settings.mjlab().encode()
    if model.network is not None:
        # torch takes seconds to import.
        from sim2real_inverse.tools.export.network_onnx import network_onnx

        contents[FILES["network"]] = network_onnx(model.network, robot.joints)
    files = FILES | {
        f"translator_{name}": f"translator_{name}.onnx" for name in robot.config.cameras
    }
    for translator in (own for own in translators if not objection(own.figures)):
        contents[files[f"translator_{translator.camera}"]] = translator.network
    if robot.config.model in [(out / name).resolve() for name in FILES.values()]:
        raise InputError(f"{robot.config.model} is the robot's own model; choose another --out")
    # What an earlier export had and this one lacks would pass for a part of it.
    left_over = [out / n for n in files.values() if n not in contents and is_own(out / n)]
    paths = {out / name: content for name, content in contents.items()}
    differs = any(path.is_file() and path.read_bytes() != own for path, own in paths.items())
    check_outputs([*paths, *left_over], force or not (differs or left_over))
    for path, content in paths.items():
        write_output(path, content)
    for path in left_over:
        path.unlink()
    return {key: str(out / name) if name in contents else None for key, name in files.items()}
