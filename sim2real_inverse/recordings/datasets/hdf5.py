"""HDF5 files: one episode, as ALOHA writes it, or many under `data`, as robomimic does."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py

from sim2real_inverse.errors import InputError
from sim2real_inverse.recordings.datasets.episodes import Dataset, Episode
from sim2real_inverse.recordings.streams import COMMAND, EFFORT, POSITION, VELOCITY, check_amount

_ALOHA = {
    POSITION: "observations/qpos",
    VELOCITY: "observations/qvel",
    COMMAND: "action",
    EFFORT: "observations/effort",
}
_ALOHA_RATE = 50.0  # Its recorder's constant, which its files omit.
_ROBOMIMIC = {
    POSITION: "obs/robot0_joint_pos",
    VELOCITY: "obs/robot0_joint_vel",
    COMMAND: "actions",
}
_RATES = ("fps", "rate", "frequency", "control_freq")


class Hdf5(Dataset):
    kind = "hdf5"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with h5py.File(path, "r", locking=False) as file:
            data = file.get("data")
            demos = (
                [n for n in data if re.search(r"\d$", n)] if isinstance(data, h5py.Group) else []
            )
            demos = [name for name in demos if isinstance(data[name], h5py.Group)]
            self._groups = [f"data/{n}" for n in sorted(demos, key=lambda n: (len(n), n))] or ["/"]
            self.names = []
            file[self._groups[0]].visititems(self._list)
            self.usual = dict(_ROBOMIMIC if demos else _ALOHA)
            self.usual_rate = _ALOHA_RATE if self.find(_ALOHA[POSITION]) else None
            stated = dict(file.attrs)
            if demos:
                stated |= json.loads(data.attrs.get("env_args", "{}")).get("env_kwargs", {})
        self.rate = next((float(stated[key]) for key in _RATES if key in stated), None)
        # robosuite's controllers take changes of pose, scaled to one, unless they say otherwise.
        controller = json.dumps(stated.get("controller_configs"))
        if controller != "null" and not (
            "JOINT_POSITION" in controller and '"absolute"' in controller
        ):
            del self.usual[COMMAND]
            self.no_commands = "its actions are a controller's inputs, and not the joints' commands"

    def episodes(self, names: Sequence[str]) -> Iterator[Episode]:
        with h5py.File(self.path, "r", locking=False) as file:
            for group in self._groups:
                yield {
                    name: self.numbers(name, self._array(file[group], name)[()]) for name in names
                }

    def _array(self, group: h5py.Group, name: str) -> h5py.Dataset:
        if name not in group:
            raise InputError(f"{self.path}: {group.name} lacks {name}")
        check_amount(group[name].size)
        return group[name]

    def _list(self, name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape:
            self.names.append(name)
