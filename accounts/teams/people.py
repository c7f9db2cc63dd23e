"""Audits changes to a person's own account."""

from typing import Any

from accounts.actors import Actor
from accounts.audit import trail
from accounts.models import User
from accounts.teams.roles import memberships_of


def record_for_person(user: User, actor: Actor, action: str, data: dict[str, Any] | None = None) -> None:
    """Record a change to someone's account in the trail of each of their tenants."""
    for member in memberships_of(user).order_by("tenant"):
        trail.record(member.tenant, actor, action, subject=user.email, data=data)
