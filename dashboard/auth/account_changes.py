"""What follows a change to a person's own account.

allauth and Django's commands make these changes, so they are caught by signals, as each row is saved.
"""

from typing import Any

from allauth.account.internal.flows.login import record_authentication
from allauth.account.models import EmailAddress
from allauth.account.signals import email_changed
from allauth.core import context
from allauth.mfa.models import Authenticator
from allauth.mfa.signals import authenticator_reset
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from accounts.actors import COMMAND_LINE, Actor
from accounts.alerts import raise_alert
from accounts.locks import tenant_lock
from accounts.models import User
from accounts.oauth.connections import end_lapsed
from accounts.teams.people import record_for_person
from accounts.teams.roles import Power, may, memberships_of
from accounts.teams.vouching import allow_replacing, needs_vouching, setting_up_until


def _actor(user: User) -> Actor:
    return Actor.of(user) if context.request else COMMAND_LINE


@receiver(email_changed)
def _address_changed(user: User, from_email_address: EmailAddress | None, **_: Any) -> None:
    """Record it, since the audit trail names people by their address."""
    before = from_email_address.email if from_email_address else ""
    record_for_person(user, Actor.of(user), "member.email_changed", {"from": before, "to": user.email})


@receiver(post_save, sender=User)
def _user_saved(instance: User, created: bool, **_: Any) -> None:
    # Django holds a newly set password until the save is over, but not one that it only hashes again.
    new_password = not created and instance._password is not None  # type: ignore[attr-defined]
    if new_password:
        reset = not (context.request and context.request.resolver_match.url_name == "account_change_password")
        record_for_person(instance, _actor(instance), "member.password_changed", {"reset": reset})
    if new_password or not instance.is_active:
        for member in memberships_of(instance).order_by("tenant"):
            end_lapsed(member, actor=_actor(instance))


@receiver(post_save, sender=Authenticator)
def _factor_saved(instance: Authenticator, created: bool, **_: Any) -> None:
    if created and instance.type == Authenticator.Type.TOTP:
        _announce(instance.user, "added")
        if context.request:
            # They have just typed its code, which cannot be typed twice.
            record_authentication(context.request, instance.user, "mfa", id=instance.pk, type=instance.type)


@receiver(post_delete, sender=Authenticator)
def _factor_deleted(instance: Authenticator, **_: Any) -> None:
    if instance.type != Authenticator.Type.TOTP:
        return
    _announce(instance.user, "removed")
    for member in memberships_of(instance.user).order_by("tenant") if context.request else ():
        with tenant_lock(member.tenant):
            if not needs_vouching(member, instance.created_at, setting_up_until()):
                allow_replacing(member)


@receiver(authenticator_reset)
def _recovery_codes_replaced(user: User, **_: Any) -> None:
    record_for_person(user, Actor.of(user), "member.recovery_codes_replaced")


def _announce(user: User, change: str) -> None:
    """Record a change of second factor, and alert the teams whose money it guards."""
    actor = _actor(user)
    record_for_person(user, actor, f"member.second_factor_{change}")
    for member in memberships_of(user).order_by("tenant"):
        if may(member, Power.OVERSEE):
            detail = f"By {actor.name}. If they did not mean it, halt trading and have their password changed."
            with tenant_lock(member.tenant):
                raise_alert(member.tenant, "second_factor", f"{member}'s second factor was {change}", detail)
