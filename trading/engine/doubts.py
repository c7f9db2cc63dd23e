"""Which paper fills cannot be taken as evidence of skill."""

from decimal import Decimal
from enum import StrEnum

from markets.pricing.book import Levels, OrderBook, Side, total_size, up_to, walk

# A book is trusted if it would trade this many shares on each side, at prices no further apart than this.
TRUSTED_SHARES = Decimal(250)
TRUSTED_SPREAD = Decimal("0.10")


class Doubt(StrEnum):
    THIN_BOOK = "thin_book"
    RESULT_PROPOSED = "result_proposed"


def about_market(book: OrderBook, result_proposed: bool) -> Doubt | None:
    """The doubt, if any, about every fill in a market."""
    if result_proposed:
        return Doubt.RESULT_PROPOSED
    bid, ask = _at_depth(book.bids), _at_depth(book.asks)
    return None if bid and ask and ask - bid <= TRUSTED_SPREAD else Doubt.THIN_BOOK


def about_order(book: OrderBook, result_proposed: bool, side: Side, price: Decimal) -> Doubt | None:
    """The doubt, if any, about trading at this price. The book is that of the order's outcome.

    Anyone can put a small order inside a deep spread. So a price better than the middle must queue behind depth.
    """
    if doubt := about_market(book, result_proposed):
        return doubt
    middle = (_at_depth(book.bids) + _at_depth(book.asks)) / 2
    if side == Side.BUY:
        bargain, ahead = price < middle, up_to(book.bids, Side.SELL, price)
    else:
        bargain, ahead = price > middle, up_to(book.asks, Side.BUY, price)
    return Doubt.THIN_BOOK if bargain and total_size(ahead) < TRUSTED_SHARES else None


def _at_depth(levels: Levels) -> Decimal:
    """The price of the last of the trusted number of shares, or 0 if there are not so many."""
    taken = walk(levels, TRUSTED_SHARES)
    return taken[-1].price if total_size(taken) == TRUSTED_SHARES else Decimal(0)
