"""Everything that the background tasks do, once and in order."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress

from django.db import connection
from django.utils import timezone

from accounts import turns
from markets import health, polling
from markets.access import enabled_venues
from markets.catalogue.passes import read_busiest_first, refresh_busy, sync_catalogue
from markets.grouping import regroup
from markets.mispricing.find import stored_mispricings
from markets.mispricing.scan import scan_events, scan_groups
from markets.pairing import pair_markets
from markets.readings import Mapper, read_markets
from markets.venues.http import VenueError
from predmarket.base.vocabulary import Venue

PROGRESS_EVERY = 5000
RETRY_CATALOGUE_SECONDS = 10


def make_due_passes(venue: Venue) -> None:
    """A whole pass can take many minutes, so quick ones go on between its pages."""
    state, now = health.state_of(venue), timezone.now()
    whole_is_due = not state.catalogue_at or now - state.catalogue_at >= health.whole_pass_interval(state)
    last_began = state.refreshed_at or now

    def quick_pass_if_due(_: int = 0) -> None:
        nonlocal last_began
        if timezone.now() - last_began >= health.quick_pass_interval():
            last_began = timezone.now()
            with suppress(VenueError):
                refresh_busy(venue)

    if not whole_is_due and now - last_began < health.quick_pass_interval():
        return
    has_failed = state.catalogue_failure or health.is_down(state)
    if has_failed and turns.book(f"retry-catalogue:{venue}", RETRY_CATALOGUE_SECONDS) is None:
        return
    if not state.refreshed_at:
        read_busiest_first([venue])
    if not whole_is_due or state.open_markets > health.MARKETS_PER_INTERVAL:
        quick_pass_if_due()
    if whole_is_due:
        last_began = timezone.now()
        with suppress(VenueError):
            sync_catalogue(venue, quick_pass_if_due)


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
        state, skipped = health.state_of(venue), health.skipped(venue)
        unread = f", {skipped.count} skipped (the last: {skipped.last})" * bool(skipped.count)
        say(f"{venue}: {listed:,} markets listed, {state.open_markets:,} open{unread}")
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
