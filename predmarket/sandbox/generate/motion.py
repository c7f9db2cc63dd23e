"""How prices move.

Related markets are all quoted around one set of probabilities. No basket of them can then be bought for less than
it pays, whichever venue its legs are on.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Protocol

from predmarket.sandbox.engine.book import Level, valid_prices
from predmarket.sandbox.engine.listings import Market

PERSISTENCE = 0.995  # under 1, so odds stay near where they began however long the sandbox runs
VOLATILITY = 0.012
PRECISION = Decimal("0.000001")
LEVELS = 6
RESIZE_CHANCE = 0.1


class Quoter(Protocol):
    def quote(self, random: Random) -> None: ...


class Odds:
    """The fair probabilities of a question's possible answers, exactly one of which comes true."""

    def __init__(self, weights: Iterable[float]) -> None:
        self._weights = list(weights)
        self._drifts = [0.0] * len(self._weights)
        self.probabilities = apportion(Decimal(1), self._weights, PRECISION)

    def step(self, random: Random) -> None:
        self._drifts = [drift * PERSISTENCE + random.gauss(0, VOLATILITY) for drift in self._drifts]
        weights = [weight * math.exp(drift) for weight, drift in zip(self._weights, self._drifts, strict=True)]
        self.probabilities = apportion(Decimal(1), weights, PRECISION)


@dataclass(frozen=True)
class FairQuoter:
    """Bids below and asks above the probability that one of `answers` comes true."""

    market: Market
    odds: Odds
    answers: Sequence[int]
    margin: Decimal

    def quote(self, random: Random) -> None:
        fair = sum(self.odds.probabilities[answer] for answer in self.answers)
        post_orders(self.market, random, bid_below=fair - self.margin, ask_above=fair + self.margin)


def apportion(total: Decimal, weights: Sequence[float | Decimal], unit: Decimal) -> list[Decimal]:
    """Multiples of `unit`, in proportion to `weights`, that add up to exactly `total`."""
    scale = total / sum(map(Decimal, weights)) / unit
    shares = [round(Decimal(weight) * scale) * unit for weight in weights]
    shares[shares.index(max(shares))] += total - sum(shares)
    return shares


def post_orders(market: Market, random: Random, *, bid_below: Decimal, ask_above: Decimal) -> None:
    """Fill the market's book outwards from two bounds. Most sizes stay as they were, as on a real book."""
    prices = valid_prices(market.price_ranges)
    typical_size = max(40, math.isqrt(int(market.volume)) // 2)

    def side(wanted: Sequence[Decimal], before: tuple[Level, ...]) -> list[Level]:
        sizes = {price: size for price, size in before if random.random() > RESIZE_CHANCE}
        return [Level(price, sizes.get(price) or fresh_size(rank)) for rank, price in enumerate(wanted)]

    def fresh_size(rank: int) -> Decimal:
        return Decimal(random.randint(50 * typical_size, (150 + 60 * rank) * typical_size)) / 100

    bids = prices[: bisect_left(prices, bid_below)][::-1][:LEVELS]
    asks = prices[bisect_right(prices, ask_above) :][:LEVELS]
    before = market.book
    market.set_book(side(bids, before.bids), side(asks, before.asks))
    # Whatever left the best level of a side was traded.
    for old, new, taker_buys in ((before.bids, market.book.bids, False), (before.asks, market.book.asks, True)):
        if old and (gone := old[0].size - dict(new).get(old[0].price, 0)) > 0:
            market.trade(old[0].price, gone, taker_buys=taker_buys)
