"""`import`: convert, try the result in simulation, and only then write it."""

from pathlib import Path
from typing import Any

import numpy as np
import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.outputs import write_output
from sim2real_inverse.policy.runtimes.loading import is_torchscript
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.schema.robot_file import RobotConfig
from sim2real_inverse.schema.yaml_file import validate
from sim2real_inverse.simulation.limit_checks import limit_violations
from sim2real_inverse.simulation.trial import can_stand, try_policy
from sim2real_inverse.tools.importers.conversion import convert
from sim2real_inverse.tools.importers.request import Request
from sim2real_inverse.tools.importers.writing import robot_text

_STANDING_TIME = 3.0  # s, in which a biped with no policy topples
_QUICK_RAMP = 0.05  # s, so that its policy takes over before that
_STEEP = 0.6  # rad, from which the default of `safety.max_tilt` leaves too little room
_MOST_CORRECTION = 0.8  # rad, as in the default of `limits.correction`


def import_robot(request: Request, out: Path, name: str, driver: str | None) -> dict[str, Any]:
    """Writes `out`, and returns what `import --json` prints."""
    kind, content = convert(request, name, driver)
    folder, heading, notes = out.resolve().parent, f"Imported from {kind}.", request.notes
    try:
        robot = Robot(
            validate(yaml.safe_load(robot_text(content, folder, "")), RobotConfig, folder)
        )
        trial = try_policy(robot)
    except InputError as error:
        raise InputError(f"{request.file} does not fit {request.model.name}: {error}") from None
    warnings = [f"{problem}: {mend}" for problem, mend in limit_violations(robot, trial.motion)]
    if trial.shortfall > 1:
        warnings.append(f"the policy fails in simulation: it {trial.summary}; run `doctor` on it")
    if robot.base.floats and robot.drives.hold_themselves and not can_stand(robot, _STANDING_TIME):
        content["safety"]["ramp_time"] = _QUICK_RAMP
        notes.append(
            "the robot cannot stand without its policy, so safety.ramp_time is short; support it"
            " at start, and at any stop or fault"
        )
    if (
        robot.base.floats
        and (np.abs(trial.motion.qvel[:, robot.dof_index]) < robot.limits.velocity).all()
    ):
        # Left to the model, the limit bounds the joints' speed without slowing their targets.
        content["limits"]["velocity"] = None
    if robot.base.floats and (steepest := max(map(robot.base.tilt, trial.motion.qpos))) > _STEEP:
        if trial.shortfall <= 1:
            content["safety"]["max_tilt"] = round(steepest + _STEEP, 1)
            notes.append("the base leans far in its motion, so safety.max_tilt is raised")
    if robot.drives.servos.all() and not robot.base.moves:
        # A servo that is a third softer needs targets that lead by half as much again.
        lead = np.abs(trial.motion.command - trial.motion.qpos[:, robot.qpos_index]).max()
        if (
            needed := min(round(float(lead) / 2, 2), _MOST_CORRECTION)
        ) > robot.limits.correction.min():
            content["limits"]["correction"] = np.maximum(robot.limits.correction, needed).tolist()
    if any(term["name"] == "base_linear_velocity" for term in content["policy"]["observations"]):
        notes.append(
            "the policy observes the base's velocity; with no ros.odometry it is estimated"
        )
    if is_torchscript(content["policy"]["file"]):
        notes.append("TorchScript runs code when it is loaded; use only files that you trust")
    write_output(out, robot_text(content, folder, heading).encode())
    return {
        "robot": str(out),
        "format": kind,
        "rollout": {"summary": trial.summary, **trial.figures},
        "warnings": warnings,
        "notes": notes,
    }
