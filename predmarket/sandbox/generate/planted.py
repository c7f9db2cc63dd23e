"""Mispricings that last while prices move."""

from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Literal

from predmarket.sandbox.engine.listings import Event
from predmarket.sandbox.generate.motion import Odds, apportion, post_orders

type BasketKind = Literal["no_basket", "yes_basket"]

CENT = Decimal("0.01")


@dataclass(frozen=True)
class Planted:
    venue: str
    event_id: str
    kind: BasketKind
    survives_fees: bool
    gap: Decimal  # before fees, on one share of each leg at the best prices


@dataclass(frozen=True)
class GapQuoter:
    """Holds an exclusive event's best YES bids at a sum of 1 + gap, or its best YES asks at 1 - gap."""

    event: Event
    odds: Odds
    planted: Planted

    def quote(self, random: Random) -> None:
        overpriced = self.planted.kind == "no_basket"
        total = 1 + self.planted.gap if overpriced else 1 - self.planted.gap
        prices = apportion(total, self.odds.probabilities, CENT)
        for market, price in zip(self.event.markets, prices, strict=False):  # markets added later stay as set
            middle = price + CENT if overpriced else price - CENT
            post_orders(market, random, bid_below=middle, ask_above=middle)
