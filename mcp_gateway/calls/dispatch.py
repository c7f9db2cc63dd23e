"""The one path of every tool call, whatever carried it: policy, rate limit, payment, run, meter."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from math import ceil
from typing import Any

from django_scopes import scope

from accounts import rate_limits
from accounts.auth.callers import Caller, Trader
from accounts.models import Mode
from billing.prices import price_list, price_of
from billing.x402.exchange import Tender
from core import clock, metrics
from core.amounts import ZERO
from core.concurrency.batching import Batcher
from core.db import rows
from core.db.transactions import BUSY, writing
from core.encoding import jsonable
from core.errors import Refusal
from core.ids import new_id
from core.text import one_line, redacted
from markets.access import view_for
from mcp_gateway.calls.paid_calls import serve_priced
from mcp_gateway.calls.registry import TOOLS, tools_for
from mcp_gateway.calls.tool import Context, Reply, Route, Tool
from mcp_gateway.models import Call
from trading.orders.booking import OrderRejected, record_refusal

logger = logging.getLogger(__name__)

UNKNOWN_TOOL, RATE_LIMITED, INTERNAL_ERROR = "unknown_tool", "rate_limited", "internal_error"
CANCELS_PER_MINUTE = 1200


def _write_calls(calls: list[Call]) -> None:
    with writing():
        rows.append(calls)


_calls = Batcher(_write_calls)


def dispatch(
    caller: Caller,
    name: str,
    typed: Any,
    *,
    transport: str,
    arrived: datetime | None = None,
    stand_in: Tool | None = None,
    tender: Tender | None = None,
) -> Reply | Refusal:
    """A `stand_in` serves the named tool's data in another shape, under the same policy, limits and price."""
    context = Context(caller, view_for(caller.tenant), arrived or clock.now())
    with scope(tenant=caller.tenant) if caller.tenant else nullcontext():
        try:
            outcome = _attempt(context, name, typed, stand_in, tender or Tender())
        except Exception:
            outcome = fault(name)
        if isinstance(caller, Trader):
            _log(caller, name, transport, context.arrived, outcome)
    series = metrics.calls(name if name in TOOLS else "other", outcome.code if isinstance(outcome, Refusal) else "ok")
    series.observe((clock.now() - context.arrived).total_seconds())
    return outcome


def error_body(refusal: Refusal) -> dict[str, Any]:
    return {
        "error": refusal.code,
        "reason": refusal.reason,
        "retryable": refusal.retryable,
        **jsonable(refusal.details),
    }


def _attempt(context: Context, name: str, typed: Any, stand_in: Tool | None, tender: Tender) -> Reply | Refusal:
    """Policy and rate go by the name that was called; price, meter and audit by the tool that it is routed to."""
    route = None
    try:
        limit_rate(context.caller, cancels=name in TOOLS and TOOLS[name].is_cancel(typed))
        tool = _permitted(context.caller, name)
        route = Route(name, stand_in, typed) if stand_in else tool.resolve(context, typed)
        name, typed = route.name, route.typed
        return route.report(_run(context, route, tender))
    except Refusal as refusal:
        # A call turned away for the moment may be the retry of an order that filled: it says nothing of that order.
        if name in TOOLS and TOOLS[name].places_orders and refusal.code not in (RATE_LIMITED, BUSY):
            _reject_order(context.caller, name, typed, refusal)
        return route.report(refusal) if route else refusal


def _permitted(caller: Caller, name: str) -> Tool:
    offered = tools_for(caller)
    if name not in offered:
        reason = f"{one_line(name)[:64]!r} is not one of this caller's tools: {', '.join(offered)}."
        raise Refusal(UNKNOWN_TOOL, reason, choices=list(offered))
    return offered[name]


def limit_rate(caller: Caller, *, cancels: bool = False) -> None:
    if not isinstance(caller, Trader):
        _take_turn(caller.name, caller.calls_per_minute, "caller")
    elif cancels:
        # Counted apart, so that no flood of other calls keeps an order from being cancelled.
        _take_turn(f"cancels:{caller.agent.uid}", CANCELS_PER_MINUTE, "agent")
    else:
        for policy in caller.policies:
            _take_turn(f"policy:{policy.pk}", policy.max_calls_per_minute, policy.scope)


def _take_turn(who: str, limit: int | None, whose: str) -> None:
    # The limit is part of the name, so that a changed one starts afresh.
    if limit is not None and not rate_limits.allow(f"calls:{who}:{limit}", limit):
        details = {
            "limit_name": "max_calls_per_minute",
            "scope": whose,
            "limit": str(limit),
            "attempted": str(limit + 1),
        }
        reason = f"Too many calls; this {whose}'s max_calls_per_minute is {limit}. Wait, then send it again unchanged."
        raise Refusal(RATE_LIMITED, reason, retryable=True, retry_after_seconds=ceil(60 / (limit or 1)), **details)


def _run(context: Context, route: Route, tender: Tender) -> Reply:
    name, tool = route.name, route.tool
    context = replace(context, view=view_for(context.caller.tenant, paid_tool=name in price_list()))
    arguments, price = tool.arguments.read(route.typed), price_of(name)
    return serve_priced(context, name, tool, arguments, price, tender) if price else tool.answer(context, arguments)


def _reject_order(caller: Caller, name: str, typed: Any, refusal: Refusal) -> None:
    """An attempt to trade is audited even if it never became an order. A dry run is not."""
    if isinstance(caller, Trader) and not isinstance(refusal, OrderRejected) and not _is_dry_run(TOOLS[name], typed):
        asked = typed.get("mode") if isinstance(typed, dict) else None
        mode = Mode.LIVE if name == "place_live_order" or str(asked).lower() == Mode.LIVE else Mode.PAPER
        record_refusal(caller, refusal, {"mode": mode, "tool": name, "arguments": ascii(typed)[:1000]})
    refusal.details["status"] = "rejected"


def _is_dry_run(tool: Tool, typed: Any) -> bool:
    try:
        return bool(getattr(tool.arguments.read(typed), "dry_run", False))
    except Refusal:
        return False


def fault(name: str) -> Refusal:
    reference = new_id("err")
    logger.exception("%s: %r failed", reference, name[:64])
    # An order may have been committed before the fault, so a blind retry is not safe.
    trades = name in TOOLS and TOOLS[name].places_orders
    advice = "Check list_orders, or retry with the same idempotency_key." if trades else "Try again."
    return Refusal(
        INTERNAL_ERROR, f"The server failed ({reference}). {advice}", retryable=not trades, reference=reference
    )


def _log(trader: Trader, name: str, transport: str, started: datetime, outcome: Reply | Refusal) -> None:
    refusal = outcome if isinstance(outcome, Refusal) else None
    call = Call(
        tenant_id=trader.tenant.pk,
        agent_id=trader.agent.pk,
        tool=redacted(one_line(name))[:64],
        transport=transport,
        at=started,
        duration_ms=max(round((clock.now() - started).total_seconds() * 1000), 0),
        price_usd=ZERO if isinstance(outcome, Refusal) else outcome.price_usd,
        error=refusal.code if refusal else "",
        reason=redacted(one_line(refusal.reason)) if refusal else "",
    )
    try:
        _calls.add(call)
    except Exception:
        # The call has had its effect, and its caller must still hear of it.
        logger.exception("A call could not be logged")
