"""Rates, latency and misses of the control loop."""

import time

import numpy as np

from sim2real_inverse.control.safety.limiter import limited_ticks
from sim2real_inverse.control.tick_log import SENDING, TickLog, Ticks
from sim2real_inverse.robot.model import Robot

_KEPT = 4096  # Latencies: more than come between two reports.


class LoopMeter:
    def __init__(self, robot: Robot, log: TickLog) -> None:
        self._robot, self._log = robot, log
        self._latencies = [0.0] * _KEPT
        self._since, self._first_row = time.monotonic(), log.count
        self._answers = self.states = self._plans = 0
        self._missed = self._late = 0

    def answered(self, latency: float) -> None:
        """A command left this many seconds after its state came."""
        self._latencies[self._answers % _KEPT] = latency
        self._answers += 1

    def take(self, period: float, plans: int) -> dict[str, float]:
        """Figures since the last call. `plans` and the counts of misses are totals."""
        now, count = time.monotonic(), self._log.count
        seconds = max(now - self._since, 1e-9)
        ticks = Ticks.of(self._log.last(count - self._first_row))
        sent = ticks[np.isin(ticks.activity, SENDING)]
        times, limited = (
            sent.time,
            limited_ticks(self._robot, sent.command, sent.q, sent.dq, period),
        )
        shares = limited.sum(axis=0) / max(1, len(limited))
        self._missed += int(np.maximum(0, np.diff(times) / period - 0.75).astype(int).sum())
        latencies = np.sort(self._latencies[: self._answers]) if self._answers else np.zeros(1)
        self._late += int((latencies > period).sum())
        figures = {
            "state_rate": self.states / seconds,
            "plan_rate": (plans - self._plans) / seconds,
            "command_rate": len(times) / seconds,
            "latency_median_ms": 1e3 * latencies[len(latencies) // 2],
            "latency_max_ms": 1e3 * latencies[-1],
            "missed_ticks": self._missed,
            "late_ticks": self._late,
            **{
                f"limited_share/{joint}": share
                for joint, share in zip(self._robot.joints, shares.tolist(), strict=True)
            },
        }
        self._since, self._first_row = now, count
        self._answers, self.states, self._plans = 0, 0, plans
        return figures
