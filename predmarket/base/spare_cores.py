"""Processes that work on the cores that this one leaves idle."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import ExitStack, suppress
from multiprocessing import get_context, parent_process

MOST_PROCESSES = 3
NICENESS = 5
ITEMS_PER_MESSAGE = 100

logger = logging.getLogger(__name__)


class SpareCores(ExitStack):
    """The helpers only add speed. If one dies, this process does their work."""

    def __init__(self) -> None:
        super().__init__()
        helpers = min(os.process_cpu_count() or 1, MOST_PROCESSES)
        # Spawned, because a fork would share this process's database connections.
        self._pool = ProcessPoolExecutor(helpers, get_context("spawn"), _defer_to_parent)
        self._warned = False
        self.callback(self._pool.shutdown, cancel_futures=True)

    def map[T, R](self, function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """The work begins at once, and is waited for when the first result is taken."""
        waiting = list(items)
        with suppress(BrokenExecutor):
            return self._collect(self._pool.map(function, waiting, chunksize=ITEMS_PER_MESSAGE), function, waiting)
        return self._alone(function, waiting)

    def _collect[T, R](self, results: Iterator[R], function: Callable[[T], R], items: list[T]) -> Iterator[R]:
        try:
            yield from list(results)
        except BrokenExecutor:
            yield from self._alone(function, items)

    def _alone[T, R](self, function: Callable[[T], R], items: list[T]) -> Iterator[R]:
        if not self._warned:
            self._warned = True
            logger.warning("A helper process died. Carrying on without helpers, which is slower.")
        return map(function, items)


def _defer_to_parent() -> None:
    """The parent answers Ctrl-C, and gets a core first: it feeds the others, so all wait when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)
