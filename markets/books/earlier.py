"""A market's book as it was a minute ago, which the price collar compares the present one with."""

from datetime import datetime, timedelta

from markets.models import PastBook
from markets.pricing.book import OrderBook

LOOK_BACK = timedelta(minutes=1)
# A book that had gone unread for longer says little of the price a minute ago.
READ_WITHIN = timedelta(minutes=15)


def book_before(moment: datetime, market_pk: int) -> OrderBook | None:
    """The first book that was replaced in the minute before this moment. None if the book did not change."""
    replaced = PastBook.objects.filter(market=market_pk, replaced_at__range=(moment - LOOK_BACK, moment))
    first = replaced.filter(as_of__gt=moment - READ_WITHIN).order_by("replaced_at", "pk").first()
    return first.levels if first else None
