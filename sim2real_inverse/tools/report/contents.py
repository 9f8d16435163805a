"""A survey as tables, headings first, for the terminal and the page."""

from sim2real_inverse.recordings.surveying.survey import Survey

_CLOCKS = {"none": "none", "log": "as logged", "own": "another clock"}


def topic_rows(survey: Survey) -> list[list[str]]:
    """A row for each topic."""
    rows = [["Topic", "Type", "Messages", "Hz", "Gaps", "Longest, s", "Stamps"]]
    for name, topic in survey.topics.items():
        rate, longest = (
            f"{topic[key]:.4g}" if topic[key] else "" for key in ("rate", "longest_gap")
        )
        counts = f"{topic['messages']:,}", rate, str(topic["gaps"]), longest
        rows.append([name, topic["type"], *counts, _CLOCKS[topic["clock"]]])
    return rows


def joint_rows(survey: Survey) -> list[list[str]]:
    """A row for each joint of each topic."""
    rows = [["Topic", "Joint", "Positions", "Also", "Suspected units"]]
    for topic, joints in survey.joints.items():
        for name, joint in joints.items():
            span = "{:.3g} to {:.3g}".format(*joint["range"]) if joint["range"] else ""
            also = ", ".join(key for key in ("velocity", "effort") if joint[key])
            rows.append([topic, name, span, also, joint["units"] or ""])
    return rows
