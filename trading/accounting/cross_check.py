"""Checking the tables against the audit trail. They can be rewritten so that they balance; the trail cannot."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import batched, groupby
from typing import Any

from accounts.models import AuditEntry, Mode, Policy
from accounts.policies import limits_of
from core.encoding import jsonable
from trading.accounting.booking import describe_fills
from trading.accounting.history import accounts, all_orders
from trading.models import Netting, Order, Settlement

# A migration gave these to the agents that are older than the limits, and so have no entry for them.
SET_BY_UPGRADE = {"max_orders_per_day": 5000, "max_order_hours": "24"}


def departures_from_the_trail() -> Iterator[str]:
    yield from _funding()
    yield from _limits()
    yield from _fills()
    yield from _settlements()
    yield from _nettings()
    yield from _owed()


def _entries(*actions: str) -> Iterator[AuditEntry]:
    return AuditEntry.objects.filter(action__in=actions).order_by("seq").iterator()


def _funding() -> Iterator[str]:
    funded: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    for entry in _entries("account.funded"):
        funded[entry.agent_uid, entry.data["mode"]] += Decimal(entry.data["cash_usd"])
    for account in accounts():
        if account.funded_usd != funded.pop((account.agent.uid, account.mode), 0):
            yield f"{account}: its funding is not what the audit trail records"
    for agent_uid, mode in funded:
        yield f"the {mode} account of {agent_uid} is on the audit trail but not on file"


def _limits() -> Iterator[str]:
    recorded: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for entry in _entries("agent.created", "limits.changed"):
        changes = {name: change["to"] for name, change in entry.data.get("changes", {}).items()}
        recorded[entry.agent_uid, entry.data["mode"]] |= entry.data.get("limits", changes)
    for policy in Policy.objects.select_related("agent"):
        expected = (
            SET_BY_UPGRADE | recorded[policy.agent.uid, policy.mode] if policy.agent else recorded["", policy.mode]
        )
        for name, value in jsonable(limits_of(policy)).items():
            if value != expected.get(name):
                yield f"{policy}: {name} is not what the audit trail records"


def _fills() -> Iterator[str]:
    entries = AuditEntry.objects.filter(action__in=("order.filled", "order.reversed")).order_by("subject", "seq")
    by_order = (list(group) for _, group in groupby(entries.iterator(), lambda entry: entry.subject))
    audited = 0
    for batch in batched(by_order, 500, strict=False):
        orders = {order.uid: order for order in all_orders().filter(uid__in=[group[0].subject for group in batch])}
        audited += len(orders)
        for group in batch:
            if (uid := group[0].subject) not in orders or not _agrees(orders[uid], group):
                yield f"order {uid} is missing, or differs from audit entry {group[0].seq}"
    if all_orders().filter(fills__isnull=False).distinct().count() > audited:
        yield "there are filled orders that the audit trail does not record"


def _agrees(order: Order, entries: list[AuditEntry]) -> bool:
    fills, data = list(order.fills.all()), entries[0].data
    totals = [sum(getattr(fill, name) for fill in fills) for name in ("size", "cash_usd", "fee_usd")]
    return (
        (order.account.agent.uid, order.account.mode, order.market.market_id, order.outcome, order.side)
        == (entries[0].agent_uid, data["mode"], data["market_id"], data["outcome_index"], data["side"])
        and jsonable(describe_fills(fills)) == [fill for entry in entries for fill in entry.data["fills"]]
        and totals == [order.filled_size, order.filled_usd, order.fees_usd]
    )


def _settlements() -> Iterator[str]:
    recorded = Counter(
        (entry.agent_uid, entry.subject, entry.data["outcome_index"], Decimal(entry.data["cash_usd"]))
        for entry in _entries("position.settled")
    )
    rows = Settlement.objects.filter(account__in=accounts())
    stored = Counter(rows.values_list("account__agent__uid", "market__market_id", "outcome", "cash_usd"))
    for agent_uid, market_id in sorted({row[:2] for row in (recorded - stored) + (stored - recorded)}):
        yield f"the settlement of {agent_uid} in {market_id} is not what the audit trail records"


def _nettings() -> Iterator[str]:
    recorded = Counter((row.agent_uid, row.subject, Decimal(row.data["pairs"])) for row in _entries("position.netted"))
    rows = Netting.objects.filter(account__in=accounts())
    stored = Counter(rows.values_list("account__agent__uid", "market__market_id", "pairs"))
    for agent_uid, market_id in sorted({row[:2] for row in (recorded - stored) + (stored - recorded)}):
        yield f"the netting of {agent_uid} in {market_id} is not what the audit trail records"


def _owed() -> Iterator[str]:
    owed: dict[str, Decimal] = defaultdict(Decimal)
    for entry in _entries("winnings.owed", "winnings.arrived"):
        owed[entry.agent_uid] += Decimal(entry.data["cash_usd"]) * (1 if entry.action == "winnings.owed" else -1)
    for account in accounts().filter(mode=Mode.LIVE):
        if account.owed_usd != owed[account.agent.uid]:
            yield f"{account}: what it is owed is not what the audit trail records"
