"""One process streams each venue. Any others wait to take over."""

import asyncio
import gc
import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection
from uvicorn.loops.auto import auto_loop_factory

from accounts.leases import HeldLease, lease
from core.db.transactions import release_connection
from core.vocabulary import Venue
from markets.access import enabled_venues
from markets.registry import entry_of
from markets.streams.stream import VenueStream
from markets.streams.threads import in_thread

logger = logging.getLogger(__name__)

LEASE_SECONDS = 10
RENEW_EVERY_SECONDS = 2
TRY_EVERY_SECONDS = 1.0
# SQLite gives up the interpreter at every row. At Python's 5 ms, a batch crawls behind any thread that computes.
SWITCH_THREADS_SECONDS = 0.0003
# The levels of one batch pass the usual 2,000, and a collection would age them just before they are freed.
COLLECT_AFTER_OBJECTS = 50_000


def streamed_venues() -> list[Venue]:
    return [venue for venue in enabled_venues() if entry_of(venue).stream and settings.CONFIG.socket_url(venue)]


@contextmanager
def streaming() -> Iterator[None]:
    stopping, usual_interval, usual_threshold = threading.Event(), sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(SWITCH_THREADS_SECONDS)
    # A full collection that walked every loaded module would stall the sockets.
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    owners = [threading.Thread(target=_own, args=(venue, stopping), daemon=True) for venue in streamed_venues()]
    for owner in owners:
        owner.start()
    try:
        yield
    finally:
        stopping.set()
        for owner in owners:
            owner.join()
        sys.setswitchinterval(usual_interval)
        gc.set_threshold(*usual_threshold)
        gc.unfreeze()


def _own(venue: Venue, stopping: threading.Event) -> None:
    while not stopping.is_set():
        try:
            with lease(f"stream:{venue}", LEASE_SECONDS) as held:
                if held:
                    release_connection()
                    asyncio.run(_stream_while_held(venue, held, stopping), loop_factory=auto_loop_factory())
        except Exception:
            logger.exception("Streaming %s failed; its books are polled until it starts again", venue)
        connection.close()
        stopping.wait(TRY_EVERY_SECONDS)


async def _stream_while_held(venue: Venue, held: HeldLease, stopping: threading.Event) -> None:
    async with asyncio.TaskGroup() as tasks:
        stream, renewed_at = tasks.create_task(VenueStream(venue).run()), time.monotonic()
        while not stopping.is_set():
            await asyncio.sleep(0.5)
            if (asked_at := time.monotonic()) - renewed_at >= RENEW_EVERY_SECONDS:
                if not await in_thread(held.renew):
                    break
                renewed_at = asked_at
        stream.cancel()
