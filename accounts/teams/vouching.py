"""Vouching for a second factor: anyone with a person's password can add one, so a new one proves little."""

from datetime import datetime, timedelta

from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import AuditEntry, Membership

# For this long after a team's first venue key, its people add their second factors without being vouched for.
SETTING_UP = timedelta(days=1)
# A person who removes a factor, which takes its code, has this long to add the next.
REPLACING = timedelta(minutes=15)


def setting_up_until() -> datetime | None:
    """When new factors stop counting by themselves in the tenant in scope. None before its first venue key."""
    first_key = AuditEntry.objects.filter(action="credential.added").order_by("seq").first()
    return first_key.at + SETTING_UP if first_key else None


def needs_vouching(member: Membership, factor_added_at: datetime, open_until: datetime | None) -> bool:
    """Whether the factor, or the membership, is too new to count. `open_until` is from `setting_up_until`."""
    if open_until is None:
        return False
    return max(factor_added_at, member.created_at) > max(open_until, member.vouched_until or open_until)


def vouch(member: Membership, *, actor: Actor) -> None:
    """Let the second factor that a member has now count in this team."""
    with tenant_lock(member.tenant):
        Membership.objects.filter(pk=member.pk).update(vouched_until=timezone.now())
        trail.record(member.tenant, actor, "member.vouched_for", subject=member.user.email)


def allow_replacing(member: Membership) -> None:
    with tenant_lock(member.tenant):
        Membership.objects.filter(pk=member.pk).update(vouched_until=timezone.now() + REPLACING)
