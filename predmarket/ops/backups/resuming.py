"""Making a restored database safe to serve: the venues, Stripe and the signed heads remember what it does not."""

from datetime import datetime
from pathlib import Path
from typing import Any

from django_scopes import scope, scopes_disabled

from accounts.actors import COMMAND_LINE
from accounts.alerts import raise_alert
from accounts.audit import heads, trail
from accounts.locks import tenant_lock
from accounts.models import AuditEntry, Mode, Tenant
from billing.outbox.delivery import waiting
from core.db.transactions import write_transaction
from trading import venue_cancels
from trading.custody.models import VenueAccount
from trading.models import HaltKind
from trading.risk.halts import halt_deployment


def resume(made_at: datetime, earlier_heads: Path | None) -> list[str]:
    """Record the restore in each tenant and make it safe to serve. Returns what the operator must know."""
    notes, moment = [], f"{made_at:%Y-%m-%d %H:%M} UTC"
    for tenant in Tenant.objects.order_by("slug"):
        lost = _lost_head(tenant, earlier_heads) if earlier_heads else None
        with tenant_lock(tenant):
            trail.record(tenant, COMMAND_LINE, "backup.restored", data={"made_at": made_at, "lost_head": lost})
            detail = "Whatever was done after that is undone. Check keys, members, limits, grants and halts."
            raise_alert(tenant, "restore", f"The server was restored to {moment}", detail)
        if lost:
            notes.append(f"{tenant.slug}: the audit trail had reached entry {lost['seq']}, which the backup lacks.")
    if earlier_heads:
        notes += [f"{path} is of a tenant that the backup lacks." for path in heads.orphans(earlier_heads)]
    # They may have been sent since. Stripe forgets an event after a day, so older ones then wait for the operator.
    with write_transaction():
        waiting().filter(unsure_since=None).update(unsure_since=made_at)
    with scopes_disabled():
        can_trade_live = VenueAccount.objects.exists()
    if can_trade_live:
        reason = f"The server was restored to {moment}, and knows of no order that was sent after that."
        # A rehearsal's copy has the real credentials, and must not cancel the real orders.
        with venue_cancels.withheld():
            halt_deployment(HaltKind.FULL, actor=COMMAND_LINE, mode=Mode.LIVE, reason=reason)
        notes.append("Live trading is halted. Compare each account with its venue, then: predmarket halt --lift")
    return notes


def _lost_head(tenant: Tenant, earlier_heads: Path) -> dict[str, Any] | None:
    """The signed head of the audit entries that the restore cuts off, if any, so that it cannot hide them."""
    try:
        head = heads.read(tenant, earlier_heads)
    except heads.ForgedHead:
        return None
    with scope(tenant=tenant):
        return head._asdict() if head and not AuditEntry.objects.filter(**head._asdict()).exists() else None
