"""Reading a paper order's book again, at a moment that nobody can know, to see whether its quotes were real."""

from datetime import datetime, timedelta

from django.db.models import F, QuerySet
from django_scopes import scopes_disabled

from core import clock
from core.db.transactions import write_transaction
from markets.access import enabled_venues
from markets.books.store import books_since
from markets.pricing.book import Side
from markets.pricing.terms import Status
from markets.venues.http import BACKGROUND
from trading.engine import doubts
from trading.models import Recheck

AT_ONCE = 1000
FRESH_FOR = timedelta(seconds=2)
# A market in any other state will have no book again.
MAY_TRADE = (Status.OPEN, Status.PAUSED)


def due(now: datetime) -> QuerySet[Recheck]:
    return Recheck.objects.filter(due_at__lte=now)


def recheck_quotes() -> None:
    """Keep a row only if it discounts its order. A book that cannot be read is tried again."""
    now, venues = clock.now(), enabled_venues()
    with scopes_disabled():
        rows = list(due(now).select_related("order__market").order_by("due_at")[:AT_ONCE])
    wanted = {row.pk: row.order.market for row in rows if _matters(row)}
    readable = {market for market in wanted.values() if market.status == Status.OPEN and market.venue in venues}
    books = books_since(list(readable), now - FRESH_FOR, BACKGROUND)
    with write_transaction(), scopes_disabled():
        Recheck.objects.filter(pk__in=[row.pk for row in rows if row.pk not in wanted]).delete()
        passed, unread = [], []
        for row in (row for row in rows if row.pk in wanted):
            book = books.get(row.order.market_id)
            if not book or book.as_of < now - FRESH_FOR:
                unread.append(row.pk)
            elif discount := doubts.discount(row.quoted, Side(row.order.side), book.levels):
                Recheck.objects.filter(pk=row.pk).update(due_at=None, discount_usd=discount)
            else:
                passed.append(row.pk)
        Recheck.objects.filter(pk__in=passed).delete()
        Recheck.objects.filter(pk__in=unread).update(due_at=F("due_at") + timedelta(minutes=1))


def _matters(row: Recheck) -> bool:
    order = row.order
    return order.market.status in MAY_TRADE and bool(order.filled_size or not order.closed_at)
