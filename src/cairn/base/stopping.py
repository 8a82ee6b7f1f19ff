"""Being told to stop, for a program that has started others."""

import signal
import sys


def unwind_on_signals() -> None:
    """Let `finally` blocks run, which end those others. It is for the doors: a library does not own signals."""
    # A program started in the background inherits an ignored SIGINT, and should still stop cleanly on one.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, _exit)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, _exit)


def _exit(number: int, _frame: object) -> None:
    sys.exit(128 + number)
