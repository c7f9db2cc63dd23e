"""How faults strike a request to place or cancel an order."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from predmarket.sandbox.protocol.faults import CANCEL_FAULTS, ORDER_FAULTS
from predmarket.sandbox.protocol.wire import Call, HangUp, Refusal


class Placement(NamedTuple):
    """The faults that the venue's own route must apply."""

    duplicate: bool
    hidden_until: float
    failure_seconds: float | None


@contextmanager
def placement(call: Call, rate_limit_headers: Mapping[str, str]) -> Iterator[Placement]:
    faults = call.take_faults(ORDER_FAULTS)
    if "lost_request" in faults:
        raise HangUp
    if "too_early" in faults:
        raise Refusal(425, "the matching engine is restarting")
    if "order_rate_limited" in faults:
        raise Refusal(429, "too many requests", headers=rate_limit_headers)
    if "order_unavailable" in faults:
        raise Refusal(503, "Trading is currently disabled")
    late, failing = faults.get("late_fill"), faults.get("failed_trade")
    reply_lost = late or "lost_reply" in faults
    try:
        yield Placement(
            duplicate="duplicate" in faults,
            hidden_until=time.time() + late.seconds if late else 0,
            failure_seconds=failing.seconds if failing else None,
        )
    except Refusal:
        if not reply_lost:
            raise
    if reply_lost:
        raise HangUp
    if "order_error_after_accepting" in faults:
        raise Refusal(500, "internal server error")


def cancellation(call: Call) -> None:
    if call.take_faults(CANCEL_FAULTS):
        raise Refusal(503, "Trading is currently disabled")
