"""Moving everything that CREDENTIALS_KEY protects to the current key, so that the fallbacks can go."""

from dataclasses import dataclass, field

from allauth.mfa.models import Authenticator
from cryptography.fernet import InvalidToken

from accounts.actors import Actor
from accounts.audit import trail
from accounts.locks import tenant_lock
from accounts.models import Tenant
from core.db.transactions import write_transaction
from trading.custody.cipher import cipher
from trading.custody.models import VenueAccount, XToken


@dataclass
class Rekeyed:
    credentials: int = 0
    second_factors: int = 0
    # These are left as they were.
    unreadable: list[str] = field(default_factory=list)


def reencrypt(*, actor: Actor) -> Rekeyed:
    done = Rekeyed()
    for tenant in Tenant.objects.order_by("slug"):
        with tenant_lock(tenant):
            for account in VenueAccount.objects.exclude(ciphertext=""):
                try:
                    account.ciphertext = _rotated(account.ciphertext)
                except InvalidToken:
                    done.unreadable.append(f"{tenant.slug}'s {account} credential")
                    continue
                account.save(update_fields=["ciphertext"])
                trail.record(
                    tenant, actor, "credential.reencrypted", subject=account.uid, data={"venue": account.venue}
                )
                done.credentials += 1
            for token in XToken.objects.all():
                try:
                    token.ciphertext = _rotated(token.ciphertext)
                    token.save(update_fields=["ciphertext"])
                except InvalidToken:
                    done.unreadable.append(f"{tenant.slug}'s X token")
    with write_transaction():
        for factor in Authenticator.objects.select_for_update(of=["self"]).select_related("user"):
            try:
                factor.data |= {name: _rotated(factor.data[name]) for name in ("secret", "seed") if name in factor.data}
            except InvalidToken:
                done.unreadable.append(f"{factor.user.email}'s second factor")
                continue
            factor.save(update_fields=["data"])
            done.second_factors += factor.type == Authenticator.Type.TOTP
    return done


def _rotated(ciphertext: str) -> str:
    return cipher().rotate(ciphertext).decode()
