"""What each of the suite's processes sets up first."""

import os
import signal


def use_one_thread() -> None:
    """Call before numpy is imported. The matrices are small, and spare threads only add jitter."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")


class StopSignal:
    """Turns Ctrl-C into a flag, so that a second one cannot break into the shutdown."""

    def __init__(self) -> None:
        self.received = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._receive)

    def _receive(self, *_: object) -> None:
        self.received = True
