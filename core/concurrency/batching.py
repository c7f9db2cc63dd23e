"""Doing the work of simultaneous callers together: one commit, or one request to a venue."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial

from django.db import close_old_connections, connection

from core.db.transactions import release_connection

MOST_BEHIND = 1000


class Batcher[Item, Result]:
    """Items that arrive while a batch is being handled form the next. All in a batch get its result, or its error."""

    def __init__(self, handle: Callable[[list[Item]], Result], *, gather_seconds: float = 0) -> None:
        """An event loop's batch gathers for `gather_seconds`, and at least until the loop's ready tasks have run."""
        self._handle, self._gather_seconds, self._guard = handle, gather_seconds, threading.Lock()
        self._items: list[Item] = []
        self._outcome: Future[Result] = Future()
        self._previous: Future[Result] | None = None
        self._thread = ThreadPoolExecutor(1, "batch")

    def add(self, item: Item, *, overlap_after: float | None = None, gate: Callable[[], None] = lambda: None) -> Result:
        """Wait for the item's batch, which starts once the previous one ends or `overlap_after` seconds pass.

        The batch then goes on gathering until its first caller's `gate` returns.
        """
        if connection.in_atomic_block:
            return self._handle([item])
        outcome, is_first = self._join(item)
        if is_first:
            self._run(overlap_after, gate)
        else:
            release_connection()
        return outcome.result()

    async def add_async(self, item: Item) -> Result:
        return await asyncio.wrap_future(self._start(item))

    async def add_behind(self, item: Item) -> None:
        """Return without waiting for the item's batch, unless `MOST_BEHIND` items are waiting already."""
        outcome = self._start(item)
        if len(self._items) > MOST_BEHIND:
            await asyncio.wrap_future(outcome)

    async def drain(self) -> None:
        """Wait until every item that was added has been handled."""
        with self._guard:
            last = self._outcome if self._items else self._previous
        if last:
            await asyncio.wait([asyncio.wrap_future(last)])

    def _start(self, item: Item) -> Future[Result]:
        outcome, is_first = self._join(item)
        if is_first:
            start = partial(self._thread.submit, copy_context().run, self._run_in_own_thread)
            asyncio.get_running_loop().call_later(self._gather_seconds, start)
        return outcome

    def _join(self, item: Item) -> tuple[Future[Result], bool]:
        with self._guard:
            self._items.append(item)
            if is_first := len(self._items) == 1:
                # So that a caller who hangs up cannot cancel it for the others.
                self._outcome.set_running_or_notify_cancel()
            return self._outcome, is_first

    def _run_in_own_thread(self) -> None:
        self._run(None)
        close_old_connections()

    def _run(self, overlap_after: float | None, gate: Callable[[], None] = lambda: None) -> None:
        if self._previous and not self._previous.done():
            release_connection()
            wait([self._previous], overlap_after)
        # Only this batch's first caller replaces it.
        outcome = self._outcome
        try:
            try:
                gate()
            finally:
                with self._guard:
                    items, self._items, self._outcome, self._previous = self._items, [], Future(), outcome
            outcome.set_result(self._handle(items))
        except BaseException as error:
            outcome.set_exception(error)
