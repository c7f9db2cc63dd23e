"""Polymarket's fee, with its rounding."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from core.amounts import ONE, ZERO, round_down
from markets.pricing.book import Level, Side

FEE_GRID = Decimal("0.00001")


@dataclass(frozen=True)
class PolymarketFee:
    rate: Decimal
    exponent: Decimal = ONE

    def per_share(self, price: Decimal) -> Decimal:
        return self.rate * (price * (ONE - price)) ** self.exponent

    def charge(self, fills: Sequence[Level], side: Side) -> list[Decimal]:
        """Each fill's share of a fee that is rounded down once for the whole trade."""
        fees, exact, charged = [], ZERO, ZERO
        for price, size in fills:
            exact += size * self.per_share(price)
            fees.append(round_down(exact, FEE_GRID) - charged)
            charged += fees[-1]
        return fees
