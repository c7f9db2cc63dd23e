"""Which books are read without being asked for, and how often."""

from datetime import datetime, timedelta
from math import ceil

from django.conf import settings
from django.db.models import F, Q, QuerySet

from core import clock
from core.db.prepared import prepared
from core.db.sql import unindexed_equal
from core.vocabulary import Venue
from markets.books.store import BOOK_KEYS, read_books
from markets.models import Book, Listing, Market
from markets.pricing.terms import Status
from markets.venues import adapter_for
from markets.venues.http import BACKGROUND

WATCHED_PER_PASS = 500
WATCHED_SHARE_OF_READS = 0.2
# Passes are a second apart, and the last one's books are a little younger than that.
POLLED_WITHIN = timedelta(seconds=0.8)
# A live stream confirms its books about once a second, so it keeps them under this age.
STREAMED_WITHIN = timedelta(seconds=2)
BUSY_COUNT = 200
BUSY_EVERY = timedelta(seconds=10)


def watched_markets(venue: str, now: datetime) -> QuerySet[Market]:
    is_open = unindexed_equal("status", Status.OPEN)
    return Market.objects.filter(unindexed_equal("venue", venue), is_open, watch__until__gt=now)


def poll_watched(venue: Venue, *, everything: bool = False) -> None:
    """Longest unread first, so that none starves when there are more than a pass can take."""
    reads = ceil(getattr(settings.CONFIG, f"{venue}_reads_per_second") * WATCHED_SHARE_OF_READS)
    most = None if everything else min(reads * adapter_for(venue, BACKGROUND).batch_size, WATCHED_PER_PASS)
    read_books(unread_watched(venue)[:most], BACKGROUND)


def unread_watched(venue: str) -> list[Market]:
    now = clock.now()
    return _unread_watched(venue, now, now - (STREAMED_WITHIN if settings.CONFIG.socket_url(venue) else POLLED_WITHIN))


@prepared
def _unread_watched(venue: str, now: datetime, not_before: datetime) -> QuerySet[Market]:
    unread = watched_markets(venue, now).filter(Q(book=None) | Q(book__as_of__lt=not_before))
    return unread.order_by(F("book__as_of").asc(nulls_first=True)).only(*BOOK_KEYS)


def poll_busy(venue: Venue) -> None:
    not_before = clock.now() - BUSY_EVERY / 2
    busiest = [listing.market for listing in _busiest(venue)]
    read_lately = set(_read_since([market.pk for market in busiest], not_before))
    read_books([market for market in busiest if market.pk not in read_lately], BACKGROUND)


@prepared
def _busiest(venue: str) -> QuerySet[Listing]:
    listed = Listing.objects.filter(
        unindexed_equal("market__venue", venue), unindexed_equal("market__status", Status.OPEN)
    )
    keys = (f"market__{name}" for name in BOOK_KEYS)
    return listed.select_related("market").only(*keys).order_by("-volume_24h_usd", "-volume_usd")[:BUSY_COUNT]


@prepared
def _read_since(pks: list[int], moment: datetime) -> QuerySet[Book, int]:
    return Book.objects.filter(pk__in=pks, as_of__gte=moment).values_list("pk", flat=True)
