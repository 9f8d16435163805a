"""`sweep`: what each physical parameter costs the policy, one at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import yaml
from joblib import Parallel, delayed

from sim2real_inverse.robot.model import Robot
from sim2real_inverse.simulation.bare_policy import BarePolicy
from sim2real_inverse.simulation.episodes import Episodes
from sim2real_inverse.simulation.randomising.randomiser import Randomiser, Values
from sim2real_inverse.simulation.randomising.ranges import PARAMETERS, Ranges
from sim2real_inverse.simulation.stand_in.gap import Gap
from sim2real_inverse.simulation.statistics import paired_interval, worst_share
from sim2real_inverse.simulation.tasks import task_for

# Of the way from a parameter's usual value to each end of its range.
_SHARES = (-1.0, -0.5, 0.5, 1.0)
# A fall cuts its episode short, so its error alone would make it look cheap.
_FALL_COST = 3.0
_LEAST_COST = 0.05  # Of the simulator's error, for a parameter to matter.
_UNITS = {
    "added_mass": "kg",
    "center_shift": "m",
    "friction": "Nm",
    "damping": "Nm s/rad",
    "armature": "kg m^2",
    "position_step": "rad",
    "step": "m",
    "roughness": "m",
    "slope": "degrees",
    "push": "N",
    **dict.fromkeys(("delay", "jitter", "lag"), "s"),
    **dict.fromkeys(("gyro_noise", "gyro_drift"), "rad/s"),
}
Result = dict[str, Any]


class Setting(NamedTuple):
    parameter: str
    value: float
    """The mean over the joints or bodies that it changes."""
    gap: Gap


class Sweep:
    def __init__(self, robot: Robot, ranges: Ranges, episodes: int, seed: int) -> None:
        self._robot, self._ranges, self._episodes, self._seed = robot, ranges, episodes, seed
        self._unit = task_for(robot).unit
        self._randomiser = randomiser = Randomiser(robot, ranges)
        self.settings = [Setting("", 0.0, Gap())]
        for name, (least, most) in randomiser.spans.items():
            usual, varies = randomiser.usual[name], most > least
            for share in _SHARES:
                end = most if share > 0 else least
                values: Values = randomiser.usual | {name: usual + abs(share) * (end - usual)}
                if (share * (end - usual) > 0).any():
                    gap = randomiser.gap(values, np.random.default_rng(seed))
                    changed = values[name][varies | (end != usual)]
                    self.settings.append(Setting(name, float(changed.mean()), gap))

    def run(self, jobs: int, top: int, advance: Callable[[], None]) -> Result:
        """Plays every setting. The `top` costliest parameters are those that matter."""
        tasks = (
            delayed(_play)(self._robot, s.gap, self._episodes, self._seed) for s in self.settings
        )
        played = []
        for episodes in Parallel(jobs, return_as="generator")(tasks):
            played.append(episodes)
            advance()
        points = [_point(episodes, played[0]) for episodes in played]
        rows = []
        for name in dict.fromkeys(setting.parameter for setting in self.settings[1:]):
            own = zip(self.settings, points, strict=True)
            curve = [{"value": s.value, **point} for s, point in own if s.parameter == name]
            least, most = self._randomiser.spans[name]
            usual = self._randomiser.usual[name]
            middle = float(usual[(least != usual) | (most != usual)].mean())
            worst = max(curve, key=lambda point: point["cost"])
            rows.append(
                {
                    "parameter": name,
                    "unit": _UNITS.get(name, ""),
                    "usual": middle,
                    **worst,
                    "curve": curve,
                }
            )
        rows.sort(key=lambda row: -row["cost"])
        # One fall can leave the worst value's cost uncertain, where a milder one's is not.
        costly = [
            row
            for row in rows
            if any(p["certain"] and p["cost"] > _LEAST_COST for p in row["curve"])
        ]
        return {
            "format": 1,
            "robot": self._robot.config.name,
            "unit": self._unit,
            "episodes": self._episodes,
            "source": points[0],
            "parameters": rows,
            "matter": [row["parameter"] for row in costly[:top]],
        }

    def ranges_yaml(self, matter: list[str]) -> str:
        """A ranges file in which only those vary."""
        swept = self._ranges.model_dump(mode="json")
        content = {"format": 1} | {name: swept[name] for name in matter}
        text = yaml.safe_dump(
            content, sort_keys=False, default_flow_style=None if matter else False
        )
        others = "".join(f"{name}: off\n" for name in PARAMETERS if name not in matter)
        return f"# What costs the policy most, in that order, as it was swept.\n{text}{others}"


def _point(episodes: list[tuple[float, bool]], source: list[tuple[float, bool]]) -> Result:
    usual = np.mean([error for error, _ in source])
    own, plain = (
        [error / usual + _FALL_COST * fell for error, fell in e] for e in (episodes, source)
    )
    errors, (least, most) = [error for error, _ in episodes], paired_interval(own, plain)
    return {
        "error": float(np.mean(errors)),
        "worst_error": worst_share(errors),
        "falls": sum(fell for _, fell in episodes),
        "cost": (least + most) / 2,
        "certain": least > 0,
    }


def _play(robot: Robot, gap: Gap, episodes: int, seed: int) -> list[tuple[float, bool]]:
    played = Episodes(robot, gap, BarePolicy(robot)).practise(episodes, seed)
    return [(episode.error, episode.fell) for episode in played]
