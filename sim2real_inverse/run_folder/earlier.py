"""Finding what an earlier run has learned about the same robot."""

import time

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.model import Robot
from sim2real_inverse.robot.provenance import Record, first_difference
from sim2real_inverse.run_folder.folder import RunFolder
from sim2real_inverse.run_folder.store import ModelStore


def offer_of_model(robot: Robot, origin: Record) -> list[str]:
    """A line on the newest in `runs/` that was accepted on a robot of this origin, if any was."""
    for folder in RunFolder.usual_ones():
        try:
            stored, store = folder.origin, ModelStore(folder.models, robot)
            # Either is tried again before it is trusted, so one that a fault suspended will do.
            version = [store.suspended, *store.accepted][-1]
            if not version or any(first_difference(stored.get(k), v) for k, v in origin.items()):
                continue
            store.load(version)
        except (InputError, OSError):
            continue
        path = store.path(version)
        when = time.strftime("%Y-%m-%d at %H:%M", time.localtime(path.stat().st_mtime))
        return [
            f"this robot accepted a model on {when}; to begin with it, give --model {folder.path}"
        ]
    return []
