"""The agents' keys that a person has been shown."""

from django.db.models import QuerySet

from accounts.models import ApiKey, AuditEntry, Membership


def keys_shown_to(member: Membership) -> list[ApiKey]:
    """The working keys that a member issued, under any address. The operator also saw those that a command printed.

    A key is shown once, to whoever issues it, and the audit trail has always said who that was.
    """
    # Nobody is shown the key behind an OAuth connection or an outside issuer's subject.
    keys = ApiKey.objects.filter(revoked_at=None, connection=None, identity=None).select_related("agent", "tenant")
    working = {key.uid: key for key in keys if key.status == "active"}
    address, shown = member.user.email, []
    for entry in _newest_first("key.issued", "member.email_changed"):
        if entry.action == "member.email_changed":
            address = entry.data["from"] if entry.data["to"] == address else address
        elif entry.subject in working:
            by_command = entry.actor_kind == "operator" and member.user.is_superuser
            if by_command or (entry.actor_kind, entry.actor) == ("person", address):
                shown.append(working[entry.subject])
    return shown


def _newest_first(*actions: str) -> QuerySet[AuditEntry]:
    return AuditEntry.objects.filter(action__in=actions).order_by("-seq")
