"""The only place where a venue's secret is encrypted or decrypted. It comes out only inside a broker."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from cryptography.fernet import InvalidToken

from accounts.models import Tenant
from core.errors import Refusal
from core.vocabulary import Venue
from markets.venues.http import ORDER, REQUEST, Urgency
from trading.custody.brokers.contract import Broker
from trading.custody.brokers.kalshi.broker import KalshiBroker
from trading.custody.cipher import cipher
from trading.custody.models import VenueAccount
from trading.custody.secrets import KINDS, Credential, KalshiCredential, PolymarketCredential

if TYPE_CHECKING:
    from trading.custody.brokers.polymarket.broker import PolymarketBroker


def broker_for(account: VenueAccount, urgency: Urgency = ORDER) -> Broker:
    """Also for an account that is not `usable`, whose orders must still be read and cancelled."""
    return broker_with(_decrypt(account), urgency)


def polymarket_broker(urgency: Urgency = REQUEST) -> "PolymarketBroker":
    """That of the tenant in scope, for the reads that only Polymarket has: `funds` and `earnings`."""
    account = VenueAccount.objects.filter(venue=Venue.POLYMARKET).first() or VenueAccount(venue=Venue.POLYMARKET)
    credential = _decrypt(account)
    assert isinstance(credential, PolymarketCredential)
    return _polymarket(credential, urgency)


def broker_with(credential: Credential, urgency: Urgency) -> "PolymarketBroker | KalshiBroker":
    if isinstance(credential, KalshiCredential):
        return KalshiBroker(credential, urgency)
    return _polymarket(credential, urgency)


def encrypt(tenant: Tenant, credential: Credential) -> str:
    """With its tenant, so that it is of no use when copied to another's row."""
    return cipher().encrypt(json.dumps([str(tenant.uid), asdict(credential)]).encode()).decode()


def sees_same_orders(account: VenueAccount, credential: Credential) -> bool:
    """A Kalshi member's keys all see the same orders. A Polymarket key may see only its own."""
    if isinstance(credential, KalshiCredential):
        return True
    try:
        stored = _decrypt(account)
    except Refusal:
        # Nothing is seen now, so nothing can be lost.
        return True
    return stored.private_key == credential.private_key


def _decrypt(account: VenueAccount) -> Credential:
    if not account.has_credential:
        raise Refusal("no_credential", f"{account.obstacle} A risk officer can enter one under Venues.")
    try:
        owner, fields = json.loads(cipher().decrypt(account.ciphertext))
    except InvalidToken:
        owner = None
    if owner != str(account.tenant.uid):
        reason = f"The {account} credential cannot be decrypted. Restore CREDENTIALS_KEY, or enter the key again."
        raise Refusal("credential_unreadable", reason)
    return KINDS[account.venue](**fields)


def _polymarket(credential: PolymarketCredential, urgency: Urgency) -> "PolymarketBroker":
    # The Ethereum libraries are slow to load, and most commands never need them.
    from trading.custody.brokers.polymarket.broker import PolymarketBroker

    return PolymarketBroker(credential, urgency)
