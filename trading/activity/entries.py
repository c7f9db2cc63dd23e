"""Turning audit entries, those of earlier releases too, into rows of activity."""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

from django.db.models import Q, QuerySet
from pydantic import TypeAdapter

from accounts.models import Agent, AuditEntry, Mode
from core.db.prepared import prepared
from markets.models import Market
from markets.pricing.time_in_force import RESTING
from trading.activity.rows import Activity, InMarket, Type
from trading.models.states import OrderStatus

_FILLS = ("order.filled", "order.reversed")
_ENDINGS = ("order.ended", "order.cancelled", "order.expired", "order.refused")

# The entries that can give a row of each type.
SOURCES = {
    Type.FILL: Q(action__in=_FILLS),
    # A refusal with an error code was never accepted, and its sender has had that answer.
    Type.ORDER_ENDED: Q(action__in=("order.filled", *_ENDINGS)) & ~Q(data__has_key="error"),
    Type.SETTLEMENT: Q(action__in=("position.settled", "position.netted")),
    Type.BASKET: Q(action__startswith="basket."),
    Type.HALT: Q(action__in=("halt.made", "halt.lifted")),
    Type.BREACH: Q(action="limit.breached"),
    Type.GRANT: Q(action__startswith="grant."),
    Type.ALERT: Q(action="alert.raised"),
}

_row = TypeAdapter[Activity](Activity)


def entries_of(types: Collection[str], agent_id: str = "") -> QuerySet[AuditEntry]:
    """The entries that can give a row of one of these types. With an `agent_id`, only that agent's."""
    sources = Q(Q(pk__in=[]), *(source for name, source in SOURCES.items() if name in types), _connector=Q.OR)
    return AuditEntry.objects.filter(sources, Q(agent_uid=agent_id) if agent_id else Q())


def rows_of(entries: Sequence[AuditEntry]) -> list[list[Activity]]:
    """The rows of each entry, with nothing withheld."""
    names = dict(_agent_names({entry.agent_uid for entry in entries} - {""}))
    rows = [list(_rows(entry, names.get(entry.agent_uid))) for entry in entries]
    in_markets = [row for group in rows for row in group if isinstance(row, InMarket)]
    found = _titles({row.venue for row in in_markets}, {row.market_id or "" for row in in_markets})
    titles = {(venue, market_id): title for venue, market_id, title in found}
    for row in in_markets:
        row.title = titles.get((row.venue, row.market_id or ""))
    return rows


def _rows(entry: AuditEntry, agent: str | None) -> Iterator[Activity]:
    common = {"at": entry.at, "agent_id": entry.agent_uid or None, "agent": agent, "reason": entry.reason or None}
    for number, fields in enumerate(_fields(entry)):
        # From the hash, because a restored trail uses its numbers again.
        yield _row.validate_python(entry.data | common | fields | {"id": f"act_{entry.hash[:20]}{number:x}"})


def _fields(entry: AuditEntry) -> Iterator[dict[str, Any]]:
    """For each of the entry's rows, the fields that its data lacks or names otherwise."""
    data, subject = entry.data, entry.subject
    match entry.action.split("."):
        case ["order", _]:
            for fill in data["fills"] if entry.action in _FILLS else ():
                yield {"type": Type.FILL, "order_id": subject, "reversal": Decimal(fill["size"]) < 0, **fill}
            if entry.action in _ENDINGS or _ends_with_its_fill(data):
                yield {"type": Type.ORDER_ENDED, "order_id": subject}
        case ["position", "settled"]:
            yield {"type": Type.SETTLEMENT, "market_id": subject, "cause": "resolved"}
        case ["position", "netted"]:
            yield {"type": Type.SETTLEMENT, "market_id": subject, "cause": "netted", "size": data["pairs"], "payout": 1}
        case ["basket", state]:
            yield {"type": Type.BASKET, "basket_id": subject, "state": state}
        case ["halt", state]:
            yield {"type": Type.HALT, "halt_id": subject, "state": state}
        case ["limit", "breached"]:
            yield {"type": Type.BREACH, "scope": "agent" if entry.agent_uid else "tenant"}
        case ["grant", state]:
            yield {"type": Type.GRANT, "grant_id": subject, "state": state, "mode": Mode.LIVE}
        case ["alert", "raised"]:
            yield {"type": Type.ALERT, "detail": entry.reason or None}


def _ends_with_its_fill(data: dict[str, Any]) -> bool:
    """True for the last fill of a paper order. Only a live order's ending has an entry of its own."""
    can_rest = data["status"] != OrderStatus.FILLED and data["time_in_force"] in RESTING
    return data["mode"] == Mode.PAPER and not data.get("working", can_rest)


@prepared
def _agent_names(uids: set[str]) -> QuerySet[Agent, tuple[str, str]]:
    return Agent.objects.filter(uid__in=uids).values_list("uid", "name")


@prepared
def _titles(venues: set[str], market_ids: set[str]) -> QuerySet[Market, tuple[str, str, str]]:
    return Market.objects.filter(venue__in=venues, market_id__in=market_ids).values_list("venue", "market_id", "title")
