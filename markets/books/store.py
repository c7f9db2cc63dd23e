"""Fetching books and keeping them."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cache, lru_cache, partial
from itertools import batched
from typing import Any, NamedTuple

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet, TextField
from django.db.models.expressions import RawSQL
from django.db.models.functions import Cast
from django.dispatch import Signal

from core import clock
from core.amounts import plain
from core.concurrency.single_flight import SingleFlight
from core.db.prepared import LONGEST_LIST, prepared
from core.db.retention import forget
from core.db.sql import integers, write_rows
from core.db.transactions import write_transaction
from core.vocabulary import Venue
from markets.models import Book, Market, PastBook, Watch
from markets.pricing.book import Level, OrderBook
from markets.venues import adapter_for
from markets.venues.http import ORDER, FormatChanged, Urgency, VenueError

WATCH_FOR = timedelta(minutes=5)
# All that an adapter needs of a market to read its book.
BOOK_KEYS = ("venue", "market_id", "yes_token")

# In SQL, because building model instances is most of the cost of a thousand changes a second.
_KEEP_PAST = """
    INSERT INTO markets_pastbook (market_id, bids, asks, best_bid, best_ask, since, as_of, replaced_at)
    SELECT market_id, bids, asks, best_bid, best_ask, since, as_of, new.column2
    FROM ({values}) AS new JOIN markets_book ON market_id = new.column1
"""
_REPLACE = """
    INSERT INTO markets_book (market_id, bids, asks, best_bid, best_ask, as_of, since) {values}
    ON CONFLICT (market_id) DO UPDATE SET bids = excluded.bids, asks = excluded.asks,
    best_bid = excluded.best_bid, best_ask = excluded.best_ask, as_of = excluded.as_of, since = excluded.since
"""
_CONFIRM = """
    UPDATE markets_book SET as_of = seen.column3 FROM ({values}) AS seen
    WHERE market_id = seen.column1 AND since = seen.column2 AND as_of < seen.column3
