"""The risk gate. Every order and dry run passes through it, paper or live, under the tenant's lock."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, reduce
from typing import Any

from core.amounts import ZERO, plain
from core.errors import Refusal, over_limit
from markets.models import Market
from markets.pricing.book import Side
from trading.accounting.portfolio import Portfolio
from trading.models import HaltKind
from trading.risk.exposure import Exposure, Trade
from trading.risk.halts import halts_over
from trading.risk.usage import Ceiling, Ceilings
from trading.scorecard.clusters import Bet


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """An order, and what it would do to its account."""

    market: Market
    # What fills at once, and what may fill later. Either can be of no size.
    trade: Trade
    pending: Trade
    rests: bool
    # Size times price of the whole order, whether or not the book can fill it.
    order_usd: Decimal
    past_best_quote: Decimal
    portfolio: Portfolio
    ceilings: Ceilings
    bet: Bet | None = None
    # A basket's legs that are still to be sent. Worst cases are judged as they will stand after them.
    later_legs: tuple[Trade, ...] = ()

    @property
    def before(self) -> Exposure:
        return self.portfolio.exposure

    @cached_property
    def after(self) -> Exposure:
        return reduce(Exposure.after, (self.trade, *self.later_legs), self.before.awaiting(self.pending))

    @property
    def reduces(self) -> bool:
        """Selling one leg of a hedge does not."""
        event = self.trade.event
        return self.trade.side == Side.SELL and self.after.worst_result(event) >= self.before.worst_result(event)

    def rise(self, measure: Callable[[Exposure], Decimal]) -> Decimal:
        return measure(self.after) - measure(self.before)


def check(proposal: Proposal) -> None:
    _halts(proposal)
    if proposal.reduces:
        return
    for rule in RULES:
        for ceiling in proposal.ceilings:
            rule(proposal, ceiling)
    _budget(proposal)
    _cash(proposal)
    # Last, so that nobody waits to retry an order that another rule would refuse.
    for ceiling in proposal.ceilings:
        _order_rate(ceiling)


def _halts(proposal: Proposal) -> None:
    for halt in halts_over(proposal.portfolio.account, proposal.market.venue):
        if halt.kind == HaltKind.FULL or not proposal.reduces:
            passes = "Only cancelling passes" if halt.kind == HaltKind.FULL else "Only cancelling and reducing pass"
            reason = f"{halt}. {passes} until a person lifts it." + (halt.reason and f" Their reason: {halt.reason}")
            raise Refusal("halted", reason, halt=halt.kind, scope=halt.scope)


def _cap(ceiling: Ceiling, name: str, attempted: Decimal | int, what: str, **more: Any) -> None:
    limit = getattr(ceiling.policy, name)
    if limit is not None and attempted > limit:
        what = what.format(plain(Decimal(attempted)))
        raise over_limit(name, limit, attempted, what, scope=ceiling.policy.scope, **more)


def _cap_rise(
    proposal: Proposal, ceiling: Ceiling, name: str, measure: Callable[[Exposure], Decimal], what: str
) -> None:
    # Completing a hedge lowers the worst case, and passes even where a lowered cap is already exceeded.
    if (rise := proposal.rise(measure)) > 0:
        _cap(ceiling, name, ceiling.total(measure) + rise, what)


def _allowed(proposal: Proposal, ceiling: Ceiling) -> None:
    for name, value in (("allowed_venues", proposal.market.venue), ("allowed_categories", proposal.market.category)):
        allowed, scope = getattr(ceiling.policy, name), ceiling.policy.scope
        if allowed is not None and value not in allowed:
            reason = f"This {scope}'s {name} are {', '.join(allowed)}, and this market's is {value}."
            raise Refusal("not_allowed", reason, limit_name=name, scope=scope, limit=allowed, attempted=value)


def _daily_loss(proposal: Proposal, ceiling: Ceiling) -> None:
    if ceiling.reduce_only:
        loss, limit = ceiling.loss_today_usd, ceiling.policy.daily_loss_usd or ZERO
        what = f"Only reducing orders pass until midnight UTC: today's loss reached ${plain(loss)}"
        raise over_limit("daily_loss_usd", limit, loss, what, scope=ceiling.policy.scope)


def _order_size(proposal: Proposal, ceiling: Ceiling) -> None:
    _cap(ceiling, "max_order_usd", proposal.order_usd, "This order is for ${}")


def _collar(proposal: Proposal, ceiling: Ceiling) -> None:
    _cap(ceiling, "price_collar", proposal.past_best_quote, "This order would trade {} past the best quote")


def _market(proposal: Proposal, ceiling: Ceiling) -> None:
    what, market = "This market would hold ${} with fees and working orders", proposal.market.pk
    _cap_rise(proposal, ceiling, "max_market_usd", lambda exposure: exposure.in_market(market), what)


def _event(proposal: Proposal, ceiling: Ceiling) -> None:
    what, event = "The worst case in this event would be ${}", proposal.trade.event
    _cap_rise(proposal, ceiling, "max_event_usd", lambda exposure: exposure.in_event(event), what)


def _bankroll(proposal: Proposal, ceiling: Ceiling) -> None:
    _cap_rise(proposal, ceiling, "bankroll_usd", Exposure.at_risk, "All money at risk would be ${}")


def _open_orders(proposal: Proposal, ceiling: Ceiling) -> None:
    if proposal.rests:
        _cap(ceiling, "max_open_orders", ceiling.working_orders() + 1, "This would make {} open orders")


def _order_rate(ceiling: Ceiling) -> None:
    if ceiling.policy.max_orders_per_minute is not None:
        count = ceiling.orders_in_last_minute() + 1
        _cap(ceiling, "max_orders_per_minute", count, "This would be order {} within a minute", retryable=True)


def _budget(proposal: Proposal) -> None:
    """The skill test holds only if no bet can lose more than the budget that was fixed before it began."""
    if bet := proposal.bet:
        budget, realized = bet.cluster.budget_usd, bet.cluster.realized_usd
        before = -proposal.before.worst_after(realized, bet.events)
        after = before - proposal.rise(lambda exposure: sum(map(exposure.worst_result, bet.events), ZERO))
        if after > max(before, budget):
            reason = (
                f"The worst case in this event and those linked to it would be ${plain(after)}; "
                f"its budget was fixed at ${plain(budget)} by its first order."
            )
            raise Refusal(
                "limit_exceeded", reason, limit_name="event_budget_usd", scope="agent", limit=budget, attempted=after
            )


def _cash(proposal: Proposal) -> None:
    cost, free = proposal.trade.cost + proposal.pending.cost, proposal.portfolio.free_usd
    if cost and cost > free:
        reserved = proposal.portfolio.reserved_usd
        besides = f", besides ${plain(reserved)} reserved for working orders" if reserved else ""
        reason = f"This order costs ${plain(cost)} with fees, and the account has ${plain(free)}{besides}."
        if owed := proposal.portfolio.account.owed_usd:
            reason += f" Its ${plain(owed)} of winnings cannot be spent until the venue pays them."
        raise Refusal("insufficient_cash", reason, limit_name="cash_usd", limit=free, attempted=cost)


RULES = (_allowed, _daily_loss, _order_size, _collar, _market, _event, _bankroll, _open_orders)
