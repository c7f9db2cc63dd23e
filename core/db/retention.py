"""Deleting old rows a few at a time, since other writers wait for each transaction."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from core.db.transactions import write_transaction

BATCH = 900


def batches(rows: QuerySet[Any], size: int | None = None) -> Iterator[QuerySet[Any]]:
    """Yield `rows` in batches until the caller has removed all. Each is still filtered: a row may return to use."""
    while pks := list(rows.order_by().values_list("pk", flat=True)[: size or BATCH]):
        yield rows.filter(pk__in=pks)


def forget(rows: QuerySet[Any]) -> None:
    for batch in batches(rows):
        with write_transaction():
            batch.delete()
