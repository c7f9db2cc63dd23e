"""Each account's rate limit on cancels, at the venues' lowest tiers."""

import time

from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.listings import KALSHI, POLYMARKET
from predmarket.sandbox.protocol.wire import Refusal

# Cancels a second, and the most at once.
LIMITS = {KALSHI: (50, 50), POLYMARKET: (80, 120)}


def spend_on_cancels(account: Account, orders: int) -> None:
    """Count each order of a request, or refuse the request whole."""
    (per_second, burst), now = LIMITS[account.venue], time.monotonic()
    if orders > min((now - account.cancels_empty_at) * per_second, burst):
        raise Refusal(429, "too many requests")
    account.cancels_empty_at = max(account.cancels_empty_at, now - burst / per_second) + orders / per_second
