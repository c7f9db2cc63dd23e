"""Write transactions, time limits on waiting for locks, and waiting without holding a database connection."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from django.db import DEFAULT_DB_ALIAS, OperationalError, connection, connections, transaction

from core.concurrency import nonblocking, right_of_way
from core.errors import Refusal

BUSY = "busy"
# For halts, cancels, people and workers. Other tool calls ask for less, and so give up first.
LOCK_WAIT_SECONDS = 60.0

_lock_wait = ContextVar("lock_wait", default=LOCK_WAIT_SECONDS)
# SQLite's own lock is won by polling, which starves some writers. Threads queue here first.
_sqlite_writers = threading.RLock()
_SET_LOCK_WAIT = {"sqlite": "PRAGMA busy_timeout = {:.0f}", "postgresql": "SET lock_timeout = {:.0f}"}


class LockTimeout(Refusal):
    """A lock was not free in time. The transaction that wanted it has changed nothing."""

    def __init__(self) -> None:
        reason = "The server is too busy, so this was not done. Wait, then send it again unchanged."
        super().__init__(BUSY, reason, retryable=True, retry_after_seconds=1)


@contextmanager
def lock_wait(seconds: float) -> Iterator[None]:
    """Set how long each lock is waited for inside this block."""
    token = _lock_wait.set(seconds)
    try:
        yield
    finally:
        _lock_wait.reset(token)


def lock_wait_seconds() -> float:
    return _lock_wait.get()


@contextmanager
def writing() -> Iterator[None]:
    """Take SQLite's write lock, and limit the wait for any lock. A write of one statement needs no more."""
    nonblocking.about_to_block()
    database = connections[DEFAULT_DB_ALIAS]
    outermost = not database.in_atomic_block
    try:
        with holding(_sqlite_writers) if outermost and database.vendor == "sqlite" else nullcontext():
            if outermost:
                _limit_wait(database)
            yield
    except OperationalError as error:
        cause = error.__cause__
        if getattr(cause, "sqlite_errorname", "") == "SQLITE_BUSY" or getattr(cause, "sqlstate", "") == "55P03":
            raise LockTimeout from error
        raise


def _limit_wait(database: Any) -> None:
    """Tell the database the time limit, unless this session has it already."""
    database.ensure_connection()
    session, seconds = database.connection, _lock_wait.get()
    # PostgreSQL's sessions move between threads. SQLite's do not, and cannot carry a note.
    noted_on = database if database.vendor == "sqlite" else session
    if getattr(noted_on, "lock_wait", None) != (session, seconds):
        with database.wrap_database_errors:
            session.execute(_SET_LOCK_WAIT[database.vendor].format(seconds * 1000))
        noted_on.lock_wait = session, seconds


@contextmanager
def write_transaction() -> Iterator[None]:
    with writing(), transaction.atomic():
        yield


def release_connection() -> None:
    """Hand a pooled connection back before a wait, so that a slow venue cannot drain the pool."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


@contextmanager
def holding(lock: "threading.Lock | threading.RLock", *, time_limit: bool = True) -> Iterator[None]:
    """Hold a lock of this process. A thread that has to wait for it does so without a connection."""
    nonblocking.about_to_block()
    if not lock.acquire(blocking=False):
        release_connection()
        right_of_way.about_to_wait_for_lock()
        if not lock.acquire(timeout=_lock_wait.get() if time_limit else -1):
            raise LockTimeout
    try:
        yield
    finally:
        lock.release()
