"""Leases, which make work run in one place at a time and pass it on when its process dies."""

import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from django.db import DatabaseError, connection

from core.db.sql import read_rows
from core.db.transactions import LockTimeout, release_connection, writing

# How long the work of a process that has died stays undone.
LEASE_SECONDS = 8
RENEW_EVERY_SECONDS = 2.0
# A renewal less far ahead than this may have been made while the taker waited for the database.
STEP_MICROSECONDS = 30_000_000

# A lease that was renewed in the future is from before the clock was set back, and has lapsed.
_TAKE = """
    INSERT INTO accounts_lease AS old (name, holder, expires_at, renewed_at)
    VALUES (%(name)s, %(holder)s, %(until)s, %(now)s)
    ON CONFLICT (name) DO UPDATE SET holder = %(holder)s, expires_at = %(until)s, renewed_at = %(now)s
    WHERE old.expires_at <= %(now)s OR old.renewed_at > %(future)s
    RETURNING 1
"""
_EXTEND = """
    UPDATE accounts_lease SET expires_at = %(until)s, renewed_at = %(now)s
    WHERE name = %(name)s AND holder = %(holder)s RETURNING 1
"""
_RELEASE = "UPDATE accounts_lease SET expires_at = 0 WHERE name = %(name)s AND holder = %(holder)s RETURNING 1"
_IS_HELD = "SELECT 1 FROM accounts_lease WHERE name = %(name)s AND holder = %(holder)s"

_running_here: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


class LeaseLost(Exception):
    """Another process has taken over the work."""


class HeldLease:
    def __init__(self, name: str, seconds: float) -> None:
        self._row, self._seconds = {"name": name, "holder": uuid.uuid4().hex}, seconds
        # When it is certain that nobody else has taken it.
        self._sure = range(0)

    def take(self) -> bool:
        return self._write(_TAKE, self._seconds)

    def renew(self) -> bool:
        """Extend it. False once another holder has taken it."""
        return self._write(_EXTEND, self._seconds)

    def release(self) -> None:
        self._write(_RELEASE, 0)

    def guard(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """Run an SQL statement only while no other holder has the lease. Once it has lapsed, that takes a read."""
        if _now() not in self._sure and sql != _IS_HELD and not read_rows(_IS_HELD, self._row):
            raise LeaseLost(f"{self._row['name']} was taken over by another process")
        return execute(sql, *rest)

    def _write(self, sql: str, seconds: float) -> bool:
        with writing():
            until = (now := _now()) + int(seconds * 1_000_000)
            held = bool(read_rows(sql, self._row | {"now": now, "until": until, "future": now + STEP_MICROSECONDS}))
        self._sure = range(now, until if held else now)
        return held


def _now() -> int:
    return time.time_ns() // 1000


@contextmanager
def lease(name: str, seconds: float = 60) -> Iterator[HeldLease | None]:
    """Hold the named lease, for its holder to renew. Yields None while another has it."""
    if not (held := HeldLease(name, seconds)).take():
        yield None
        return
    try:
        yield held
    finally:
        held.release()


@contextmanager
def exclusively(name: str) -> Iterator[bool]:
    """Yield whether this is the only thread, of any process, doing the named work. It may take any time.

    If the lease is lost, as after a long stall, each further SQL statement of this thread raises `LeaseLost`.
    """
    with ExitStack() as stack:
        # First here, which holds even while the database is too slow to renew a lease.
        if not _running_here[name].acquire(blocking=False):
            yield False
            return
        stack.callback(_running_here[name].release)
        if held := stack.enter_context(lease(name, LEASE_SECONDS)):
            release_connection()
            done = threading.Event()
            renewer = threading.Thread(target=_keep_renewing, args=(held, done), daemon=True)
            renewer.start()
            stack.callback(renewer.join)
            stack.callback(done.set)
            stack.enter_context(connection.execute_wrapper(held.guard))
        yield bool(held)


def _keep_renewing(held: HeldLease, done: threading.Event) -> None:
    while not done.wait(RENEW_EVERY_SECONDS):
        with suppress(DatabaseError, LockTimeout):
            held.renew()
        connection.close()