"""

# Sent inside the transaction that stores them, with `books`: the new OrderBook by market primary key.
books_changed = Signal()
# The same, with `at`, for books that are new or whose best prices moved.
quotes_changed = Signal()

_reads = SingleFlight[None]()

# As JSON, which is quicker to compare than to read.
type _Sides = tuple[str, str]


class Sighting(NamedTuple):
    levels: OrderBook
    as_of: datetime


class _Stored(NamedTuple):
    sides: _Sides
    quotes: tuple[Decimal | None, Decimal | None]
    since: datetime
    as_of: datetime


def books_since(markets: Sequence[Market], not_before: datetime, urgency: Urgency) -> dict[int, Book]:
    """The markets' books, read again where older than `not_before`.

    Where the venue fails, the last book stands, or none. Its `as_of` tells.
    An order always has its books read: a stream may have drifted unseen.
    """
    stored = {} if urgency is ORDER else stored_books([market.pk for market in markets])
    due = [market for market in markets if market.pk not in stored or stored[market.pk].as_of < not_before]
    if not due:
        return stored
    read_books(due, urgency, not_before)
    return stored | stored_books([market.pk for market in due])


def read_books(markets: Sequence[Market], urgency: Urgency, not_before: datetime | None = None) -> bool:
    """Read and store these books, or share a read that began since `not_before`. False if a venue failed."""
    answered = True
    for venue in {market.venue for market in markets}:
        wanted = [market for market in markets if market.venue == venue]
        key = (urgency, *(market.pk for market in wanted))
        try:
            _reads.read(key, not_before or clock.now(), partial(fetch_books, wanted, urgency))
        except VenueError:
            answered = False
    return answered


def stored_books(market_pks: list[int]) -> dict[int, Book]:
    return {book.pk: book for pks in batched(market_pks, LONGEST_LIST, strict=False) for book in _books(pks)}


@prepared
def _books(pks: Sequence[int]) -> QuerySet[Book]:
    return Book.objects.filter(pk__in=pks)


def fetch_books(markets: Sequence[Market], urgency: Urgency) -> None:
    """Read and store books of one venue."""
    venue = Venue(markets[0].venue)
    adapter = adapter_for(venue, urgency)
    for batch in batched(markets, adapter.batch_size, strict=False):
        asked_at = clock.now()
        try:
            store_books(adapter.books(batch), asked_at)
        except FormatChanged:
            adapter.skips.note("book", {market.market_id: "the reply is not a list of books" for market in batch})
            raise


def store_books(books: dict[int, OrderBook], asked_at: datetime) -> None:
    store_sightings({pk: Sighting(book, asked_at) for pk, book in books.items()})


def store_sightings(sightings: dict[int, Sighting]) -> dict[int, datetime]:
    """Returns the `since` of each stored book that now has the levels sighted. The others are newer and differ."""
    sides = {pk: _sides(sighting.levels) for pk, sighting in sightings.items()}
    moment, price = cache(connection.ops.adapt_datetimefield_value), Book._meta.get_field("best_bid").get_prep_value
    columns = {
        pk: (pk, *sides[pk], price(book.best_bid), price(book.best_ask), moment(as_of))
        for pk, (book, as_of) in sightings.items()
    }
    with write_transaction():
        stored, now = _lock(sightings), clock.now()
        if missing := sorted(sightings.keys() - stored.keys()):
            Book.objects.bulk_create((_first(pk, sightings[pk], now) for pk in missing), ignore_conflicts=True)
            stored |= _lock(missing)
        same = {pk: row.since for pk, row in stored.items() if row.sides == sides[pk]}
        # A slow reply must not replace the answer to a later request.
        newer = {pk: sightings[pk] for pk, row in stored.items() if row.as_of < sightings[pk].as_of}
        write_rows(_CONFIRM, [(pk, moment(same[pk]), moment(newer[pk].as_of)) for pk in newer if pk in same])
        if changed := {pk: newer[pk].levels for pk in newer if pk not in same}:
            write_rows(_KEEP_PAST, [(pk, moment(now)) for pk in changed])
            write_rows(_REPLACE, [(*columns[pk], moment(now)) for pk in changed])
            books_changed.send(Book, books=changed)
        moved = [pk for pk, book in changed.items() if (book.best_bid, book.best_ask) != stored[pk].quotes]
        if requoted := {pk: sightings[pk].levels for pk in (*missing, *moved) if pk in same or pk in changed}:
            quotes_changed.send(Book, books=requoted, at=now)
    return same | dict.fromkeys(changed, now)


def vouch(since_by_market: dict[int, datetime], as_of: datetime) -> list[int]:
    """Confirm the books that still have the levels stored at those moments.

    Returns the markets where a read had found other levels by `as_of`: there the caller has missed a change.
    """
    moment = cache(connection.ops.adapt_datetimefield_value)
    rows = [(pk, moment(since), moment(as_of)) for pk, since in since_by_market.items()]
    with write_transaction():
        if connection.features.has_select_for_update:
            # In key order, so that two writers cannot deadlock.
            list(_among(since_by_market).select_for_update().order_by("pk").values_list("pk"))
        if write_rows(_CONFIRM, rows) == len(rows):
            return []
        return list(_among(since_by_market).filter(as_of__lt=as_of, since__lt=as_of).values_list("pk", flat=True))


def _among(pks: Collection[int]) -> QuerySet[Book]:
    """As `pk__in`, which takes longer to prepare thousands of keys than the database takes to find them."""
    return Book.objects.filter(pk__in=RawSQL(integers(pks), ()))


def _lock(pks: Collection[int]) -> dict[int, _Stored]:
    rows = _lock_few(list(pks)) if len(pks) <= LONGEST_LIST else _locked(_among(pks))
    return {pk: _Stored((bids, asks), (bid, ask), since, as_of) for pk, bids, asks, bid, ask, since, as_of in rows}


@prepared
def _lock_few(pks: list[int]) -> QuerySet[Book, Any]:
    return _locked(Book.objects.filter(pk__in=pks))


def _locked(books: QuerySet[Book]) -> QuerySet[Book, Any]:
    sides = (Cast(side, TextField()) for side in ("bids", "asks"))
    return books.select_for_update().order_by("pk").values_list("pk", *sides, "best_bid", "best_ask", "since", "as_of")


def _first(pk: int, sighting: Sighting, now: datetime) -> Book:
    (bids, asks), book = map(json.loads, _sides(sighting.levels)), sighting.levels
    quotes = {"best_bid": book.best_bid, "best_ask": book.best_ask}
    return Book(market_id=pk, bids=bids, asks=asks, **quotes, since=now, as_of=sighting.as_of)


def _sides(book: OrderBook) -> _Sides:
    return f"[{', '.join(map(_written, book.bids))}]", f"[{', '.join(map(_written, book.asks))}]"


# Most of a changed book's levels are as they were.
@lru_cache(maxsize=8192)
def _written(level: Level) -> str:
    return json.dumps([plain(level.price), plain(level.size)])


def watch(market_pks: Iterable[int]) -> None:
    now, pks = clock.now(), set(market_pks)
    for batch in batched(sorted(pks), 500, strict=False):
        due = set(batch) - set(_watched(batch, now + WATCH_FOR / 2))
        if rows := [Watch(market_id=pk, until=now + WATCH_FOR) for pk in sorted(due)]:
            with write_transaction():
                Watch.objects.bulk_create(
                    rows, update_conflicts=True, unique_fields=["market"], update_fields=["until"]
                )


@prepared
def _watched(pks: Sequence[int], until: datetime) -> QuerySet[Watch, int]:
    return Watch.objects.filter(pk__in=pks, until__gt=until).values_list("pk", flat=True)


def forget_old_books() -> None:
    now = clock.now()
    needed_for = timedelta(seconds=settings.CONFIG.free_tier_delay_seconds + 60)
    forget(PastBook.objects.filter(replaced_at__lt=now - needed_for))
    forget(Watch.objects.filter(until__lt=now))
