"""Dividing a paper record into the bets that the skill test scores. All but the first need the tenant's lock."""

from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from accounts.models import Mode
from core.amounts import plain
from core.db import rows
from core.db.prepared import prepared
from core.errors import Refusal
from markets.models import Market
from markets.relations.graph import linked_events
from markets.relations.pairing import pair_among
from trading.accounting.portfolio import Portfolio
from trading.models import Account, Basket, Cluster, Entered
from trading.risk.usage import Ceilings


@dataclass(frozen=True)
class Bet:
    """The cluster that an order belongs to, which may be yet to open, and its events with the order's own."""

    cluster: Cluster
    events: frozenset[int]


def relate_to_record(account: Account, markets: Collection[Market]) -> None:
    """Have dormant markets read, or one bet in two of them would be scored as two. Call it before taking the lock."""
    if new := _new_or_unread(account, [market.pk for market in markets]):
        pair_among(new, Entered.objects.filter(cluster__account=account).values_list("event", flat=True))


@prepared
def _new_or_unread(account: Account, market_pks: list[int]) -> QuerySet[Market]:
    in_play = Entered.objects.filter(cluster__account=account, cluster__ended_at=None, event=OuterRef("event"))
    return Market.objects.filter(~Exists(in_play) | Q(reading=None), pk__in=market_pks).only("event")


def bet_for(portfolio: Portfolio, event: int, declared: Decimal | None, ceilings: Ceilings) -> Bet | None:
    account = portfolio.account
    if account.mode != Mode.PAPER or account.agent.person_id:
        return None
    cluster = next((cluster for cluster, events in portfolio.clusters.items() if event in events), None)
    if not cluster and portfolio.clusters:
        linked = linked_events(event)
        cluster = next((cluster for cluster, events in portfolio.clusters.items() if events & linked), None)
    if cluster:
        if declared not in (None, cluster.budget_usd):
            raise _wrong_budget(
                f"this event's was fixed at ${plain(cluster.budget_usd)} by its first order", cluster.budget_usd
            )
        return Bet(cluster, portfolio.clusters[cluster] | {event})
    cap = ceilings.tightest("max_event_usd")
    if declared and cap is not None and declared > cap:
        raise _wrong_budget(f"it cannot be more than max_event_usd, which is ${plain(cap)}", cap)
    budget = (
        declared or cap or max(account.funded_usd, portfolio.equity_usd if not portfolio.delayed else account.cash_usd)
    )
    opening = Cluster(tenant_id=account.tenant_id, account=account, budget_usd=budget, opened_at=portfolio.now)
    return Bet(opening, frozenset([event]))


def _wrong_budget(problem: str, valid: Decimal) -> Refusal:
    return Refusal("invalid_argument", f"event_budget_usd: {problem}.", field="event_budget_usd", choices=[valid])


def enter(portfolio: Portfolio, bet: Bet, event: int) -> None:
    account, cluster = portfolio.account, bet.cluster
    if cluster.pk and event in portfolio.clusters[cluster]:
        return
    if account.record_number is None:
        account.record_number = (Account.objects.aggregate(last=Max("record_number"))["last"] or 0) + 1
        account.save(update_fields=["record_number"])
    earlier = Entered.objects.filter(event__in={event, *linked_events(event)}, cluster__account=account)
    cluster.repeat = cluster.repeat or earlier.filter(cluster__traded=True, cluster__ended_at__isnull=False).exists()
    cluster.save()
    Entered.objects.create(tenant_id=account.tenant_id, cluster=cluster, event_id=event)


def review(portfolio: Portfolio) -> None:
    """End the clusters in which the account is flat, and note how much the others have at stake."""
    for cluster, events in portfolio.clusters.items():
        if not events & portfolio.events_in_play:
            Cluster.objects.filter(pk=cluster.pk).update(ended_at=portfolio.now)
        elif (risk := -portfolio.exposure.worst_after(cluster.realized_usd, events)) > cluster.peak_risk_usd:
            cluster.peak_risk_usd = risk
            rows.save(cluster, "peak_risk_usd")


def note_overrun(portfolio: Portfolio, bet: Bet, basket: Basket) -> None:
    """After each leg, so that a basket that is cut off half way stays marked."""
    cluster = Cluster.objects.get(pk=bet.cluster.pk)
    if cluster.overrun_by_id in (None, basket.pk):
        over = portfolio.exposure.worst_after(cluster.realized_usd, bet.events) < -cluster.budget_usd
        Cluster.objects.filter(pk=cluster.pk).update(overrun_by=basket if over else None)
