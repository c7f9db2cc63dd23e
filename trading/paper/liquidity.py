"""What an agent took stays taken. The venue never saw the paper order, and goes on showing that size."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django_scopes import scopes_disabled

from core.amounts import plain
from core.db import rows
from core.db.prepared import first, prepared
from markets.models import Market
from markets.pricing.book import YES, Level, Levels, OrderBook, Side, mirrored
from trading.models import Account, Taken

type SizeByPrice = dict[str, str]


def lock(account: Account, market: Market) -> Taken:
    which = {"tenant_id": account.tenant_id, "account": account, "market": market}
    return first(_locked(account, market)) or Taken(**which)


@prepared
def _locked(account: Account, market: Market) -> QuerySet[Taken]:
    return Taken.objects.select_for_update().filter(account=account, market=market)


def lock_all(account: Account, market_pks: Iterable[int]) -> None:
    """In the order that a book update locks them in, or the two could deadlock."""
    list(Taken.objects.select_for_update().filter(account=account, market__in=list(market_pks)).order_by("pk"))


def available(book: OrderBook, taken: Taken | None) -> OrderBook:
    return OrderBook(_less(book.bids, taken.bids), _less(book.asks, taken.asks)) if taken else book


def take(taken: Taken, book: OrderBook, outcome: int, side: Side, fills: Levels) -> None:
    _shrink(taken, book)
    # Buying one outcome takes the same orders as selling the other.
    sizes = taken.asks if (side == Side.BUY) == (outcome == YES) else taken.bids
    for price, size in fills if outcome == YES else mirrored(fills):
        sizes[plain(price)] = plain(Decimal(sizes.get(plain(price), 0)) + size)
    rows.save(taken)


def shrink_to_shown(books: dict[int, OrderBook], **_: Any) -> None:
    """Size that left the venue's book is no longer taken, so whatever comes to that price next is new."""
    # A book with nothing on either side may only be a gap in the venue's reply.
    shown = [pk for pk, book in books.items() if book.bids or book.asks]
    with scopes_disabled():
        for taken in _lock_all(shown):
            before = taken.bids, taken.asks
            _shrink(taken, books[taken.market_id])
            if not taken.bids and not taken.asks:
                taken.delete()
            elif (taken.bids, taken.asks) != before:
                taken.save(update_fields=["bids", "asks"])


@prepared
def _lock_all(market_pks: list[int]) -> QuerySet[Taken]:
    return Taken.objects.select_for_update().filter(market__in=market_pks).order_by("pk")


def _shrink(taken: Taken, book: OrderBook) -> None:
    taken.bids, taken.asks = _capped(taken.bids, book.bids), _capped(taken.asks, book.asks)


def _capped(sizes: SizeByPrice, levels: Levels) -> SizeByPrice:
    shown = {plain(price): size for price, size in levels}
    return {price: plain(min(Decimal(size), shown[price])) for price, size in sizes.items() if price in shown}


def _less(levels: Levels, sizes: SizeByPrice) -> Levels:
    gone = {Decimal(price): Decimal(size) for price, size in sizes.items()}
    left = (Level(level.price, level.size - gone[level.price]) if level.price in gone else level for level in levels)
    return tuple(level for level in left if level.size > 0)
