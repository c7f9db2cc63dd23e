"""Adding usage up, for a team or for the operator. What is counted depends on the caller's scope."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Self

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, TruncDate
from pydantic import BaseModel

from accounts.audit.export import csv_line
from accounts.models import Tenant
from billing.models import CHARGING_RAILS, CreditEntry, Rail, Terms, UsageRecord
from core.amounts import ZERO
from core.config import X402_NETWORKS, X402_TEST_NETWORK
from core.schema import Amount
from core.text import spreadsheet_text

_SUMS = {
    "calls": Count("pk"),
    "list_usd": Sum("price_usd", default=ZERO),
    "charged_usd": Sum("price_usd", filter=Q(rail__in=CHARGING_RAILS), default=ZERO),
}
GROUPS = {
    "agent": F("agent__name"),
    "tool": F("tool"),
    "rail": F("rail"),
    "day": TruncDate("at"),
    "customer": Coalesce("tenant__slug", "payment__payer"),
}


class Total(BaseModel):
    calls: int
    list_usd: Amount
    charged_usd: Amount


class Subtotal(Total):
    name: str | date | None


class Receipt(BaseModel):
    id: str
    at: datetime
    tenant: str | None
    agent_id: str | None
    agent: str | None
    tool: str
    rail: Rail
    list_usd: Amount
    charged_usd: Amount
    balance_usd: Amount | None
    payer: str | None
    network: str | None
    transaction: str | None

    @classmethod
    def of(cls, usage: UsageRecord) -> Self:
        agent, payment, charge = usage.agent, usage.payment, getattr(usage, "charge", None)
        return cls(
            id=payment.uid if payment else str(usage.uid),
            at=usage.at,
            tenant=usage.tenant.slug if usage.tenant else None,
            agent_id=agent.uid if agent else None,
            agent=agent.name if agent else None,
            tool=usage.tool,
            rail=Rail(usage.rail),
            list_usd=usage.price_usd,
            charged_usd=usage.charged_usd,
            balance_usd=charge.balance_usd if charge else None,
            **{name: getattr(payment, name, None) or None for name in ("payer", "network", "transaction")},
        )


def matching_usage(
    *, agent_id: str = "", tool: str = "", since: datetime | None = None, until: datetime | None = None
) -> QuerySet[UsageRecord]:
    wanted = {"agent__uid": agent_id, "tool": tool, "at__gte": since, "at__lte": until}
    rows = UsageRecord.objects.filter(**{lookup: value for lookup, value in wanted.items() if value})
    rows = rows.select_related("tenant", "agent", "payment", "charge")
    return rows.defer("payment__result", "payment__payload", "payment__requirements")


def total(rows: QuerySet[UsageRecord]) -> Total:
    return Total(**rows.aggregate(**_SUMS))


def subtotals(rows: QuerySet[UsageRecord], group: str, most: int | None = None) -> list[Subtotal]:
    """Days in order; anything else by what it was charged."""
    order = ("name",) if group == "day" else ("-charged_usd", "-calls", "name")
    grouped = rows.values(name=GROUPS[group]).annotate(**_SUMS).order_by(*order)
    return [Subtotal.model_validate(row) for row in grouped[:most]]


def credit_added() -> QuerySet[CreditEntry]:
    return CreditEntry.objects.filter(kind__in=(CreditEntry.Kind.TOP_UP, CreditEntry.Kind.ADJUSTMENT))


@dataclass(frozen=True)
class Takings:
    paid_by_card_usd: Decimal
    unspent_credit_usd: Decimal
    play_money_usd: Decimal


def takings(rows: QuerySet[UsageRecord], since: datetime, until: datetime) -> Takings:
    cards = CreditEntry.objects.filter(kind=CreditEntry.Kind.TOP_UP, at__range=(since, until))
    unspent = sum((balance or ZERO for balance in teams().values_list("balance_usd", flat=True)), ZERO)
    play_money = total(rows.filter(payment__network=X402_NETWORKS[X402_TEST_NETWORK])).charged_usd
    return Takings(cards.aggregate(paid=Sum("amount_usd", default=ZERO))["paid"], unspent, play_money)


def teams() -> QuerySet[Any]:
    """With each one's `balance_usd`, and whether it is `postpaid`."""
    entries = CreditEntry.objects.filter(tenant=OuterRef("pk")).order_by("-seq")
    return Tenant.objects.annotate(
        balance_usd=Subquery(entries.values("balance_usd")[:1]),
        postpaid=Subquery(Terms.objects.filter(tenant=OuterRef("pk")).values("postpaid")),
    ).order_by("-pk")


def csv_lines(rows: Iterable[UsageRecord], columns: list[str]) -> Iterator[str]:
    yield csv_line(columns)
    for usage in rows:
        cells = Receipt.of(usage).model_dump(mode="json")
        yield csv_line(spreadsheet_text(cells[column] or "") for column in columns)
