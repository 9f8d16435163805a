"""Writing all that a model has to export."""

from pathlib import Path

from sim2real_inverse.control.inverse_model import InverseModel
from sim2real_inverse.errors import InputError
from sim2real_inverse.export.network_onnx import network_onnx
from sim2real_inverse.export.ranges import ranges_yaml
from sim2real_inverse.export.twin_mjcf import twin_mjcf
from sim2real_inverse.files import refuse_to_replace, write_atomically
from sim2real_inverse.robot.model import Robot

FILES = {"twin": "twin.xml", "ranges": "ranges.yaml", "network": "network.onnx"}


def export_model(
    robot: Robot, model: InverseModel, out: Path, force: bool
) -> dict[str, str | None]:
    """Each file's path, or None where the model has no such part."""
    if model.prior is not None:
        raise InputError("a prior holds no twin; export a model that was fitted to the robot")
    contents: dict[str, bytes] = {}
    if robot.has_model:
        contents["twin"] = twin_mjcf(robot, model.physics).encode()
    if model.uncertainty is not None:
        contents["ranges"] = ranges_yaml(robot, model.physics, model.uncertainty).encode()
    if model.network is not None:
        contents["network"] = network_onnx(model.network, robot.joints)
    paths = {key: out / name for key, name in FILES.items()}
    for key, path in paths.items():
        if path.exists() and path.read_bytes() != contents.get(key):
            refuse_to_replace([path], force)
        if path.resolve() == robot.config.model:
            raise InputError(f"{path} is the robot's own model; choose another --out")
    out.mkdir(parents=True, exist_ok=True)
    for key, path in paths.items():
        if key in contents:
            write_atomically(path, contents[key])
        else:
            path.unlink(missing_ok=True)
    return {key: str(path) if key in contents else None for key, path in paths.items()}
