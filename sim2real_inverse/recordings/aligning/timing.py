"""How regularly one topic's messages came, and which clock stamped them."""

from dataclasses import dataclass

import numpy as np

from sim2real_inverse.arrays import Array

GAP_PERIODS = 5  # Usual periods of silence that are a gap, and not jitter.
_SAME_CLOCK = 1.0  # s between stamps and log times, which no transport delay reaches
_STEADY_MESSAGES = 20  # Any fewer have no usual period.


@dataclass
class Timing:
    """Times are in seconds."""

    messages: int
    rate: float | None = None
    """Between gaps."""
    gaps: int = 0
    longest_gap: float | None = None
    clock: str = "none"
    """`log` where stamps agree with log times, `own` where they do not, or `none`."""
    stamp_offset: float | None = None
    """Log time less stamp."""
    clock_speed: float | None = None
    """Seconds of stamps in a second of log time."""
    backward_stamps: int = 0
    zero_stamps: int = 0


def measure_timing(logged: Array, stamped: Array) -> Timing:
    """Of one topic, from its log times and stamps."""
    timing, steps = Timing(len(logged)), np.diff(np.sort(logged))
    if steps.sum() > 0:
        is_gap = steps > GAP_PERIODS * usual_period(steps)
        is_gap &= len(steps) >= _STEADY_MESSAGES and steps[~is_gap].sum() > 0
        timing.rate = float(1 / steps[~is_gap].mean())
        timing.gaps, timing.longest_gap = int(is_gap.sum()), float(steps.max())
    if (has_stamp := stamped > 0).any():
        logged, stamped = logged[has_stamp], stamped[has_stamp]
        timing.stamp_offset = float(np.median(logged - stamped))
        timing.clock = "log" if abs(timing.stamp_offset) < _SAME_CLOCK else "own"
        timing.zero_stamps = int((~has_stamp).sum())
        timing.backward_stamps = int((np.diff(stamped) < 0).sum())
        if np.ptp(logged) > 0 and not timing.backward_stamps:
            timing.clock_speed = float(np.ptp(stamped) / np.ptp(logged))
    return timing


def usual_period(steps: Array) -> float:
    """A logger that works in bursts has a tiny median step."""
    return max(float(np.median(steps)), float(np.quantile(steps, 0.9)) / 2)


def timing_findings(name: str, timing: Timing) -> list[str]:
    """What is wrong with it, in sentences."""
    findings = []
    # A topic of events has pauses by nature.
    if timing.gaps and timing.gaps < 0.05 * timing.messages:
        findings.append(
            f"{name} has {timing.gaps} gap{'s' * (timing.gaps > 1)}, the longest of"
            f" {timing.longest_gap:.3g} s"
        )
    if timing.clock == "own":
        speed = f", at {timing.clock_speed:.2f} times their pace" if timing.clock_speed else ""
        findings.append(f"{name} is stamped on another clock than its log times{speed}")
    if timing.backward_stamps:
        findings.append(f"{timing.backward_stamps:,} stamps on {name} run backwards")
    if timing.zero_stamps > 1:
        findings.append(f"{timing.zero_stamps:,} stamps on {name} are zero")
    return findings
