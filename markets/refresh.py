"""Everything that the background tasks do, once and in order."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext

from django.db import connection

from markets import health, polling
from markets.access import enabled_venues
from markets.catalogue import sync_catalogue
from markets.grouping import regroup
from markets.mispricing.find import stored_mispricings
from markets.mispricing.scan import scan_events, scan_groups
from markets.pairing import pair_markets
from markets.readings import Mapper, read_markets
from markets.venues.http import VenueError
from predmarket.base.vocabulary import Venue

PROGRESS_EVERY = 5000


def refresh_everything(say: Callable[[str], None] = lambda _: None, pool: Mapper | None = None) -> list[str]:
    """Returns what went wrong. One venue's failure does not stop the other."""
    with _reading_ahead(pool) if pool else nullcontext():
        answering, failures = _sync_catalogues(say)
    if not answering:
        return failures
    read = pair_markets(_counting(say, "relations: {:,} markets so far"), pool or map)
    say(f"relations: {read:,} new or reworded markets")
    regroup()
    for venue in answering:
        polling.poll_watched(venue, everything=True)
        polling.poll_busy(venue)
        scan_events(venue, thorough=True)
    scan_groups(thorough=True)
    found = stored_mispricings(answering)
    say(f"opportunities: {found.filter(miss='').count()}, near misses: {found.exclude(miss='').count()}")
    states = map(health.state_of, answering)
    return failures + [
        f"{state}'s books could not be read: {state.failure}" for state in states if health.is_down(state)
    ]


def _sync_catalogues(say: Callable[[str], None]) -> tuple[list[Venue], list[str]]:
    answering, failures = [], []
    for venue in enabled_venues():
        try:
            listed = sync_catalogue(venue, _counting(say, f"{venue}: {{:,}} markets so far"))
        except VenueError as error:
            failures.append(str(error))
            continue
        state = health.state_of(venue)
        skipped = f", {state.skipped_records} skipped (the last: {state.last_skipped})" * bool(state.skipped_records)
        say(f"{venue}: {listed:,} markets listed, {state.open_markets:,} open{skipped}")
        answering.append(venue)
    return answering, failures


@contextmanager
def _reading_ahead(pool: Mapper) -> Iterator[None]:
    """Other cores read the wording of the markets stored so far, while this one stores more."""
    stopping, abandoned = threading.Event(), threading.Event()

    def read() -> None:
        with closing(connection):
            while not stopping.wait(1):
                read_markets(pool, until=abandoned.is_set)

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read)
        try:
            yield
            stopping.set()
            reading.result()
        finally:
            stopping.set()
            abandoned.set()


def _counting(say: Callable[[str], None], message: str) -> Callable[[int], None]:
    said = 0

    def progress(count: int) -> None:
        nonlocal said
        if count >= said + PROGRESS_EVERY:
            say(message.format(said := count))

    return progress
