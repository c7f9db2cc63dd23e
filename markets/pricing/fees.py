"""Fees, with each venue's own rounding."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from core.amounts import ONE, ZERO, round_down, round_up
from markets.pricing.book import Level, Side

POLYMARKET_GRID = Decimal("0.00001")
KALSHI_DIRECT_MEMBER_GRID = Decimal("0.0001")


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
            fees.append(round_down(exact, POLYMARKET_GRID) - charged)
            charged += fees[-1]
        return fees


@dataclass(frozen=True)
class KalshiFee:
    rate: Decimal
    grid: Decimal = KALSHI_DIRECT_MEMBER_GRID

    def per_share(self, price: Decimal) -> Decimal:
        return self.rate * price * (ONE - price)

    def charge(self, fills: Sequence[Level], side: Side) -> list[Decimal]:
        """Each fill's cash is rounded against the member; whole steps of that rounding come back on later fills."""
        fees, accumulated = [], ZERO
        for price, size in fills:
            trade_fee = round_up(size * self.per_share(price))
            cash = round_down(price * size * (-1 if side == Side.BUY else 1)) - trade_fee
            rounding = cash - round_down(cash, self.grid)
            accumulated += rounding
            rebate = round_down(min(accumulated, trade_fee + rounding), self.grid)
            accumulated -= rebate
            fees.append(trade_fee + rounding - rebate)
        return fees


type Fee = PolymarketFee | KalshiFee
