"""Isaac Lab: the terms of its lift and cabinet tasks, which say where things are."""

from sim2real_inverse.tools.importers.formats.isaac_asset import quaternion_order
from sim2real_inverse.tools.importers.formats.scene_objects import SceneObjects
from sim2real_inverse.tools.importers.request import Content, Request

PLACE_FUNCTIONS = (
    "object_position_in_robot_root_frame",
    "rel_ee_object_distance",
    "rel_ee_drawer_distance",
    "ee_pos",
    "ee_quat",
)


def place_term(
    request: Request, env: Content, objects: SceneObjects, function: str, params: Content
) -> tuple[str, Content]:
    """The term's name and options, less its frame. It takes the keys that it uses from `params`."""

    def target(sensor: str) -> Content:
        return dict(env["scene"][sensor]["target_frames"][0])

    def place(sensor: str) -> Content:
        link = objects.link(target(sensor)["prim_path"].rpartition("/")[2], sensor)
        return {"name": link, "point": (target(sensor).get("offset") or {}).get("pos")}

    def free_body() -> str:
        entity = (params.pop("object_cfg", None) or {}).get("name", "object")
        events = (own.get("params") or {} for own in (env.get("events") or {}).values() if own)
        resets = (own for own in events if (own.get("asset_cfg") or {}).get("name") == entity)
        return objects.body(entity, next(filter(None, (r.get("pose_range") for r in resets)), None))

    params.pop("robot_cfg", None)
    if function == "object_position_in_robot_root_frame":
        return "position", {"of": free_body()}
    if function == "ee_pos":
        return "position", {"of": place("ee_frame")}
    if function == "ee_quat":
        order = request.need("--quaternion", quaternion_order(env), "the order of a quaternion")
        turn = (target("ee_frame").get("offset") or {}).get("rot")
        if turn and turn[3 * (order == "xyzw")] != 1:
            request.refuse("offset", "the offset of ee_frame turns it")
        if not params.pop("make_quat_unique", True):
            request.refuse("make_quat_unique", "ee_quat may have had a negative w in training")
        return "orientation", {"of": place("ee_frame")["name"], "quaternion": order}
    end = place("cabinet_frame") if function == "rel_ee_drawer_distance" else free_body()
    return "position", {"of": end, "origin": place("ee_frame")}
