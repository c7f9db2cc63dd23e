"""Work that a process repeats by itself, so that it needs no worker."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import DatabaseError, close_old_connections

from core.background.isolation import isolated

logger = logging.getLogger(__name__)


@contextmanager
def repeating(name: str, work: Callable[[], None], *, seconds: float) -> Iterator[None]:
    """Do the work in a thread, at once and then after each pause, until the block ends."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            with isolated(f"A round of {name}"):
                try:
                    work()
                except DatabaseError as error:
                    cause = str(error).partition("\n")[0]
                    logger.warning("A round of %s was skipped: the database failed: %s", name, cause)
            close_old_connections()
            stopping.wait(seconds)

    threading.Thread(target=repeat, name=name, daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
