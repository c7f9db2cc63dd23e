"""Moving everything that CREDENTIALS_KEY protects to the current key, so that the fallbacks can go."""

from dataclasses import dataclass, field

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken
from django_scopes import scopes_disabled

from accounts.actors import Actor
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Tenant
from core.db.transactions import write_transaction
from trading.custody.cipher import cipher
from trading.custody.models import VenueAccount, XToken
from trading.webhooks.models import Webhook

FACTOR_SECRETS = ("secret", "seed")


@dataclass
class Rekeyed:
    credentials: int = 0
    second_factors: int = 0
    # These are left as they were.
    unreadable: list[str] = field(default_factory=list)


def reencrypt(*old_keys: str, actor: Actor) -> Rekeyed:
    def rotated(ciphertext: str) -> str:
        return cipher(*old_keys).rotate(ciphertext).decode()

    done = Rekeyed()
    for tenant in Tenant.objects.order_by("slug"):
        with tenant_lock(tenant):
            for account in VenueAccount.objects.exclude(ciphertext=""):
                try:
                    account.ciphertext = rotated(account.ciphertext)
                except InvalidToken:
                    done.unreadable.append(f"{tenant.slug}'s {account} credential")
                    continue
                account.save(update_fields=["ciphertext"])
                trail.record(
                    tenant, actor, "credential.reencrypted", subject=account.uid, data={"venue": account.venue}
                )
                done.credentials += 1
            others: list[tuple[XToken | Webhook, str]] = [(row, "X token") for row in XToken.objects.all()]
            others += [(row, f"webhook {row}") for row in Webhook.objects.all()]
            for row, name in others:
                try:
                    row.ciphertext = rotated(row.ciphertext)
                    row.save(update_fields=["ciphertext"])
                except InvalidToken:
                    done.unreadable.append(f"{tenant.slug}'s {name}")
    with write_transaction():
        for factor in Authenticator.objects.select_for_update(of=["self"]).select_related("user"):
            try:
                factor.data |= {name: rotated(factor.data[name]) for name in FACTOR_SECRETS if name in factor.data}
            except InvalidToken:
                done.unreadable.append(f"{factor.user.email}'s second factor")
                continue
            factor.save(update_fields=["data"])
            done.second_factors += factor.type == Authenticator.Type.TOTP
    return done


def unreadable_count(*old_keys: str) -> int:
    """How many stored secrets neither the settings' keys nor these open."""
    with scopes_disabled():
        models = (VenueAccount, XToken, Webhook)
        stored = [row.ciphertext for model in models for row in model.objects.exclude(ciphertext="")]
    stored += [row.data[name] for row in Authenticator.objects.all() for name in FACTOR_SECRETS if name in row.data]
    keys, count = cipher(*old_keys), 0
    for ciphertext in stored:
        try:
            keys.decrypt(ciphertext)
        except InvalidToken:
            count += 1
    return count
