"""The queries that tell how accounts stand. None goes by way of past rows, so a long record costs an order nothing."""

from datetime import datetime
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from core.db.prepared import prepared
from markets.models import Market
from markets.pricing.terms import Status
from trading.models import Account, Cluster, Entered, EquityPoint, Order, Position, Submission, Taken


@prepared
def accounts(pks: list[int], midnight: datetime) -> QuerySet[Any]:
    """Each with `opening`, its profit as the day began."""
    before_today = EquityPoint.objects.filter(account=OuterRef("pk"), at__lt=midnight).order_by("-at")
    chosen = Account.objects.filter(pk__in=pks).select_related("agent", "tenant")
    return chosen.annotate(opening=Subquery(before_today.values("profit_usd")[:1]))


@prepared
def working_orders(account_pks: list[int]) -> QuerySet[Order]:
    return _with_markets(Order.objects.filter(account__in=account_pks, closed_at=None))


@prepared
def unsure_sales(account_pks: list[int]) -> QuerySet[Submission]:
    sales = Submission.objects.filter(check_at__isnull=False, unconfirmed_basis_usd__gt=0)
    return sales.filter(order__account__in=account_pks).select_related("order__market")


@prepared
def held_events(account_pks: list[int]) -> QuerySet[Position, int]:
    return Position.objects.filter(account__in=account_pks, size__gt=0).values_list("market__event", flat=True)


@prepared
def positions_in(account_pks: list[int], event_pks: set[int]) -> QuerySet[Position]:
    members = Market.objects.filter(event__in=event_pks)
    return _with_markets(Position.objects.filter(account__in=account_pks, market__in=members))


@prepared
def taken(account_pks: list[int], market_pks: list[int]) -> QuerySet[Taken]:
    return Taken.objects.filter(account__in=account_pks, market__in=market_pks)


@prepared
def open_entries(account_pks: list[int]) -> QuerySet[Entered]:
    open_clusters = Cluster.objects.filter(account__in=account_pks, ended_at=None)
    return Entered.objects.filter(cluster__in=open_clusters).select_related("cluster").order_by("cluster")


@prepared
def unread_since(account: Account, not_before: datetime) -> QuerySet[Market]:
    held = Position.objects.filter(account=account, size__gt=0).values("market")
    return Market.objects.filter(pk__in=held, status=Status.OPEN).exclude(book__as_of__gte=not_before).order_by("pk")


def _with_markets[Row: (Order, Position)](rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.select_related("market__event").defer("market__rules", "market__search_text")
