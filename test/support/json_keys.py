"""Programs read every key in released/json_keys.yaml, so each test of a verb looks for them."""

from pathlib import Path

import yaml

KEYS = yaml.safe_load((Path(__file__).parents[1] / "released/json_keys.yaml").read_text())


def with_released_keys(words, result):
    """`result` is what the command line `words` printed under --json."""
    verb = " ".join(words[:2]) if words[0] == "bench" else words[0]
    for path in KEYS.get(verb, []):
        places = [result]
        for key in path.split("."):
            if key == "*":
                places = [part for place in places for part in entries(place)]
            else:
                assert all(key in place for place in places), f"{verb} --json has lost {path}"
                places = [place[key] for place in places if place[key] is not None]
    return result


def entries(place):
    return place.values() if isinstance(place, dict) else place
