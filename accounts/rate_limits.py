"""Rate limits. All but `allow_in_process` hold across processes and restarts, on either database."""

import time
from collections.abc import Sequence

from django.db import connection

from accounts.models import RateLimit
from core.concurrency.caches import Cache
from core.db.retention import forget
from core.db.sql import read_rows
from core.db.transactions import writing

MICROSECONDS = 1_000_000
# A row less far ahead than this may have been written while this statement waited for its lock.
STEP_SECONDS = 2

# A row that was last written in the future is from before the clock was set back, and starts afresh.
_RESERVE = """
    INSERT INTO accounts_ratelimit AS old (name, free_at, reserved_at) VALUES (%(name)s, %(first)s, %(now)s)
    ON CONFLICT (name) DO UPDATE SET reserved_at = %(now)s, free_at = CASE
        WHEN old.free_at > %(now)s AND old.reserved_at <= %(future)s THEN old.free_at + %(length)s ELSE %(first)s END
    WHERE old.free_at <= %(latest)s OR old.reserved_at > %(future)s
    RETURNING free_at
"""

# Tokens that this process has drawn from each bucket, and not used yet.
_spare = Cache[str, int](10_000, seconds=60)
# When each limit that this process counts alone is next free.
_free_at = Cache[str, float](10_000, seconds=60)


def _now() -> int:
    return time.time_ns() // 1000


def reserve(name: str, seconds: float, *, within: float = 0) -> float | None:
    """Reserve the next free slot of this length, if it starts within so many seconds. Returns the wait for it."""
    length = int(seconds * MICROSECONDS)
    with writing():
        now = _now()
        latest = now + int(within * MICROSECONDS)
        slot = {"name": name, "now": now, "length": length, "first": now + length, "latest": latest}
        rows = read_rows(_RESERVE, slot | {"future": now + STEP_SECONDS * MICROSECONDS})
    return (rows[0][0] - length - now) / MICROSECONDS if rows else None


def seconds_reserved(name: str) -> float:
    """How long until the last slot that was reserved ends."""
    free_at = RateLimit.objects.filter(name=name).values_list("free_at", flat=True).first()
    return max((free_at or 0) - _now(), 0) / MICROSECONDS


def allow(name: str, per_minute: int) -> bool:
    """Take a token from a bucket that holds one minute's allowance and refills evenly.

    A process draws half a second's allowance at a time, so that most calls need no write.
    """
    if take_spare([name]):
        return True
    block = 1 if connection.in_atomic_block else max(per_minute // 120, 1)
    for tokens in dict.fromkeys((block, 1)) if per_minute > 0 else ():
        seconds = 60 * tokens / per_minute
        if reserve(name, seconds, within=60 - seconds) is not None:
            with _spare.lock:
                _spare.put(name, (_spare.get(name) or 0) + tokens - 1)
            return True
    return False


def allow_in_process(name: str, per_minute: int) -> bool:
    """As `allow`, but each process counts alone, so that a database that is busy or full is not in the way."""
    with _free_at.lock:
        now = time.monotonic()
        free_at = max(_free_at.get(name) or now, now) + 60 / per_minute
        if allowed := free_at <= now + 60:
            _free_at.put(name, free_at)
    return allowed


def take_spare(names: Sequence[str]) -> bool:
    """Take a token that this process has already drawn from each of these buckets, or else take none."""
    with _spare.lock:
        spare = [_spare.get(name) or 0 for name in names]
        if all(spare):
            for name, tokens in zip(names, spare, strict=True):
                _spare.put(name, tokens - 1)
    return all(spare)


def forget_idle() -> None:
    forget(RateLimit.objects.filter(free_at__lt=_now() - 3600 * MICROSECONDS))
