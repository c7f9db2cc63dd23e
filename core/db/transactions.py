"""Write transactions, and waiting without holding a database connection."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import connection, transaction

# SQLite's own lock is won by polling, which starves some writers. Threads queue here first.
_sqlite_writers = threading.RLock()


def sqlite_write_lock() -> AbstractContextManager[object]:
    """Take SQLite's write lock, without a transaction."""
    return _sqlite_writers if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def write_transaction() -> Iterator[None]:
    with sqlite_write_lock(), transaction.atomic():
        yield


def release_connection() -> None:
    """Hand a pooled connection back before a wait, so that a slow venue cannot drain the pool."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


@contextmanager
def holding(lock: "threading.Lock | threading.RLock") -> Iterator[None]:
    """A thread that has to wait for the lock does so without a connection."""
    if not lock.acquire(blocking=False):
        release_connection()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
