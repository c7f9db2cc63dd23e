"""Polymarket's two levels of authentication: a wallet's signature makes credentials, and those sign each request."""

import base64
import hmac
import time

from predmarket.sandbox.polymarket.clob import CLOB
from predmarket.sandbox.polymarket.wallet.account import PolymarketAccount
from predmarket.sandbox.polymarket.wallet.signatures import attests
from predmarket.sandbox.protocol.wire import Call, Refusal, Row

MAX_SKEW_SECONDS = 60


def create_api_key(call: Call) -> Row:
    account, nonce = _attested(call)
    if nonce in account.nonces:
        raise Refusal(400, "Could not create api key")
    account.nonces.add(nonce)
    return account.credentials(nonce)


def derive_api_key(call: Call) -> Row:
    account, nonce = _attested(call)
    if nonce not in account.nonces:
        raise Refusal(400, "Could not derive api key!")
    return account.credentials(nonce)


def authenticate(call: Call) -> PolymarketAccount:
    if account := _claimed(call):
        sent = call.headers.get("POLY_API_KEY"), call.headers.get("POLY_PASSPHRASE")
        # Nonce 0 always counts, so that a seeded account's credentials outlive a restart.
        for credentials in map(account.credentials, account.nonces | {0}):
            if sent == (credentials["apiKey"], credentials["passphrase"]) and _is_signed(call, credentials["secret"]):
                return account
    raise Refusal(401, "Unauthorized/Invalid api key")


def _is_signed(call: Call, secret: str) -> bool:
    key, start = base64.urlsafe_b64decode(secret), call.headers["POLY_TIMESTAMP"] + call.method
    digests = (hmac.digest(key, (start + path).encode() + call.body, "sha256") for path in call.signed_paths(CLOB))
    return call.headers.get("POLY_SIGNATURE", "") in (base64.urlsafe_b64encode(digest).decode() for digest in digests)


def _attested(call: Call) -> tuple[PolymarketAccount, int]:
    account, nonce = _claimed(call), call.number_header("POLY_NONCE")
    try:
        signature = bytes.fromhex(call.headers.get("POLY_SIGNATURE", "").removeprefix("0x"))
    except ValueError:
        signature = b""
    if account and nonce is not None and attests(account.address, call.headers["POLY_TIMESTAMP"], nonce, signature):
        return account, nonce
    raise Refusal(401, "Invalid L1 Request headers")


def _claimed(call: Call) -> PolymarketAccount | None:
    """The account that a request names, unless the request is out of date."""
    account = call.world.accounts.get(call.headers.get("POLY_ADDRESS", "").lower())
    fresh = abs((call.number_header("POLY_TIMESTAMP") or 0) - time.time()) <= MAX_SKEW_SECONDS
    return account if fresh and isinstance(account, PolymarketAccount) else None
