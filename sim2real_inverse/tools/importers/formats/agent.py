"""`params/agent.yaml`: what rsl_rl, rl_games or skrl did between the network and the task."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sim2real_inverse.policy.runtimes.loading import subtracts
from sim2real_inverse.tools.importers.data_yaml import read_data
from sim2real_inverse.tools.importers.request import Request

_NORMALISERS = (
    "empirical_normalization",
    "policy.actor_obs_normalization",
    "policy.student_obs_normalization",
    "actor.obs_normalization",
    "student.obs_normalization",
    "params.config.normalize_input",
    "agent.state_preprocessor",
    "agent.observation_preprocessor",
)
# A distilled run has a teacher's groups too, and exports its student.
_GROUPS = (
    "obs_groups.student",
    "obs_groups.actor",
    "obs_groups.policy",
    "params.env.obs_groups.obs",
)


class Agent:
    """Its other keys are about learning, or about layers that the exported network holds."""

    def __init__(self, params: Path) -> None:
        file = params / "agent.yaml"
        self._content = read_data(file) if file.is_file() else {}
        self.groups: list[str] = next(self._given(*_GROUPS), ("", ["policy"]))[1]
        """Of observations, in the order in which the network takes them."""
        self.action_clip = self._bound("clip_actions", "params.env.clip_actions")
        self.observation_clip = self._bound("params.env.clip_observations")

    def check_normaliser(self, request: Request, network: Path) -> None:
        """Raises if training had one, and the export left it behind."""
        for key, _ in self._given(*_NORMALISERS):
            if not subtracts(network):
                request.refuse(
                    key,
                    f"agent.yaml says that observations were normalised, and {network.name} holds"
                    " no normaliser. Export it again with one, or add policy.normalizer afterwards",
                )

    def _bound(self, *paths: str) -> float | None:
        bound = float(next(self._given(*paths), ("", "inf"))[1])
        return bound if bound < float("inf") else None

    def _given(self, *paths: str) -> Iterator[tuple[str, Any]]:
        for path in paths:
            value: Any = self._content
            for key in path.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value:
                yield key, value
