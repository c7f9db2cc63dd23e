"""Work that runs in one place at a time."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.db import DatabaseError, connection

from accounts import rate_limits
from core.db.transactions import LockTimeout, release_connection

# How long the work of a process that has died stays undone.
LEASE_SECONDS = 8
RENEW_EVERY_SECONDS = 2.0

_running_here: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def exclusively(name: str) -> Iterator[bool]:
    """Yields whether this is the only thread, of any process, doing the named work. It may take any time."""
    with ExitStack() as stack:
        # First here, which holds even while the database is too slow to renew a lease.
        if not _running_here[name].acquire(blocking=False):
            yield False
            return
        stack.callback(_running_here[name].release)
        if renew := stack.enter_context(rate_limits.lease(name, LEASE_SECONDS)):
            release_connection()
            done = threading.Event()
            keeper = threading.Thread(target=_keep_renewing, args=(renew, done), daemon=True)
            keeper.start()
            stack.callback(keeper.join)
            stack.callback(done.set)
        yield bool(renew)


def _keep_renewing(renew: Callable[[], None], done: threading.Event) -> None:
    while not done.wait(RENEW_EVERY_SECONDS):
        with suppress(DatabaseError, LockTimeout):
            renew()
        connection.close()
