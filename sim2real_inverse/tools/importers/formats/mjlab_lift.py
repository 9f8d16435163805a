"""mjlab's lift task: the terms that say where the cube and its goal are."""

import mujoco

from sim2real_inverse.errors import InputError
from sim2real_inverse.tools.importers.formats.mounting import Mounting
from sim2real_inverse.tools.importers.formats.scene_objects import SceneObjects
from sim2real_inverse.tools.importers.request import Content, Request

LIFT_TERMS = ("ee_to_cube", "cube_to_goal", "goal_position")
_CUBE, _SITE = "cube", "grasp_site"  # Its own task's names, for a file with no params/.


class Lift:
    def __init__(self, request: Request, env: Content, joint: str) -> None:
        self._request, self._joint, self.objects = request, joint, SceneObjects(request)
        commands = filter(None, (env.get("commands") or {}).values())
        self._command: Content = next(
            (own for own in commands if "target_position_range" in own), {}
        )

    def term(self, label: str, params: Content) -> tuple[str, Content]:
        """Its name and options."""
        if label == "goal_position":
            return "goal_position", {"frame": self._site(params)}
        cube = self.objects.body(
            params.get("object_name", _CUBE), self._command.get("object_pose_range")
        )
        frame = Mounting(self._request, self._joint).frame
        if label == "cube_to_goal":
            return "goal_position", {"origin": cube, "frame": frame}
        return "position", {"of": cube, "origin": self._site(params), "frame": frame}

    @property
    def reach(self) -> Content | None:
        """The range of the cube's goals, if it is known."""
        if not (self._command and self.objects.bodies):
            return None
        ranges = self._command["target_position_range"]
        lower, upper = map(list, zip(*(ranges[axis] for axis in "xyz"), strict=True))
        tolerance = self._command.get("success_threshold")
        return {
            "body": self.objects.bodies[0],
            "lower": lower,
            "upper": upper,
            "tolerance": tolerance,
        }

    def _site(self, params: Content) -> str:
        (name,) = (params.get("asset_cfg") or {}).get("site_names") or [_SITE]
        if mujoco.mj_name2id(self._request.compiled, mujoco.mjtObj.mjOBJ_SITE, name) < 0:
            raise InputError(f"the policy observes from the site {name}, which --model lacks")
        return str(name)
