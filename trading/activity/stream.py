"""Reading activity after a cursor.

A tenant's entries are numbered under its lock, so all before its newest have committed and a reader skips none.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from django.db.models import OuterRef, QuerySet, Subquery
from django_scopes import scope, scopes_disabled

from accounts.audit import trail
from accounts.models import AuditEntry, Tenant
from core.db.prepared import first, prepared
from trading.activity import cursors
from trading.activity.audience import Audience
from trading.activity.cursors import BEGINNING, Place
from trading.activity.entries import entries_of, rows_of
from trading.activity.rows import Activity, Type

START, NOW = "start", "now"
ENTRIES_PER_READ = 200


@dataclass(frozen=True)
class Batch:
    rows: list[Activity]
    cursor: str
    # Whether the limit cut it short.
    more: bool
    # The number of the audit entry that the cursor is at.
    seq: int


def read(
    audience: Audience,
    after: str,
    *,
    limit: int = 100,
    types: Collection[str] = tuple(Type),
    agent_id: str = "",
    until: Place | None = None,
) -> Batch:
    """The oldest rows after a cursor, `START` or `NOW`. Raises a `Refusal` for any other, or a stale cursor."""
    with scope(tenant=audience.tenant):
        end = until or newest_place()
        place = {START: BEGINNING, NOW: end}.get(after.lower()) or _checked(after, audience, end)
        own = audience.agent and partial(_agents_entries, [audience.agent.uid, ""])
        rows: list[Activity] = []
        for row, past_it in _between(audience, own or partial(_teams_entries, types, agent_id), place, end):
            if row.type in types and agent_id in ("", row.agent_id):
                if len(rows) == limit:
                    return Batch(rows, cursors.seal(place, audience), True, place.seq)
                rows.append(row)
            place = past_it
    return Batch(rows, cursors.seal(end, audience), False, end.seq)


def newest_place() -> Place:
    """The end of the stream of the tenant in scope."""
    return Place.after(*trail.newest())


def newest_entries(tenant_pks: Collection[int]) -> dict[int, int]:
    """The number of each tenant's newest audit entry, in one query. Past a batch's `seq`, there may be more to read."""
    with scopes_disabled():
        return {pk: seq or 0 for pk, seq in _newest_of_each(list(tenant_pks))}


def shown(audience: Audience, entries: Sequence[AuditEntry]) -> Iterator[tuple[Activity, Place]]:
    """The rows of these entries as the audience sees them, each with the place just after it."""
    for entry, rows in zip(entries, rows_of(entries), strict=True):
        for count, row in enumerate(rows, 1):
            if audience.is_told(row):
                yield audience.as_seen(row, entry), Place.after(entry.seq, entry.hash, count)


def _checked(cursor: str, audience: Audience, newest: Place) -> Place:
    place = cursors.unseal(cursor, audience)
    if place not in (BEGINNING, newest):
        found = first(_hash_of(place.seq))
        if not found or Place.after(place.seq, found, place.rows_read) != place:
            raise cursors.stale()
    return place


def _between(
    audience: Audience, load: Callable[[int, int], list[AuditEntry]], after: Place, until: Place
) -> Iterator[tuple[Activity, Place]]:
    seq = after.seq + 1 if after.rows_read == cursors.ALL_ROWS else after.seq
    while seq <= until.seq:
        entries = load(seq, until.seq)
        yield from ((row, place) for row, place in shown(audience, entries) if place > after)
        seq = (entries[-1].seq if len(entries) == ENTRIES_PER_READ else until.seq) + 1


def _teams_entries(types: Collection[str], agent_id: str, first_seq: int, last_seq: int) -> list[AuditEntry]:
    entries = entries_of(types, agent_id).filter(seq__gte=first_seq, seq__lte=last_seq)
    return list(entries.order_by("seq")[:ENTRIES_PER_READ])


@prepared
def _agents_entries(agent_uids: list[str], first_seq: int, last_seq: int) -> QuerySet[AuditEntry]:
    entries = entries_of(tuple(Type)).filter(agent_uid__in=agent_uids, seq__gte=first_seq, seq__lte=last_seq)
    return entries.order_by("seq")[:ENTRIES_PER_READ]


@prepared
def _hash_of(seq: int) -> QuerySet[AuditEntry, str]:
    return AuditEntry.objects.filter(seq=seq).values_list("hash", flat=True)


@prepared
def _newest_of_each(tenant_pks: list[int]) -> QuerySet[Tenant, tuple[int, int | None]]:
    newest = AuditEntry.objects.filter(tenant=OuterRef("pk")).order_by("-seq").values("seq")[:1]
    return Tenant.objects.filter(pk__in=tenant_pks).values_list("pk", Subquery(newest))
