"""Filters audit entries."""

from datetime import datetime

from django.db.models import Q, QuerySet

from accounts.models import Agent, AuditEntry


def matching_entries(
    *,
    agent_id: str = "",
    action: str = "",
    text: str = "",
    since: datetime | None = None,
    until: datetime | None = None,
) -> QuerySet[AuditEntry]:
    """`action` is a whole one, such as order.refused, or its first word."""
    entries = AuditEntry.objects.select_related("tenant")
    named = Agent.objects.filter(name__icontains=text).values("uid")
    for value, condition in (
        (agent_id, Q(agent_uid=agent_id)),
        (action, Q(action=action) | Q(action__startswith=f"{action}.")),
        (
            text,
            Q(actor__icontains=text) | Q(subject__icontains=text) | Q(reason__icontains=text) | Q(agent_uid__in=named),
        ),
        (since, Q(at__gte=since)),
        (until, Q(at__lt=until)),
    ):
        if value:
            entries = entries.filter(condition)
    return entries
