"""What `doctor` reports."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning", "ok"]
    check: str
    message: str
    mend: str = ""


def error(check: str, message: str, mend: str) -> Finding:
    """Something that would make a run fail, or do harm."""
    return Finding("error", check, message, mend)


def warning(check: str, message: str, mend: str) -> Finding:
    """Something that may be meant."""
    return Finding("warning", check, message, mend)


def fine(check: str, message: str) -> Finding:
    """A check that passed."""
    return Finding("ok", check, message)


def has_errors(findings: list[Finding]) -> bool:
    """Whether any is an error."""
    return any(finding.level == "error" for finding in findings)
