"""The limits over an account, its agent's and its tenant's, and how much of each is used."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal

from django.db.models import Count, QuerySet

from accounts.models import Policy
from accounts.policies import limits_of, policies_over
from core.amounts import ZERO
from core.db.prepared import prepared
from markets.access import View
from markets.models import Market
from trading.accounting.portfolio import Portfolio, load_portfolios
from trading.models import Account, Order, SharedLoss
from trading.models.money import DailyLoss
from trading.orders.states import OrderStatus
from trading.risk.exposure import Exposure


@dataclass(frozen=True)
class Ceiling:
    """A policy and the accounts that it covers. Their risks are added: one agent's bet never hedges another's."""

    policy: Policy
    portfolios: Sequence[Portfolio]
    watermark: DailyLoss
    now: datetime

    def total(self, measure: Callable[[Exposure], Decimal]) -> Decimal:
        return sum((measure(portfolio.exposure) for portfolio in self.portfolios), ZERO)

    def in_market(self, market: int) -> Decimal:
        return self.total(lambda exposure: exposure.in_market(market))

    def in_event(self, event: int) -> Decimal:
        return self.total(lambda exposure: exposure.in_event(event))

    def largest_market(self) -> Decimal:
        return max(map(self.in_market, {pk for row in self.portfolios for pk in row.exposure.markets}), default=ZERO)

    def largest_event(self) -> Decimal:
        return max(map(self.in_event, {pk for row in self.portfolios for pk in row.events_in_play}), default=ZERO)

    @property
    def loss_today_usd(self) -> Decimal:
        """The deepest so far. That was marked at current prices, so the delayed view does without it."""
        recorded = ZERO if any(row.delayed for row in self.portfolios) else self.watermark.recorded_loss(self.now)
        return max(sum((row.opening_profit_usd - row.profit_usd for row in self.portfolios), ZERO), recorded)

    def is_reached_by(self, loss: Decimal) -> bool:
        return self.policy.daily_loss_usd is not None and loss > 0 and loss >= self.policy.daily_loss_usd

    @property
    def reduce_only(self) -> bool:
        return self.is_reached_by(self.loss_today_usd)

    def working_orders(self) -> int:
        return sum(len(portfolio.working) for portfolio in self.portfolios)

    def orders_in_last_minute(self) -> int:
        accounts = [portfolio.account for portfolio in self.portfolios]
        return sum(_accepted_since(accounts, self.now - timedelta(minutes=1)))


@prepared
def _accepted_since(accounts: list[Account], since: datetime) -> QuerySet[Order, int]:
    recent = Order.objects.filter(account__in=accounts, created_at__gt=since).exclude(status=OrderStatus.REJECTED)
    return recent.values("account").annotate(orders=Count("pk")).values_list("orders", flat=True)


@dataclass(frozen=True)
class Ceilings:
    agent: Ceiling
    # None while the tenant has set no limit.
    tenant: Ceiling | None

    def __iter__(self) -> Iterator[Ceiling]:
        return filter(None, (self.agent, self.tenant))

    def tightest(self, name: str) -> Decimal | None:
        return min((limit for ceiling in self if (limit := getattr(ceiling.policy, name)) is not None), default=None)


def agent_ceiling(portfolio: Portfolio, policy: Policy) -> Ceiling:
    return Ceiling(policy, [portfolio], portfolio.account, portfolio.now)


def tenant_ceiling(policy: Policy, portfolios: Sequence[Portfolio], now: datetime) -> Ceiling:
    which = {"tenant_id": policy.tenant_id, "mode": policy.mode}
    return Ceiling(policy, portfolios, SharedLoss.objects.filter(**which).first() or SharedLoss(**which), now)


def ceilings_over(portfolio: Portfolio, view: View, *, also: Sequence[Market] = ()) -> Ceilings:
    account, now = portfolio.account, portfolio.now
    by_scope = policies_over(account.agent_id, account.mode)
    own, shared = agent_ceiling(portfolio, by_scope["agent"]), by_scope["tenant"]
    if all(limit is None for limit in limits_of(shared).values()):
        return Ceilings(own, None)
    others = load_portfolios(Account.objects.filter(mode=account.mode).exclude(pk=account.pk), view, now, also=also)
    return Ceilings(own, tenant_ceiling(shared, [portfolio, *others], now))
