"""How a refusal travels over HTTP."""

from billing.x402.exchange import PaymentRequired
from core.errors import Refusal

_CODES = {
    400: ("invalid_argument", "ambiguous_market"),
    401: ("unauthorized",),
    402: ("insufficient_credit",),
    403: ("forbidden", "unknown_tool", "venue_not_available"),
    404: ("not_found", "market_not_found", "order_not_found"),
    405: ("method_not_allowed",),
    409: ("already_exists", "idempotency_conflict", "payment_pending"),
    410: ("stale_cursor",),
    413: ("too_large",),
    425: ("delayed_data_pending",),
    429: ("rate_limited",),
    500: ("internal_error",),
    503: (
        "busy",
        "halt_not_stored",
        "venue_unavailable",
        "stale_book",
        "facilitator_unavailable",
        "stripe_unavailable",
        "issuer_unavailable",
    ),
}
UNDERSTOOD_BUT_REFUSED = 422
ERROR_STATUSES = sorted([*_CODES, UNDERSTOOD_BUT_REFUSED])


def http_status(refusal: Refusal) -> int:
    if isinstance(refusal, PaymentRequired):
        return 402
    return next((status for status, codes in _CODES.items() if refusal.code in codes), UNDERSTOOD_BUT_REFUSED)


def error_headers(refusal: Refusal) -> dict[str, str]:
    if isinstance(refusal, PaymentRequired):
        return refusal.headers
    if "retry_after_seconds" in refusal.details:
        return {"Retry-After": str(refusal.details["retry_after_seconds"])}
    return {"WWW-Authenticate": 'Bearer realm="predmarket"'} if refusal.code == "unauthorized" else {}
