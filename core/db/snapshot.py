"""Consistent reads across several queries."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.db import connection

_open = ContextVar("in_snapshot", default=False)
_BEGIN = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


@contextmanager
def snapshot() -> Iterator[None]:
    """Let the reads inside see the database as it was at the first of them. It holds up no writer.

    Not `atomic`, which takes SQLite's write lock. Inside a transaction, reads see whatever that one does.
    """
    if connection.in_atomic_block or _open.get():
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute(_BEGIN[connection.vendor])
        token = _open.set(True)
        try:
            yield
        finally:
            _open.reset(token)
            connection.connection.rollback()
