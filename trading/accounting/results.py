"""What an account made or lost in each market, with totals that add up to the account's."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import StrEnum
from operator import attrgetter
from typing import Self

from django.db.models import Max, Q, Sum
from pydantic import BaseModel, Field

from core.amounts import ZERO
from core.db.snapshot import snapshot
from core.schema import Amount
from markets.access import View
from markets.pricing.book import NO, YES, Side
from markets.pricing.outcomes import Contract
from trading.models import Account, Fill, Netting, Position, Settlement


class Ending(StrEnum):
    SOLD = "sold"
    NETTED = "netted"
    SETTLED = "settled"


class Sort(StrEnum):
    LOSS = "loss"
    PROFIT = "profit"
    RECENT = "recent"


class MarketResult(BaseModel):
    """All of an account's trading in one outcome. Realized profit is proceeds - cost - fees + held cost."""

    venue: str
    market_id: str
    title: str
    category: str
    outcome: str
    bought_size: Amount
    cost_usd: Amount = Field(description="Paid for every share bought, before fees")
    proceeds_usd: Amount = Field(description="From sales, netted pairs and the settlement, before fees")
    fees_usd: Amount
    realized_usd: Amount
    held_size: Amount
    held_cost_usd: Amount = Field(description="What the shares still held cost, with fees")
    ended: Ending | None = Field(description="How its last shares went. Null while some are held")
    last_at: datetime = Field(description="Its last fill, netting or settlement")


class ResultSubtotal(BaseModel):
    closed_count: int
    cost_usd: Amount
    proceeds_usd: Amount
    fees_usd: Amount
    held_cost_usd: Amount
    realized_usd: Amount
    closed_realized_usd: Amount
    open_realized_usd: Amount = Field(description="The part realized in positions that are still open")

    @classmethod
    def of(cls, results: Sequence[MarketResult], **more: object) -> Self:
        names = ("cost_usd", "proceeds_usd", "fees_usd", "held_cost_usd", "realized_usd")
        sums = {name: sum(map(attrgetter(name), results), ZERO) for name in names}
        closed = [row.realized_usd for row in results if row.ended]
        split = {"closed_realized_usd": sum(closed), "open_realized_usd": sums["realized_usd"] - sum(closed)}
        return cls.model_validate({"closed_count": len(closed), **sums, **split, **more})


class ResultTotals(ResultSubtotal):
    """Over closed and open positions, so `realized_usd` and `fees_usd` are the account's. Groups go worst first."""

    by_category: dict[str, ResultSubtotal]
    by_venue: dict[str, ResultSubtotal]


def totals_of(results: Sequence[MarketResult]) -> ResultTotals:
    return ResultTotals.of(results, by_category=_grouped(results, "category"), by_venue=_grouped(results, "venue"))


def _grouped(results: Iterable[MarketResult], field: str) -> dict[str, ResultSubtotal]:
    groups = defaultdict(list)
    for row in results:
        groups[getattr(row, field)].append(row)
    subtotals = ((name, ResultSubtotal.of(rows)) for name, rows in groups.items())
    return dict(sorted(subtotals, key=lambda group: (group[1].realized_usd, group[0])))


def results_of(account: Account, view: View, sort: Sort = Sort.LOSS) -> list[MarketResult]:
    """One for each outcome that it has bought. No quote goes into them, so they are never delayed."""
    about = ("venue", "market_id", "title", "category", "outcomes")
    held = Position.objects.filter(account=account).order_by("pk")
    with snapshot():
        positions = list(
            held.values_list("market", "outcome", "size", "cost_usd", "realized_usd", *(f"market__{n}" for n in about))
        )
        histories = _histories(account)
    results = []
    for market, outcome, size, held_cost, realized, venue, market_id, title, category, outcomes in positions:
        # An order that never filled, or whose trade failed, leaves an empty position.
        if not (history := histories[Contract(market, outcome)]).bought:
            continue
        results.append(
            MarketResult(
                venue=venue,
                market_id=market_id,
                title=view.title(venue, title),
                category=category,
                outcome=outcomes[outcome],
                bought_size=history.bought,
                cost_usd=history.cost,
                # Only the position's profit records its share of a netted pair's dollar.
                proceeds_usd=realized + history.cost + history.fees - held_cost,
                fees_usd=history.fees,
                realized_usd=realized,
                held_size=size,
                held_cost_usd=held_cost,
                ended=None if size else history.ending,
                last_at=max([*history.exits.values(), *history.bought_at]),
            )
        )
    key = attrgetter("last_at" if sort == Sort.RECENT else "realized_usd")
    return sorted(results, key=key, reverse=sort != Sort.LOSS)


class _History:
    """One position's fills, nettings and settlement, added up."""

    def __init__(self) -> None:
        self.bought = self.cost = self.fees = ZERO
        self.bought_at: list[datetime] = []
        self.exits: dict[Ending, datetime] = {}

    @property
    def ending(self) -> Ending:
        return max(reversed(self.exits), key=self.exits.__getitem__, default=Ending.SOLD)


def _histories(account: Account) -> dict[Contract, _History]:
    histories = defaultdict[Contract, _History](_History)
    fills = Fill.objects.filter(order__account=account).order_by()
    sides = fills.values_list("order__market", "order__outcome", "order__side").annotate(
        Sum("size"), Sum("cash_usd"), Sum("fee_usd"), last=Max("at", filter=Q(order__filled_size__gt=0))
    )
    for market, outcome, side, size, cash, fee, at in (row for row in sides if row[-1]):
        history = histories[Contract(market, outcome)]
        history.fees += fee
        if side == Side.BUY:
            history.bought, history.cost, history.bought_at = size, cash, [at]
        else:
            history.exits[Ending.SOLD] = at
    for market, at in Netting.objects.filter(account=account).values_list("market").annotate(Max("at")):
        for outcome in (YES, NO):
            histories[Contract(market, outcome)].exits[Ending.NETTED] = at
    for market, outcome, at in Settlement.objects.filter(account=account).values_list("market", "outcome", "at"):
        histories[Contract(market, outcome)].exits[Ending.SETTLED] = at
    return histories
