"""PostgreSQL's connection pool, set up to be back within a second or two of the database itself."""

from contextlib import suppress
from typing import Any

from django.db import connections


def _check(connection: Any) -> None:
    """Check a connection, and drain the pool if it is dead. The pool would find the rest one by one, ever slower."""
    pool = connections["default"].pool  # type: ignore[attr-defined]
    try:
        pool.check_connection(connection)
    except Exception:
        pool.drain()
        raise


def _start_over(pool: Any) -> None:
    """Make the pool try to connect again. Only a new request does that: those already waiting do not."""
    with suppress(Exception), pool.connection(timeout=0.01):
        pass


# It gives up early and starts over, or its pauses between attempts would grow as long as the outage.
RECOVERY = {"check": _check, "reconnect_timeout": 2, "reconnect_failed": _start_over}
