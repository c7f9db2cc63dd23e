"""The exact cost and worst case of buying several contracts together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from core.amounts import ZERO, ratio, round_down, round_up
from markets.pricing.book import Level, Levels, Side, notional, size_for, total_size, walk
from markets.pricing.outcomes import Contract
from markets.pricing.terms import Terms

# Orders are off-chain on both venues, and Polymarket's relayer pays for redemption.
GAS_USD = ZERO

type WorstPayout = Callable[[Mapping[Contract, Decimal]], Decimal]


@dataclass(frozen=True)
class Offer:
    """A contract and the asks at which it can be bought."""

    contract: Contract
    asks: Levels
    terms: Terms

    @property
    def cheapest(self) -> Decimal:
        """What the first share costs, with its fee if that is known."""
        price = self.asks[0].price
        return price + (self.terms.fee.per_share(price) if self.terms.fee else ZERO)


@dataclass(frozen=True)
class Purchase:
    offer: Offer
    fills: Levels

    @property
    def size(self) -> Decimal:
        return total_size(self.fills)

    @property
    def notional(self) -> Decimal:
        return sum((cash_for(fill, Side.BUY) for fill in self.fills), ZERO)

    @property
    def fee(self) -> Decimal | None:
        fee = self.offer.terms.fee
        return None if fee is None else sum(fee.charge(self.fills, Side.BUY), ZERO)

    def part(self, size: Decimal) -> "Purchase":
        return Purchase(self.offer, walk(self.fills, size))


def cash_for(fill: Level, side: Side) -> Decimal:
    """Size times price, to the micro-dollar, rounded against the taker."""
    return (round_up if side == Side.BUY else round_down)(fill.price * fill.size)


@dataclass(frozen=True)
class Basket:
    purchases: tuple[Purchase, ...]
    worst_payout: Decimal

    @cached_property
    def notional(self) -> Decimal:
        return sum((purchase.notional for purchase in self.purchases), ZERO)

    @cached_property
    def fees(self) -> Decimal | None:
        fees = [purchase.fee for purchase in self.purchases]
        return None if None in fees else sum((fee for fee in fees if fee), ZERO)

    @cached_property
    def at_best_prices(self) -> Decimal:
        return sum((round_up(purchase.size * purchase.fills[0].price) for purchase in self.purchases), ZERO)

    @property
    def slippage(self) -> Decimal:
        return self.notional - self.at_best_prices

    @property
    def cost(self) -> Decimal | None:
        return None if self.fees is None else self.notional + self.fees + GAS_USD

    @property
    def gross_profit(self) -> Decimal | None:
        return self.worst_payout - self.at_best_prices if self.worst_payout else None

    @property
    def profit(self) -> Decimal | None:
        return self.worst_payout - self.cost if self.worst_payout and self.cost is not None else None

    @property
    def gross_edge(self) -> Decimal | None:
        return None if self.gross_profit is None else ratio(self.gross_profit, self.at_best_prices)

    @property
    def edge(self) -> Decimal | None:
        return None if self.profit is None or self.cost is None else ratio(self.profit, self.cost)


def buy(offers: Sequence[Offer], sizes: Sequence[Decimal], worst_payout: WorstPayout) -> Basket:
    fills = (walk(offer.asks, size) for offer, size in zip(offers, sizes, strict=True))
    purchases = tuple(Purchase(offer, taken) for offer, taken in zip(offers, fills, strict=True) if taken)
    holdings = {purchase.offer.contract: purchase.size for purchase in purchases}
    return Basket(purchases, worst_payout(holdings) if holdings else ZERO)


def equal_size(offers: Sequence[Offer], cash: Decimal) -> Decimal:
    """The most shares of every leg that this cash buys before fees."""
    if len(offers) == 1:
        return size_for(offers[0].asks, cash, offers[0].terms.lots.cash_buy_step)
    step = max(offer.terms.lots.size_step for offer in offers)
    low, high = 0, int(min(total_size(offer.asks) for offer in offers) / step)
    while low < high:
        middle = (low + high + 1) // 2
        if sum(notional(walk(offer.asks, middle * step)) for offer in offers) <= cash:
            low = middle
        else:
            high = middle - 1
    return low * step
