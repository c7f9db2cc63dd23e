"""Agents' keys: shown once, stored as a digest, expirable and revocable."""

import hashlib
from datetime import datetime

from django.utils import timezone
from django.utils.crypto import get_random_string

from accounts.actors import Actor
from accounts.alerts import raise_alert
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Agent, ApiKey
from core.errors import Refusal, invalid

AGENT_PREFIX = "pm_agent_"


def digest(secret: str) -> str:
    """Unkeyed, so that rotating SECRET_KEY revokes nothing. The secrets are too long to guess."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def new_secret(prefix: str) -> tuple[str, dict[str, str]]:
    """A secret, and the `Credential` fields that recognise it."""
    secret = prefix + get_random_string(40)
    return secret, {"hint": secret[: len(prefix) + 4], "digest": digest(secret)}


def issue_key(agent: Agent, *, actor: Actor, expires_at: datetime | None = None) -> tuple[ApiKey, str]:
    if expires_at and expires_at <= timezone.now():
        raise invalid("expires_at", "must be in the future")
    secret, fields = new_secret(AGENT_PREFIX)
    with tenant_lock(agent.tenant):
        if Agent.objects.filter(pk=agent.pk, retired_at__isnull=False).exists():
            raise Refusal("agent_retired", f"{agent} is retired and cannot be given a key.")
        if agent.person_id:
            raise Refusal("not_an_agent", "This account is for trading by hand and cannot be given a key.")
        key = ApiKey.objects.create(tenant=agent.tenant, agent=agent, expires_at=expires_at, **fields)
        data = {"hint": key.hint, "expires_at": expires_at}
        trail.record(agent.tenant, actor, "key.issued", agent=agent, subject=key.uid, data=data)
        if agent.graduated_at:
            detail = f"By {actor.name}. It can trade live as this agent does. If nobody meant it, revoke it."
            raise_alert(agent.tenant, "key", f"{agent} has a new key, {key}", detail, agent=agent)
    return key, secret


def revoke_key(key: ApiKey, *, actor: Actor, reason: str = "") -> None:
    with tenant_lock(key.tenant):
        if ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now()):
            data = {"hint": key.hint}
            trail.record(key.tenant, actor, "key.revoked", agent=key.agent, subject=key.uid, reason=reason, data=data)
        key.refresh_from_db(fields=["revoked_at"])


def revoke_keys(agent: Agent, *, actor: Actor, reason: str = "") -> None:
    with tenant_lock(agent.tenant):
        for key in ApiKey.objects.filter(agent=agent, revoked_at=None):
            revoke_key(key, actor=actor, reason=reason)


def rotate_keys(agent: Agent, *, actor: Actor, expires_at: datetime | None = None) -> tuple[ApiKey, str]:
    """Replace all of an agent's keys with one new one."""
    with tenant_lock(agent.tenant):
        revoke_keys(agent, actor=actor, reason="Rotated.")
        return issue_key(agent, actor=actor, expires_at=expires_at)
