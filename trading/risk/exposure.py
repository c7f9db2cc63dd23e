"""What an account stands to lose, before and after a trade. Pure."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from core.amounts import ZERO, round_up
from markets.pricing.book import Side
from markets.pricing.outcomes import Contract, Relation
from markets.pricing.worlds import Interval, combine, ladder, worst_payout


@dataclass(frozen=True)
class Trade:
    event: int
    contract: Contract
    side: Side
    size: Decimal
    cash: Decimal
    fee: Decimal
    # What it moves the position's cost by, where it undoes an earlier trade.
    basis: Decimal | None = None

    @property
    def cost(self) -> Decimal:
        """The cash that it needs."""
        return self.cash + self.fee if self.side == Side.BUY else ZERO

    @property
    def regret(self) -> tuple[Contract, Decimal]:
        """The most that it can lose, and the contract that wins whenever it does not."""
        if self.side == Side.BUY:
            return self.contract, self.cost
        return Contract(self.contract.market, 1 - self.contract.outcome), self.size - self.cash + self.fee


@dataclass(frozen=True)
class Holding:
    event: int
    size: Decimal = ZERO
    cost: Decimal = ZERO
    realized: Decimal = ZERO

    def after(self, trade: Trade) -> "Holding":
        if trade.side == Side.BUY:
            added = trade.cost if trade.basis is None else trade.basis
            return Holding(self.event, self.size + trade.size, self.cost + added, self.realized + added - trade.cost)
        released = round_up(self.cost * trade.size / self.size) if trade.size else ZERO
        if trade.basis is not None and trade.size < self.size:
            released = min(trade.basis, self.cost)
        realized = self.realized + trade.cash - trade.fee - released
        return replace(self, size=self.size - trade.size, cost=self.cost - released, realized=realized)


@dataclass(frozen=True)
class Exposure:
    holdings: dict[Contract, Holding]
    relations: dict[int, Relation]
    # Working orders. In each outcome, just those that would lose by it are taken to fill.
    pending: tuple[Trade, ...] = ()
    rungs: Mapping[int, tuple[str, Interval]] = field(default_factory=dict)

    def holding(self, contract: Contract, event: int) -> Holding:
        return self.holdings.get(contract) or Holding(event)

    def after(self, trade: Trade) -> "Exposure":
        holding = self.holding(trade.contract, trade.event).after(trade)
        return replace(self, holdings=self.holdings | {trade.contract: holding})

    def awaiting(self, trade: Trade) -> "Exposure":
        return replace(self, pending=(*self.pending, trade)) if trade.size else self

    def sellable(self, contract: Contract) -> Decimal:
        offered = sum(trade.size for trade in self.pending if trade.contract == contract and trade.side == Side.SELL)
        return (self.holdings[contract].size if contract in self.holdings else ZERO) - offered

    @property
    def markets(self) -> Iterable[int]:
        return self._cost_by_market.keys()

    def in_market(self, market: int) -> Decimal:
        return self._cost_by_market.get(market, ZERO)

    def in_event(self, event: int) -> Decimal:
        """Realized losses use up the event's room. Realized gains add none."""
        return max(self._open_risks.get(event, ZERO) - min(self._realized.get(event, ZERO), ZERO), ZERO)

    def worst_result(self, event: int) -> Decimal:
        return self.worst_after(self._realized.get(event, ZERO), [event])

    def worst_after(self, realized: Decimal, events: Iterable[int]) -> Decimal:
        return realized - sum(self._open_risks.get(event, ZERO) for event in events)

    def at_risk(self) -> Decimal:
        return sum((max(risk, ZERO) for risk in self._open_risks.values()), ZERO)

    @cached_property
    def _cost_by_market(self) -> dict[int, Decimal]:
        costs: dict[int, Decimal] = defaultdict(Decimal)
        for contract, held in self.holdings.items():
            costs[contract.market] += held.cost
        for trade in self.pending:
            costs[trade.contract.market] += trade.cost
        return costs

    @cached_property
    def _realized(self) -> dict[int, Decimal]:
        results: dict[int, Decimal] = defaultdict(Decimal)
        for held in self.holdings.values():
            results[held.event] += held.realized
        return results

    @cached_property
    def _open_risks(self) -> dict[int, Decimal]:
        costs: dict[int, Decimal] = defaultdict(Decimal)
        sizes: dict[int, dict[Contract, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
        for contract, held in self.holdings.items():
            costs[held.event] += held.cost
            sizes[held.event][contract] += held.size
        # An order that fills only when it loses is like shares that at best win their cost back.
        for trade in self.pending:
            contract, loss = trade.regret
            costs[trade.event] += loss
            sizes[trade.event][contract] += loss
        return {event: cost - self._worst_payout(event, sizes[event]) for event, cost in costs.items()}

    def _worst_payout(self, event: int, sizes: Mapping[Contract, Decimal]) -> Decimal:
        markets = {contract.market for contract in sizes}
        ladders: dict[str, dict[int, Interval]] = defaultdict(dict)
        for market in markets & self.rungs.keys():
            variable, interval = self.rungs[market]
            ladders[variable][market] = interval
        if self.relations[event].exclusive or not ladders:
            return self.relations[event].worst_payout(sizes)
        return worst_payout(combine(markets, map(ladder, ladders.values())), sizes)
