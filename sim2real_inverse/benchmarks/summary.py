"""From each job's result to a row for each method and gap."""

from collections import defaultdict
from typing import Any

import numpy as np

from sim2real_inverse.benchmarks.transfer import NO_GAP
from sim2real_inverse.simulation.statistics import paired_interval, worst_share

Result = dict[str, Any]


def _grouped(results: list[Result], *keys: str) -> dict[tuple[Any, ...], list[Result]]:
    groups = defaultdict(list)
    for result in results:
        groups[tuple(result[key] for key in keys)].append(result)
    return groups


def transfer_rows(results: list[Result]) -> list[Result]:
    """One for each robot, gap and method, over its seeds."""
    groups, rows = _grouped(results, "robot", "gap", "method"), []
    for (robot, gap, method), runs in groups.items():
        source, direct = (groups[robot, name, "direct"][0] for name in (NO_GAP, gap))
        errors = [run["error"] for run in runs]
        episodes = np.mean([run["errors"] for run in runs], axis=0).tolist()
        lost = direct["error"] - source["error"]
        row = {
            "robot": robot,
            "gap": gap,
            "method": method,
            "unit": direct["unit"],
            "seeds": len(runs),
            "error": float(np.mean(errors)),
            "error_range": [min(errors), max(errors)],
            "worst_error": worst_share([error for run in runs for error in run["errors"]]),
            "gap_closed": (direct["error"] - np.mean(errors)) / lost if lost > 0 else None,
            "falls": float(np.mean([run["falls"] for run in runs])),
            "learning_falls": [run["learning_falls"] for run in runs],
            "chatter": None if direct["chatter"] is None else max(run["chatter"] for run in runs),
            "minus_direct": paired_interval(episodes, direct["errors"]),
            "settings": runs[0]["settings"],
            "curve": runs[0].get("curve"),
        }
        if "accepted_errors" in runs[0]:
            models = [errors for run in runs for errors in run["accepted_errors"]]
            row["accepted_minus_direct"] = [paired_interval(e, direct["errors"]) for e in models]
        rows.append(row)
    return rows


def paper_rows(results: list[Result]) -> list[Result]:
    """One for each task, condition and method. A score of 1 is the expert's with no gap."""
    groups, rows = _grouped(results, "task", "condition", "method"), []
    for (task, condition, method), runs in groups.items():
        source = groups[task, "source", "direct"][0]
        returns = np.array([run["returns"] for run in runs])
        scores = (returns - source["floor"]) / (np.mean(source["returns"]) - source["floor"])
        rows.append(
            {
                "task": task,
                "condition": condition,
                "method": method,
                "seeds": len(runs),
                "samples": runs[0]["samples"],
                "score": float(scores.mean()),
                "score_range": [float(scores.mean(axis=1).min()), float(scores.mean(axis=1).max())],
                "spread": float(scores.std()),
                "worst_score": -worst_share((-scores).ravel().tolist()),
                "falls": float(np.mean([run["falls"] for run in runs])),
            }
        )
    return rows
