"""Processes that work on the cores that this one leaves idle."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

MOST_PROCESSES = 3
NICENESS = 5


def spare_cores() -> ProcessPoolExecutor:
    # Spawned, because a fork would share this process's database connections.
    return ProcessPoolExecutor(min(os.process_cpu_count() or 1, MOST_PROCESSES), get_context("spawn"), _defer_to_parent)


def _defer_to_parent() -> None:
    """The parent answers Ctrl-C, and gets a core first: it feeds the others, so all wait when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
