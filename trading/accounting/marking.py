"""Recording what accounts are worth as prices move, and acting on a day's loss."""

from datetime import timedelta
from decimal import Decimal

from django.db.models import Max, QuerySet
from django.db.models.functions import Trunc
from django_scopes import scopes_disabled

from accounts.actors import SYSTEM
from accounts.alerts import raise_alert
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Policy, Tenant
from core import clock
from core.amounts import plain
from core.db import rows
from core.db.prepared import first, prepared
from core.db.retention import forget
from core.isolation import isolated
from markets.access import CURRENT, View
from markets.books.store import watch
from markets.pricing.book import Side
from trading.accounting.portfolio import Portfolio, load_portfolio, load_portfolios
from trading.models import TWIN, Account, EquityPoint, Order, Position
from trading.orders import booking
from trading.risk.usage import Ceiling, agent_ceiling, ceilings_over, tenant_ceiling
from trading.scorecard import clusters

# From each age on, one point is kept an hour or a day.
THIN_FROM = {"hour": timedelta(hours=3), "day": timedelta(days=90)}
# Earlier passes have thinned what is older.
THIN_BACK = timedelta(days=2)


def watch_held_markets() -> None:
    with scopes_disabled():
        for held in (Position.objects.filter(size__gt=0), Order.objects.filter(closed_at=None)):
            watch(held.values_list("market", flat=True).distinct())


def mark_accounts() -> None:
    with scopes_disabled():
        tenants = list(Tenant.objects.filter(pk__in=Position.objects.filter(size__gt=0).values("tenant")))
    for tenant in tenants:
        with isolated(tenant.slug), tenant_lock(tenant):
            now, policies = clock.now(), {(row.agent_id, row.mode): row for row in Policy.objects.all()}
            portfolios = load_portfolios(Account.objects.all(), CURRENT, now)
            for portfolio in (row for row in portfolios if row.valued):
                _record_marks(portfolio)
                if policy := policies.get((portfolio.account.agent_id, portfolio.account.mode)):
                    record_loss(agent_ceiling(portfolio, policy))
            for shared in (
                row for row in policies.values() if row.scope == "tenant" and row.daily_loss_usd is not None
            ):
                record_loss(tenant_ceiling(shared, [row for row in portfolios if row.account.mode == shared.mode], now))


def mark(account: Account, view: View = CURRENT) -> Portfolio:
    """After anything has changed in it. Call under the tenant's lock."""
    portfolio = load_portfolio(account, view, clock.now())
    _record_marks(portfolio)
    clusters.review(portfolio)
    for ceiling in ceilings_over(portfolio, view) if account.mode != TWIN else ():
        record_loss(ceiling)
    return portfolio


def _record_marks(portfolio: Portfolio) -> None:
    moved = [row for row in portfolio.valued if row.value_usd != row.position.last_value_usd]
    for row in moved:
        row.position.last_value_usd, row.position.last_valued_at = row.value_usd, row.as_of
        rows.save(row.position, "last_value_usd", "last_valued_at")
    account, equity = portfolio.account, portfolio.equity_usd
    if first(_last_equity(account)) != equity:
        worth = {"equity_usd": equity, "profit_usd": portfolio.profit_usd}
        rows.insert(EquityPoint(tenant_id=account.tenant_id, account=account, at=portfolio.now, **worth))
        account.peak_equity_usd = max(account.peak_equity_usd, equity)
        account.max_drawdown_usd = max(account.max_drawdown_usd, account.peak_equity_usd - equity)
        rows.save(account, "peak_equity_usd", "max_drawdown_usd")


@prepared
def _last_equity(account: Account) -> QuerySet[EquityPoint, Decimal]:
    return EquityPoint.objects.filter(account=account).order_by("-at").values_list("equity_usd", flat=True)[:1]


def record_loss(ceiling: Ceiling) -> None:
    watermark, loss = ceiling.watermark, ceiling.loss_today_usd
    before = watermark.recorded_loss(ceiling.now)
    if loss > before:
        watermark.deepest_loss_usd, watermark.deepest_loss_on = loss, ceiling.now.date()
        rows.save(watermark, "deepest_loss_usd", "deepest_loss_on")
    if not ceiling.is_reached_by(loss):
        return
    if not ceiling.is_reached_by(before):
        _announce(ceiling.policy, plain(loss))
    # Each time, because a person may have lowered the limit to a loss that was already made.
    buys = [order.pk for row in ceiling.portfolios for order in row.working if order.side == Side.BUY]
    booking.request_cancel(Order.objects.filter(pk__in=buys), SYSTEM, "The daily loss limit was reached.")


def _announce(policy: Policy, loss: str) -> None:
    data = {"mode": policy.mode, "scope": policy.scope, "limit_name": "daily_loss_usd", "limit": policy.daily_loss_usd}
    reason = "Buys are cancelled, and only reducing orders pass until midnight UTC."
    tenant, agent = policy.tenant, policy.agent
    trail.record(tenant, SYSTEM, "limit.breached", agent=agent, reason=reason, data=data | {"loss_usd": loss})
    title = f"{agent or 'The team'} reached its {policy.mode} daily loss limit"
    raise_alert(tenant, "breach", title, f"Today's loss reached ${loss}. {reason}", agent=agent)


def thin_equity_history() -> None:
    """The day's last point survives, which the daily loss is measured from."""
    now = clock.now()
    with scopes_disabled():
        for account in list(Account.objects.values_list("pk", flat=True)):
            for period, age in THIN_FROM.items():
                old = EquityPoint.objects.filter(account=account, at__lt=now - age, at__gt=now - age - THIN_BACK)
                last_of_each = old.values(period=Trunc("at", period)).annotate(last=Max("pk")).values("last")
                forget(old.exclude(pk__in=last_of_each))
