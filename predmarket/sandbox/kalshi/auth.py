"""Kalshi's signed headers."""

import base64
import time

from predmarket.sandbox.kalshi.account import KalshiAccount
from predmarket.sandbox.kalshi.public import MOUNT
from predmarket.sandbox.protocol.wire import Call, Refusal

KEY, TIMESTAMP, SIGNATURE = (f"KALSHI-ACCESS-{name}" for name in ("KEY", "TIMESTAMP", "SIGNATURE"))
MAX_SKEW_SECONDS = 10
SHUT_TO_LOCKED_KEYS = ("/api_keys", "/communications/id", "/subaccounts/netting")
# Kalshi's OpenAPI file opens these to a locked key, and its guide to subaccounts does not.
SHUT_BY_STRICT_LOCK = ("/historical/orders", "/historical/fills", "/subaccounts/balances")


def authenticate(call: Call, scope: str = "read") -> KalshiAccount:
    if SIGNATURE not in call.headers:
        raise Refusal(401, "signature is missing from headers", code="signature_is_missing_from_headers")
    if abs((call.number_header(TIMESTAMP) or 0) / 1000 - time.time()) > MAX_SKEW_SECONDS:
        raise Refusal(401, "header timestamp expired", code="header_timestamp_expired")
    account = call.world.accounts.get(call.headers.get(KEY, ""))
    if not isinstance(account, KalshiAccount):
        raise _unauthenticated("NOT_FOUND")
    try:
        signature = base64.b64decode(call.headers[SIGNATURE], validate=True)
    except ValueError:
        signature = b""
    start = call.headers[TIMESTAMP] + call.method
    if not any(account.signed(start + path, signature) for path in call.signed_paths(MOUNT)):
        raise _unauthenticated("INCORRECT_API_KEY_SIGNATURE")
    _check_lock(call, account)
    if not account.may(scope):
        raise Refusal(403, "permission denied", code="permission_denied", details=f"the key lacks the scope {scope}")
    return account


def check_subaccount(account: KalshiAccount, named: object) -> None:
    if account.subaccount is not None and named is not None and str(named) != str(account.subaccount):
        raise Refusal(403, "subaccount is restricted by API key", code="subaccount_is_restricted_by_API_key")


def _check_lock(call: Call, account: KalshiAccount) -> None:
    shut = SHUT_TO_LOCKED_KEYS + (SHUT_BY_STRICT_LOCK if account.strict_lock else ())
    if account.subaccount is not None and call.path.endswith(shut):
        message = "this API key is restricted to a single sub-account and cannot access this endpoint"
        raise Refusal(403, message, code="forbidden")
    check_subaccount(account, call.query.get("subaccount"))


def _unauthenticated(details: str) -> Refusal:
    return Refusal(401, "authentication_error", code="authentication_error", details=details)
