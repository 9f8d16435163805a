"""The objects that an imported policy observes, found in the user's model."""

import re

import mujoco
import numpy as np

from sim2real_inverse.errors import InputError
from sim2real_inverse.robot.description.mechanism import joints_above
from sim2real_inverse.tools.importers.request import Content, Request


class SceneObjects:
    """Training made its objects in Python or from USD files, so the model has to have its own."""

    def __init__(self, request: Request) -> None:
        self._request, self._model = request, request.compiled
        self.tracked: Content = {}
        """The section `objects`."""
        self.bodies: list[str] = []
        """The free ones among them."""

    def body(self, entity: str, ranges: Content | None = None) -> str:
        """The free body of this name, or the only one. `ranges` are those of its first pose."""
        model = self._model
        bodies = model.jnt_bodyid[model.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
        names = [model.body(body).name for body in bodies if model.body(body).name]
        found = [name for name in names if name.casefold() == entity.casefold()] or names
        if len(found) != 1:
            raise InputError(
                f"the policy observes the object {entity}; give a --model that has a free body of"
                " that name, and the table that it lies on"
            )
        scatter = [float(np.ptp((ranges or {}).get(k) or 0)) / 2 for k in ("x", "y", "z", "yaw")]
        self._track(
            found[0], "pose", scatter=[*scatter[:2], 0.0, scatter[3]] if any(scatter) else None
        )
        self.bodies += found
        return str(found[0])

    def joints(self, entity: str, patterns: list[str]) -> list[str]:
        """The passive joints that match."""
        others = [j for j in self._request.model_joints if j not in self._request.robot_joints]
        found = [j for j in others if any(re.fullmatch(pattern, j) for pattern in patterns)]
        if not found:
            raise InputError(
                f"the policy observes {entity}'s {', '.join(patterns)}; give a --model that has it"
            )
        for joint in found:
            self._track(joint, "joint_states")
        return found

    def link(self, name: str, origin: str) -> str:
        """A body of the robot or of an object. The joints that move an object's are tracked."""
        body = self._model.body(self._request.body(name, origin)).id
        for joint in (self._model.joint(own).name for own in joints_above(self._model, body)):
            if joint in set(self._request.model_joints) - set(self._request.robot_joints):
                self._track(joint, "joint_states")
        return name

    def _track(self, name: str, suffix: str, **keys: object) -> None:
        topic = "/objects/" + re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII) + f"/{suffix}"
        self.tracked.setdefault(name, {"topic": topic, **keys})
        self._request.note(f"{name} is read from {topic}; name your tracker's topic under objects")
