"""What holdings are worth: what the bids would pay, or what they are sure to pay if that is more."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from core.amounts import ZERO, round_down
from markets.pricing.baskets import cash_for
from markets.pricing.book import NO, YES, OrderBook, Side, walk
from markets.pricing.fees import Fee
from markets.pricing.outcomes import Contract
from trading.engine.exposure import Exposure, Sizes


class Mark(NamedTuple):
    """A holding's value at the bids."""

    value: Decimal
    as_of: datetime
    stale: bool = True
    # On the delayed view with no price old enough to show. Its cost stands in.
    pending: bool = False


def sale_value(book: OrderBook, outcome: int, size: Decimal, fee: Fee | None) -> Decimal:
    """What the bids would pay, after the fee. Shares beyond their depth are worth nothing."""
    fills = walk(book.view(outcome).bids, size)
    proceeds = sum((cash_for(fill, Side.SELL) for fill in fills), ZERO)
    return proceeds - sum(fee.charge(fills, Side.SELL) if fee else (), ZERO)


def with_hedges(values: Mapping[Contract, Decimal], exposure: Exposure, lost: set[Contract]) -> dict[Contract, Decimal]:
    """Raise each hedge's value to the least that it pays. Its legs share the rise by how far each is under $1."""
    raised, sizes = dict(values), {contract: exposure.holdings[contract].size for contract in values}
    for legs, payout in (*_pairs(sizes), *exposure.hedges(sizes)):
        if (short := payout - sum(raised[leg] for leg in legs)) > 0:
            room = {leg: size - raised[leg] for leg, size in sorted(legs.items()) if leg not in lost}
            left = sum(room.values(), ZERO)
            short = min(short, left)
            for leg, gap in room.items():
                share = round_down(short * gap / left) if left else ZERO
                raised[leg], short, left = raised[leg] + share, short - share, left - gap
    return raised


def _pairs(sizes: Sizes) -> Iterator[tuple[Sizes, Decimal]]:
    for yes, size in sizes.items():
        if yes.outcome == YES and (no := Contract(yes.market, NO)) in sizes:
            yield {yes: size, no: sizes[no]}, min(size, sizes[no])
