from dataclasses import dataclass
from decimal import Decimal

from core.amounts import CENT, round_up
from markets.pricing.terms import Lots
from markets.venues.entry import Entry, References
from tests.markets.venues.fairground.adapter import Fairground


@dataclass(frozen=True)
class FairgroundFee:
    """Rounded up to a cent on each fill."""

    rate: Decimal
    exponent: Decimal

    def per_share(self, price):
        return self.rate * (price * (1 - price)) ** self.exponent

    def charge(self, fills, side):
        return [round_up(size * self.per_share(price), CENT) for price, size in fills]


ENTRY = Entry(
    adapter=Fairground,
    references=References(site="fairground.example", is_usual=lambda reference: reference.startswith("stall")),
    fee=FairgroundFee,
    lots=Lots(size_step=Decimal(5), cash_buy_step=Decimal(5), min_cash_buy=None, payout_step=CENT),
    resolution_risk="At the fairground a stall can close early and pay less.",
)
