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
    return Finding("error", check, message, mend)


def warning(check: str, message: str, mend: str) -> Finding:
    return Finding("warning", check, message, mend)


def fine(check: str, message: str) -> Finding:
    return Finding("ok", check, message)


def has_errors(findings: list[Finding]) -> bool:
    return any(finding.level == "error" for finding in findings)
