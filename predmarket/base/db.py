import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import batched, chain
from typing import Any

from django.db import connection, transaction
from django.db.models import Aggregate, JSONField, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import Exact

# SQLite's own lock is won by polling, which starves some writers. Threads queue here first.
_sqlite_writers = threading.RLock()
ROWS_PER_STATEMENT = 500


class JSONMapping(Aggregate):
    """Two columns as one dict, or None for no rows. SQLite would queue for the interpreter after each of them."""

    function = "JSONB_OBJECT_AGG"
    output_field = JSONField()

    def as_sqlite(self, *args: Any, **kwargs: Any) -> Any:
        return self.as_sql(*args, function="JSON_GROUP_OBJECT", **kwargs)


def writers_turn() -> AbstractContextManager[object]:
    """All that a write of one statement needs."""
    return _sqlite_writers if connection.vendor == "sqlite" and not connection.in_atomic_block else nullcontext()


@contextmanager
def write_transaction() -> Iterator[None]:
    with writers_turn(), transaction.atomic():
        yield


def write_rows(sql: str, rows: Sequence[Sequence[Any]]) -> int:
    """Runs `sql` with the rows as its `{values}`, and counts those written.

    With `executemany`, SQLite would queue for the interpreter after every row.
    """
    written = 0
    for batch in batched(rows, ROWS_PER_STATEMENT, strict=False):
        row = f"({', '.join('%s' for _ in batch[0])})"
        with connection.cursor() as cursor:
            cursor.execute(sql.format(values=f"VALUES {', '.join([row] * len(batch))}"), list(chain(*batch)))
            written += cursor.rowcount
    return written


def read_rows(sql: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


def integers(values: Iterable[int]) -> str:
    """As the list of an SQL `IN`."""
    return ",".join(map("{:d}".format, values)) or "NULL"


def unindexed_equal(field: str, text: Any) -> Exact:
    """A filter that no index serves. SQLite would walk the whole of one that has the column, and join from there."""
    return Exact(Cast(field, TextField()), text)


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
