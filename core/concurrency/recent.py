import threading
from collections.abc import Callable, Hashable, MutableMapping
from datetime import datetime, timedelta
from functools import partial

from cachetools import TTLCache
from django.db import connection, transaction

from core import clock
from core.concurrency.single_flight import SingleFlight

# How long a change made by another process can go unseen. An order never relies on what is kept here.
MOMENT = timedelta(seconds=0.25)


class Recent[Result]:
    """What this process read a moment ago. A transaction always reads for itself."""

    def __init__(self, kept_for: timedelta = MOMENT) -> None:
        self._kept_for = kept_for
        self._kept: MutableMapping[Hashable, tuple[datetime, Result]] = TTLCache(4096, kept_for.total_seconds())
        self._reads, self._guard, self._changed_at = SingleFlight[Result](), threading.Lock(), clock.now()

    def get(self, key: Hashable, fetch: Callable[[], Result]) -> Result:
        if connection.in_atomic_block:
            return fetch()
        if (kept := self.peek(key)) is not None:
            return kept
        return self._reads.read(key, self._oldest(), partial(self._keep, key, fetch))

    def peek(self, key: Hashable) -> Result | None:
        with self._guard:
            kept = self._kept.get(key)
        return kept[1] if kept and kept[0] > self._oldest() else None

    def forget(self, **_: object) -> None:
        """Once the current transaction commits."""
        transaction.on_commit(lambda: setattr(self, "_changed_at", clock.now()))

    def _oldest(self) -> datetime:
        now = clock.now()
        return min(max(now - self._kept_for, self._changed_at), now)

    def _keep(self, key: Hashable, fetch: Callable[[], Result]) -> Result:
        began, result = clock.now(), fetch()
        with self._guard:
            self._kept[key] = began, result
        return result
