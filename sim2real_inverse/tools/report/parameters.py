"""The twin's values beside the simulator's, rounded to what is known of them."""

from typing import Any

import numpy as np

from sim2real_inverse.tools.report.study import Study

_JOINT_PARAMETERS = ("strength", "friction", "damping", "armature")


def parameter_tables(study: Study) -> dict[str, Any]:
    """The rows of the page's tables."""
    robot, twin, spread = study.robot, study.explanation.twin, study.explanation.spread
    mass = robot.model.body_mass[twin.bodies]

    def cell(value: float, deviation: float, source: float = 0.0) -> dict[str, str]:
        digits = int(np.clip(1 - np.floor(np.log10(max(deviation, 1e-12))), 0, 5))
        shown = {"value": round(value, digits) + 0.0, "deviation": deviation}
        own = f"{source:.3g}" if robot.has_model else ""
        return {key: f"{number:.{digits}f}" for key, number in shown.items()} | {"source": own}

    def joint_cells(joint: int) -> list[dict[str, str]]:
        return [
            cell(*(getattr(physics, key)[joint] for physics in (twin, spread, study.source)))
            for key in _JOINT_PARAMETERS
        ]

    def body_cells(row: int) -> list[dict[str, str]]:
        whole, inertia = mass[row] + twin.added_mass[row], twin.added_inertia[row]
        shifts = 1e3 * np.array([twin.added_moment[row], spread.added_moment[row]]).T / whole
        return [
            cell(whole, spread.added_mass[row], mass[row]),
            *(cell(*shift) for shift in shifts),
            cell(inertia, spread.added_inertia[row]),
        ]

    timing = [cell(1e3 * getattr(twin, k), 1e3 * getattr(spread, k)) for k in ("delay", "lag")]
    return {
        "timing_parameters": [("all joints", timing)],
        "joint_parameters": [(name, joint_cells(row)) for row, name in enumerate(robot.joints)],
        "body_parameters": [
            (robot.body_name(int(body)), body_cells(row)) for row, body in enumerate(twin.bodies)
        ],
    }
