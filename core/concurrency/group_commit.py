import threading
from collections.abc import Callable
from concurrent.futures import Future

from django.db import connection

from core.db.transactions import release_connection, write_transaction


class GroupCommit[Item]:
    """Threads that write at the same time share one transaction. Each returns once its own item is committed."""

    def __init__(self, write: Callable[[list[Item]], None]) -> None:
        self._write, self._guard, self._writing = write, threading.Lock(), threading.Lock()
        self._next: tuple[list[Item], Future[None]] = [], Future()

    def add(self, item: Item) -> None:
        """If the transaction fails, it fails for all that were in it."""
        if connection.in_atomic_block:
            with write_transaction():
                self._write([item])
            return
        with self._guard:
            items, outcome = self._next
            items.append(item)
            leads = len(items) == 1
        if leads:
            self._commit()
        else:
            release_connection()
        outcome.result()

    def _commit(self) -> None:
        with self._writing:
            with self._guard:
                (items, outcome), self._next = self._next, ([], Future())
            try:
                with write_transaction():
                    self._write(items)
            except BaseException as error:
                outcome.set_exception(error)
            else:
                outcome.set_result(None)
