"""Keeping ROS traffic on this machine, whatever the middleware and the user's settings for it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from sim2real_inverse.errors import InputError
from sim2real_inverse.resources import config_folder
from sim2real_inverse.schema.robot_file import load_config
from sim2real_inverse.schema.yaml_file import read_yaml

_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
# Each of these names other machines, or ways to reach them.
_CLEARED = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS2_EASY_MODE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "ZENOH_CONFIG_OVERRIDE",
)
_CYCLONE = (
    "<CycloneDDS><Domain><General>{interfaces}<AllowMulticast>false</AllowMulticast></General>"
    "<Discovery><ParticipantIndex>auto</ParticipantIndex>"
    "<MaxAutoParticipantIndex>100</MaxAutoParticipantIndex>"
    '<Peers><Peer address="127.0.0.1"/></Peers></Discovery></Domain></CycloneDDS>'
)
_CYCLONE_LOOPBACK = '<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>'


def local_environment() -> dict[str, str]:
    """An empty value stands for none, since `ros2 launch` cannot take a variable away."""
    is_humble, folder = os.environ.get("ROS_DISTRO") == "humble", config_folder() / "loopback"
    return dict.fromkeys(_CLEARED, "") | {
        _RANGE: "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1" if is_humble else "",
        "GZ_IP": "127.0.0.1",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(folder / "fastdds.xml"),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(folder / "fastdds.xml"),
        "SKIP_DEFAULT_XML_FILE": "1",
        # Humble names the interface itself, and Cyclone refuses one that is named twice.
        "CYCLONEDDS_URI": _CYCLONE.format(interfaces="" if is_humble else _CYCLONE_LOOPBACK),
        "ZENOH_SESSION_CONFIG_URI": str(folder / "zenoh.json5"),
        "ZENOH_ROUTER_CHECK_ATTEMPTS": "-1",
    }


def discovers_other_machines() -> bool:
    """Whether the user's own settings may. Each middleware's default does."""
    local = local_environment()
    own = {name: value for name in local if (value := os.environ.get(name))}
    needed = "ROS_LOCALHOST_ONLY" if local["ROS_LOCALHOST_ONLY"] else _RANGE
    is_zenoh = "zenoh" in os.environ.get("RMW_IMPLEMENTATION", "")
    return is_zenoh or needed not in own or not own.items() <= local.items()


def confine() -> None:
    """This process, from its first ROS context on."""
    from rclpy.utilities import get_rmw_implementation_identifier

    for name, value in local_environment().items():
        os.environ[name] = value
        if not value:
            del os.environ[name]
    if "fastrtps" in get_rmw_implementation_identifier():
        # LOCALHOST would add sockets on every interface, for a machine that names this as a peer.
        os.environ[_RANGE] = "SYSTEM_DEFAULT"


def opens_network(arguments: Sequence[str]) -> bool:
    """Whether a node's robot file does. ROS would read that parameter too late to act on it."""
    named = None
    try:
        for option, value in zip(arguments, arguments[1:], strict=False):
            name, _, text = value.partition(":=")
            if option in ("-p", "--param") and name.rpartition(":")[2] == "robot":
                named = yaml.safe_load(text)
            elif option == "--params-file":
                named = _robot_in(read_yaml(Path(value), "parameter file")) or named
        return isinstance(named, str) and load_config(Path(named)).ros.network
    except (InputError, yaml.YAMLError):
        # The node says what is wrong.
        return False


def _robot_in(parameters: Any) -> Any:
    if not isinstance(parameters, dict):
        return None
    if isinstance(own := parameters.get("ros__parameters"), dict):
        return own.get("robot")
    return next(filter(None, map(_robot_in, parameters.values())), None)
