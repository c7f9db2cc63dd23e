"""What each venue charges. Both carry rounding from one fill to the next, so every order has a meter of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Self

from predmarket.sandbox.engine.listings import Event

ZERO = Decimal(0)
MICRO = Decimal("0.000001")
POLYMARKET_GRID = Decimal("0.00001")
UNPUBLISHED_RATE = Decimal("0.05")
KALSHI_GRID = Decimal("0.0001")
KALSHI_TAKER_RATE = Decimal("0.07")
KALSHI_MAKER_RATES = {
    "quadratic_with_maker_fees": Decimal("0.0175"),
    "quadratic_with_combo_maker_fees": Decimal("0.035"),
}

type Meter = PolymarketMeter | KalshiMeter


@dataclass
class PolymarketMeter:
    rate: Decimal
    # A builder's present rates in basis points, as maker and as taker.
    builder_bps: Callable[[], tuple[int, int]] = lambda: (0, 0)
    exact: Decimal = ZERO

    @classmethod
    def of(cls, event: Event, builder_bps: Callable[[], tuple[int, int]] = lambda: (0, 0)) -> Self:
        return cls(UNPUBLISHED_RATE if event.fee_rate is None else event.fee_rate, builder_bps)

    def charge(self, price: Decimal, size: Decimal, *, taker: bool) -> Decimal:
        """One fill's fee. Only takers pay the venue, and the levels of one trade are rounded down together."""
        charged = floor(self.exact, POLYMARKET_GRID)
        if taker:
            self.exact += size * self.rate * price * (1 - price)
        to_builder = floor(size * price * self.builder_bps()[taker] / 10_000, POLYMARKET_GRID)
        return floor(self.exact, POLYMARKET_GRID) - charged + to_builder


@dataclass
class KalshiMeter:
    taker_rate: Decimal
    maker_rate: Decimal
    overpaid: Decimal = ZERO

    @classmethod
    def of(cls, event: Event, first_of_series: Event) -> Self:
        fee_type = event.overrides.get("fee_type_override") or first_of_series.fee_type
        override = event.overrides.get("fee_multiplier_override")
        multiplier = first_of_series.fee_multiplier if override is None else Decimal(str(override))
        return cls(KALSHI_TAKER_RATE * multiplier, KALSHI_MAKER_RATES.get(fee_type, ZERO) * multiplier)

    def charge(self, price: Decimal, size: Decimal, *, taker: bool) -> Decimal:
        """One fill's fee, rounded up until the cash paid is on the grid. The excess comes back in whole steps."""
        rate, cost = self.taker_rate if taker else self.maker_rate, size * price
        trade_fee = (rate * cost * (1 - price)).quantize(MICRO, ROUND_CEILING)
        fee = (cost + trade_fee).quantize(KALSHI_GRID, ROUND_CEILING) - cost
        self.overpaid += fee - trade_fee
        rebate = floor(min(self.overpaid, fee), KALSHI_GRID)
        self.overpaid -= rebate
        return fee - rebate


def floor(amount: Decimal, step: Decimal) -> Decimal:
    return (amount / step).to_integral_value(ROUND_FLOOR) * step
