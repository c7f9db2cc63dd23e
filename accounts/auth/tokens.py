"""People's tokens for the REST API."""

from datetime import datetime

from django.utils import timezone

from accounts.actors import Actor
from accounts.audit import trail
from accounts.auth.keys import new_secret
from accounts.locks import tenant_lock
from accounts.models import Membership, PersonalToken
from accounts.teams.tenants import clean_name

PERSON_PREFIX = "pm_user_"


def issue_token(member: Membership, name: str, expires_at: datetime | None = None) -> tuple[PersonalToken, str]:
    secret, fields = new_secret(PERSON_PREFIX)
    with tenant_lock(member.tenant):
        token = PersonalToken.objects.create(
            tenant=member.tenant,
            membership=member,
            name=clean_name(name),
            password_digest=member.user.password_digest,
            expires_at=expires_at,
            **fields,
        )
        data = {"name": token.name, "hint": token.hint, "expires_at": expires_at}
        trail.record(member.tenant, Actor.of(member.user), "token.issued", subject=token.uid, data=data)
    return token, secret


def revoke_token(token: PersonalToken, *, actor: Actor) -> None:
    with tenant_lock(token.tenant):
        if PersonalToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            trail.record(token.tenant, actor, "token.revoked", subject=token.uid, data={"hint": token.hint})
