"""Rate limits and leases that hold across processes and restarts, on either database."""

import threading
import time
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import contextmanager

from cachetools import TTLCache
from django.db import connection
from django.db.models import QuerySet

from accounts.models import Turn
from core.db.prepared import first, prepared
from core.db.retention import forget
from core.db.transactions import writing

MICROSECONDS = 1_000_000

_BOOK = """
    INSERT INTO accounts_turn (name, free_at) VALUES (%(name)s, %(first)s)
    ON CONFLICT (name) DO UPDATE
    SET free_at = CASE WHEN accounts_turn.free_at > %(now)s THEN accounts_turn.free_at + %(length)s ELSE %(first)s END
    WHERE accounts_turn.free_at <= %(latest)s
    RETURNING free_at
"""
_MOVE = "UPDATE accounts_turn SET free_at = %s WHERE name = %s AND free_at = %s"

_spare: MutableMapping[str, int] = TTLCache(10_000, 60)
_spare_guard = threading.Lock()


def _now() -> int:
    return time.time_ns() // 1000


def _book(name: str, seconds: float, within: float) -> tuple[float, int] | None:
    length = int(seconds * MICROSECONDS)
    with writing(), connection.cursor() as cursor:
        now = _now()
        latest = now + int(within * MICROSECONDS)
        cursor.execute(_BOOK, {"name": name, "now": now, "length": length, "first": now + length, "latest": latest})
        row = first(cursor.fetchall())
    return None if row is None else ((row[0] - length - now) / MICROSECONDS, row[0])


def book(name: str, seconds: float, *, within: float = 0) -> float | None:
    """Book the next turn of this length, if it starts within so many seconds. Returns the wait until it does."""
    booked = _book(name, seconds, within)
    return booked[0] if booked else None


def seconds_booked(name: str) -> float:
    """How long until the last turn that was booked ends."""
    return max((first(_free_at(name)) or 0) - _now(), 0) / MICROSECONDS


@prepared
def _free_at(name: str) -> QuerySet[Turn, int]:
    return Turn.objects.filter(name=name).values_list("free_at", flat=True)


def allow(name: str, per_minute: int) -> bool:
    """A bucket that holds one minute's allowance and refills evenly.

    A process draws half a second's allowance at a time, so that most calls need no write.
    """
    with _spare_guard:
        if spare := _spare.get(name):
            _spare[name] = spare - 1
            return True
    block = 1 if connection.in_atomic_block else max(per_minute // 120, 1)
    for turns in dict.fromkeys((block, 1)) if per_minute > 0 else ():
        seconds = 60 * turns / per_minute
        if book(name, seconds, within=60 - seconds) is not None:
            with _spare_guard:
                _spare[name] = _spare.get(name, 0) + turns - 1
            return True
    return False


@contextmanager
def lease(name: str, seconds: float = 60) -> Iterator[Callable[[], None] | None]:
    """Yields a function that renews the lease, or None while another process holds it."""

    if not (booked := _book(name, seconds, within=0)):
        yield None
        return
    held_until = booked[1]

    def hold_for(length: float) -> None:
        """Only while the lease is still this holder's."""
        nonlocal held_until
        until = _now() + int(length * MICROSECONDS)
        with writing(), connection.cursor() as cursor:
            cursor.execute(_MOVE, [until, name, held_until])
            if cursor.rowcount:
                held_until = until

    try:
        yield lambda: hold_for(seconds)
    finally:
        hold_for(0)


def forget_idle() -> None:
    forget(Turn.objects.filter(free_at__lt=_now() - 3600 * MICROSECONDS))
