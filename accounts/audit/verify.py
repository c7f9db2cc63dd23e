"""Checks that a tenant's audit chain is whole."""

from dataclasses import dataclass

from django_scopes import scope

from accounts.audit import heads
from accounts.audit.chain import sign, signed_content
from accounts.models import AuditEntry, Tenant


@dataclass(frozen=True)
class ChainReport:
    entries: int
    problem: str = ""


def verify_chain(tenant: Tenant) -> ChainReport:
    # The head is read first: entries only grow, so those written meanwhile cannot look like a fault.
    try:
        head = heads.read(tenant)
    except heads.ForgedHead:
        return ChainReport(0, "its signed head was altered, or AUDIT_KEY has changed")
    count, previous_hash = 0, ""
    with scope(tenant=tenant):
        for entry in AuditEntry.objects.order_by("seq").iterator():
            if entry.seq != count + 1:
                return ChainReport(count, f"entry {count + 1} is missing")
            if entry.previous_hash != previous_hash or entry.hash != sign(signed_content(tenant, entry)):
                return ChainReport(count, f"entry {entry.seq} was altered")
            if head and entry.seq == head.seq and entry.hash != head.hash:
                return ChainReport(count, f"entry {entry.seq} is not the one that was signed: the tail was replaced")
            count, previous_hash = entry.seq, entry.hash
    if head is None:
        return ChainReport(count, "its signed head is missing from the data folder, so a cut-off tail would not show")
    if head.seq > count:
        return ChainReport(count, f"it ends at entry {count}, but {head.seq} were written: the tail was cut off")
    return ChainReport(count)
