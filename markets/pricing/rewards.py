"""Whether a resting order would score in Polymarket's liquidity rewards."""

from dataclasses import dataclass
from decimal import Decimal

from core.amounts import ZERO, plain, round_down
from markets.pricing.book import Levels, OrderBook, Side, total_size, walk

# Where the midpoint is outside these, only quotes on both sides score. Inside, one side alone gets a third.
ONE_SIDED_RANGE = (Decimal("0.10"), Decimal("0.90"))
ONE_SIDED_DIVISOR = 3


@dataclass(frozen=True)
class RewardTerms:
    daily_usd: Decimal
    min_size: Decimal
    # In dollars from the midpoint.
    max_spread: Decimal


@dataclass(frozen=True)
class Readiness:
    midpoint: Decimal | None
    obstacles: list[str]
    # As the account's only order in the market.
    score: Decimal = ZERO


def readiness(terms: RewardTerms, book: OrderBook, side: Side, price: Decimal, size: Decimal) -> Readiness:
    """What keeps an order from scoring, if anything. `book` is that of the order's own outcome."""
    bid, ask = _price_at_depth(book.bids, terms.min_size), _price_at_depth(book.asks, terms.min_size)
    middle = (bid + ask) / 2 if bid and ask else None
    facing, obstacles = book.facing(side), []
    if not terms.daily_usd or not terms.max_spread:
        return Readiness(middle, ["This market pays no liquidity rewards now."])
    if size < terms.min_size:
        obstacles.append(f"It is under the minimum of {plain(terms.min_size)} shares.")
    if facing and (price >= facing[0].price if side == Side.BUY else price <= facing[0].price):
        obstacles.append(f"It would trade at once at {plain(facing[0].price)}, and only resting orders score.")
    if middle is None:
        return Readiness(None, [*obstacles, "The book has no midpoint: a side holds less than the minimum size."])
    distance = abs(price - middle)
    if distance >= terms.max_spread:
        obstacles.append(f"It is {plain(distance)} from the midpoint, and must be under {plain(terms.max_spread)}.")
    if not ONE_SIDED_RANGE[0] <= middle <= ONE_SIDED_RANGE[1]:
        obstacles.append("With the midpoint under 0.10 or over 0.90, it scores only beside a quote on the other side.")
    score = size * ((terms.max_spread - distance) / terms.max_spread) ** 2 / ONE_SIDED_DIVISOR
    return Readiness(middle, obstacles, ZERO if obstacles else round_down(score))


def _price_at_depth(levels: Levels, size: Decimal) -> Decimal | None:
    """The price `size` shares deep. The venue leaves dust out of its midpoint, and does not say exactly how."""
    if not levels or total_size(levels) < size:
        return None
    return (walk(levels, size) or levels[:1])[-1].price
