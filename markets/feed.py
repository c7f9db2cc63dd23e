"""What an order needs to know of its market: the terms and the book, as values that are known to be current."""

from datetime import datetime
from functools import partial

from core import clock
from core.concurrency.single_flight import SingleFlight
from core.errors import Refusal
from markets.books.prices import SeenBook, check_readable
from markets.books.store import books_since, watch
from markets.catalogue.store import set_status
from markets.models import Market
from markets.pricing.terms import Terms
from markets.venues import adapter_for
from markets.venues.http import ORDER, VenueError

_terms_reads = SingleFlight[Terms]()


def current_terms(market: Market, not_before: datetime) -> Terms:
    """The terms as the venue gave them at or after `not_before`. The catalogue can be minutes behind."""
    try:
        return _terms_reads.read(market.pk, not_before, partial(_read_terms, market))
    except VenueError as error:
        raise Refusal("venue_unavailable", f"Nothing was placed: {error}.", retryable=error.retryable) from error


def _read_terms(market: Market) -> Terms:
    terms = adapter_for(market.venue, ORDER).current_terms(market, market.terms(clock.now()))
    if terms.status != market.status:
        set_status([market.pk], terms.status)
    return terms


def current_book(market: Market, not_before: datetime) -> SeenBook:
    """The book as the venue showed it at or after `not_before`. The market is watched from then on."""
    book = books_since([market], not_before, ORDER).get(market.pk)
    if book is None or book.as_of < not_before:
        check_readable(market)
        raise stale_book()
    watch([market.pk])
    return SeenBook(book.levels, book.as_of, stale=False)


def stale_book() -> Refusal:
    return Refusal("stale_book", "Nothing was placed: the venue gave no current book to fill against.", retryable=True)
