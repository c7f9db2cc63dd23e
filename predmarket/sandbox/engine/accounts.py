"""An account at either venue. Balances are replayed from its history, so a fill can be hidden or undone for a while."""

import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, ClassVar, NamedTuple

from predmarket.sandbox.engine.book import Number
from predmarket.sandbox.engine.fees import ZERO
from predmarket.sandbox.engine.listings import Market
from predmarket.sandbox.engine.matching import Matcher
from predmarket.sandbox.engine.orders import Fill, Order, Transfer
from predmarket.sandbox.engine.positions import Position

type Cash = Number | Mapping[int, Number]


class Balances(NamedTuple):
    by_shard: defaultdict[int, Decimal]
    positions: dict[Market, Position]

    @property
    def cash(self) -> Decimal:
        return sum(self.by_shard.values(), ZERO)

    def shares(self, market: Market, outcome: int) -> Decimal:
        return self.positions[market].held(outcome) if market in self.positions else ZERO


class Account:
    """An account, whose `cash`, `shares` and `orders` are true even while a fault hides them from reads."""

    venue: ClassVar[str]
    nets_outcomes: ClassVar[bool]
    identity: str  # what its requests name it by
    secrets: dict[str, str]
    subaccount: int | None = None

    def __init__(self, matcher: Matcher, cash: Cash, region_blocked: bool) -> None:
        self.region_blocked = region_blocked
        self.unreadable: set[str] = set()  # of "order", "fill", "position" and "balance"
        self.accepted: list[Order] = []
        # When its allowance of cancels was, or would have been, empty. By the monotonic clock.
        self.cancels_empty_at = float("-inf")
        self.entries: list[Fill | Transfer] = []
        self._matcher = matcher
        by_shard = cash if isinstance(cash, Mapping) else {0: cash}
        self._deposits = {shard: Decimal(amount) for shard, amount in by_shard.items()}

    def use_key(self, seed: str) -> None:
        """Derive the account's key from `seed`, and set `identity` and `secrets`."""
        raise NotImplementedError

    @property
    def cash(self) -> Decimal:
        """The cash on all shards, with nothing taken off for resting orders."""
        return self.balances().cash

    def shares(self, market: Market, outcome: int = 0) -> Decimal:
        return self.balances().shares(market, outcome)

    @property
    def orders(self) -> list[Order]:
        """Every order that was accepted, oldest first."""
        with self._matcher.current():
            return list(self.accepted)

    def was_funded_on(self, shard: int) -> bool:
        return shard in self._deposits

    def add_cash(self, amount: Number, shard: int = 0) -> None:
        """Deposit cash or, if the amount is negative, withdraw it."""
        with self._matcher.current():
            self._deposits[shard] = self._deposits.get(shard, ZERO) + Decimal(amount)

    def add_shares(self, market: Market, outcome: int, shares: Number) -> None:
        """Gives shares for nothing or, if negative, takes them away."""
        with self._matcher.current():
            self.entries.append(Transfer(market, outcome, Decimal(shares), time.time()))

    def redeems(self, market: Market) -> bool:
        """Whether its shares in the market turn into cash once there is a result."""
        return True

    def spoiled(self, kind: str, row: dict[str, Any], field: str) -> dict[str, Any]:
        """The record as it is served: with nonsense in one field, if that kind is `unreadable`."""
        return row | {field: "n/a"} if kind in self.unreadable else row

    def working_orders(self) -> list[Order]:
        return [order for order in self.accepted if order.working]

    def shown_orders(self) -> list[Order]:
        return [order for order in self.accepted if order.visible]

    def shown_fills(self) -> list[Fill]:
        return [entry for entry in self.entries if isinstance(entry, Fill) and entry.order.visible]

    def shown_balances(self) -> Balances:
        return self._replay(entry for entry in self.entries if isinstance(entry, Transfer) or entry.order.visible)

    def balances(self) -> Balances:
        with self._matcher.current():
            return self._replay(self.entries)

    def _replay(self, entries: Iterable[Fill | Transfer]) -> Balances:
        positions: dict[Market, Position] = {}
        for entry in entries:
            market = entry.market if isinstance(entry, Transfer) else entry.order.market
            position = positions.setdefault(market, Position(market, redeemed=self.redeems(market)))
            position.updated_at = entry.at
            if isinstance(entry, Transfer):
                (position.buy if entry.shares > 0 else position.sell)(entry.outcome, abs(entry.shares), ZERO)
            elif entry.status != "FAILED":
                (position.buy if entry.order.buys else position.sell)(entry.order.outcome, entry.size, entry.amount)
                position.fees += entry.fee
            if self.nets_outcomes:
                position.net()
        by_shard = defaultdict(Decimal, self._deposits)
        for market, position in positions.items():
            by_shard[market.shard] += position.cash_flow
        return Balances(by_shard, positions)
