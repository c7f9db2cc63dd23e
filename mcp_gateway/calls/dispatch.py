"""The one path of every tool call, whatever carried it: policy, rate limit, payment, run, meter."""

import asyncio
import logging
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import partial
from math import ceil
from typing import Any, NamedTuple

from django_scopes import scope
from starlette.types import Receive

from accounts import rate_limits
from accounts.auth.callers import Caller, Trader
from accounts.models import Mode
from billing import metering
from billing.prices import price_list, price_of
from billing.x402.exchange import Tender
from core import clock
from core.concurrency import nonblocking
from core.concurrency.nonblocking import WouldBlock
from core.db.transactions import BUSY, lock_wait
from core.errors import Refusal
from core.ids import new_id
from core.process import metrics
from core.text import one_line
from markets.access import View, view_for
from mcp_gateway.calls import log
from mcp_gateway.calls.pacing import pacer
from mcp_gateway.calls.paid_calls import serve_priced
from mcp_gateway.calls.registry import TOOLS, tools_for
from mcp_gateway.calls.thread_pools import PACED, RATE_LIMITED, owner_of, pool_for
from mcp_gateway.calls.tool import Context, Reply, Route, Tool
from mcp_gateway.calls.waiting import waiters
from mcp_gateway.tools.activity import WaitReply
from trading.accounting.booking import OrderRejected, record_refusal

logger = logging.getLogger(__name__)

UNKNOWN_TOOL, INTERNAL_ERROR = "unknown_tool", "internal_error"
CANCELS_PER_MINUTE = 1200
# For each lock. A cancel waits longer, as a halt does.
CALL_LOCK_WAIT_SECONDS = 10.0
# How long a call pauses, each time it finds another reading what it lacks. That one may go on to read more.
RETRY_PAUSES = (0.01, 0.02, 0.04, 0.08, 0.15, 0.3, 0.4)

_filling: dict[Hashable, asyncio.Future[None]] = {}


class _RateLimit(NamedTuple):
    who: str
    per_minute: int
    scope: str

    @property
    def bucket(self) -> str:
        # The limit is part of the name, so that a changed one starts afresh.
        return f"calls:{self.who}:{self.per_minute}"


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
    """Make a call in this thread.

    A `stand_in` serves the named tool's data in another shape, under the same policy, limits and price.
    """

    def call(arrived: datetime) -> Reply | Refusal:
        outcome = _in_this_thread(caller, name, typed, arrived, stand_in, tender, counted=False)
        if isinstance(caller, Trader):
            with _patience(name, typed):
                log.from_threads.add(log.row(caller, name, transport, arrived, outcome))
        return _timed(name, arrived, outcome)

    if paced := pacer():
        try:
            return paced.serve(caller, name, typed, lambda: call(clock.now()))
        except Exception:
            return fault(name)
    return call(arrived or clock.now())


async def dispatch_async(
    caller: Caller,
    name: str,
    typed: Any,
    *,
    transport: str,
    tender: Tender | None = None,
    receive: Receive | None = None,
) -> Reply | Refusal:
    """Make a call from an event loop: there if memory holds all that it needs, and otherwise in a thread.

    A call that waits learns from its request's `receive` that its caller has hung up.
    """
    if pacer():
        return await PACED.run(None, partial(dispatch, caller, name, typed, transport=transport, tender=tender))
    arrived, cached = clock.now(), name in TOOLS and TOOLS[name].cached
    counted = cached and rate_limits.take_spare([each.bucket for each in _rate_limits(caller)])
    found = await _without_a_thread(partial(_from_memory, caller, name, typed, arrived)) if counted else None
    if isinstance(found, Reply):
        outcome = await _metered(caller, name, found)
    else:
        work = partial(_in_this_thread, caller, name, typed, arrived, None, tender, counted=counted)
        pool, owner = pool_for(name, typed, paying=bool(tender and tender.payment)), owner_of(caller)
        try:
            # Nobody is kept waiting for a call that must first queue behind its own tenant's.
            with _announced(found.lacking if found and pool.has_room_for(owner) else None):
                outcome = await pool.run(owner, work)
        except Refusal as refusal:
            return refusal
        if isinstance(outcome, WaitReply) and isinstance(caller, Trader) and receive:
            outcome = await _held(caller, outcome, receive)
    if isinstance(caller, Trader):
        await log.from_loop.add_behind(log.row(caller, name, transport, arrived, outcome))
    return _timed(name, arrived, outcome)


def _in_this_thread(
    caller: Caller,
    name: str,
    typed: Any,
    arrived: datetime,
    stand_in: Tool | None,
    tender: Tender | None,
    *,
    counted: bool,
) -> Reply | Refusal:
    """With `counted`, its rate limits have allowed it already."""
    context = Context(caller, view_for(caller.tenant), arrived, partial(limit_rate, caller))
    with scope(tenant=caller.tenant) if caller.tenant else nullcontext(), _patience(name, typed):
        try:
            if not counted:
                limit_rate(caller, cancels=_is_cancel(name, typed))
            return _attempt(context, name, typed, stand_in, tender or Tender())
        except Refusal as refusal:
            # Turned away for the moment. It may be the retry of an order that filled, so it is not marked as rejected.
            return refusal
        except Exception:
            return fault(name)


def _is_cancel(name: str, typed: Any) -> bool:
    return name in TOOLS and TOOLS[name].is_cancel(typed)


def _patience(name: str, typed: Any) -> AbstractContextManager[None]:
    return nullcontext() if _is_cancel(name, typed) else lock_wait(CALL_LOCK_WAIT_SECONDS)


async def _without_a_thread(answer: Callable[[], Reply | None]) -> Reply | WouldBlock | None:
    """Try a call without blocking. It changes nothing, so a refusal or a fault is left for a thread to meet again.

    Of the calls that lack the same thing, only one takes a thread. The others wait here, and then try again.
    """
    pauses = iter(RETRY_PAUSES)
    try:
        while isinstance(found := nonblocking.attempt(answer), WouldBlock) and found.lacking in _filling:
            if (pause := next(pauses, None)) is None:
                break
            await asyncio.wait([_filling[found.lacking]], timeout=pause)
    except Exception:
        return None
    return found


def _from_memory(caller: Caller, name: str, typed: Any, arrived: datetime) -> Reply | None:
    """The reply, unless paying for it takes more than metering it."""
    if (price := price_of(name)) and metering.pays_per_call(caller):
        return None
    tool = _permitted(caller, name)
    reply = tool.answer(Context(caller, _view(caller, name), arrived), tool.arguments.read(typed))
    return None if reply.stale and price else reply


@contextmanager
def _announced(lacking: Hashable) -> Iterator[None]:
    """Let other calls know that this one is about to read what they lack."""
    if lacking is None or lacking in _filling:
        yield
        return
    _filling[lacking] = asyncio.get_running_loop().create_future()
    try:
        yield
    finally:
        _filling.pop(lacking).set_result(None)


async def _held(trader: Trader, reply: WaitReply, receive: Receive) -> Reply | Refusal:
    try:
        return await waiters.hold(trader, reply, receive)
    except Refusal as refusal:
        return refusal
    except Exception:
        return fault("wait")


async def _metered(caller: Caller, name: str, reply: Reply) -> Reply | Refusal:
    if price := price_of(name):
        try:
            with lock_wait(CALL_LOCK_WAIT_SECONDS):
                await metering.meter_async(caller, name, price)
        except Refusal as refusal:
            return refusal
        except Exception:
            return fault(name)
        reply.tier, reply.price_usd = "paid", price
    return reply


def _timed(name: str, arrived: datetime, outcome: Reply | Refusal) -> Reply | Refusal:
    series = metrics.calls(name if name in TOOLS else "other", outcome.code if isinstance(outcome, Refusal) else "ok")
    series.observe((clock.now() - arrived).total_seconds())
    return outcome


def _attempt(context: Context, name: str, typed: Any, stand_in: Tool | None, tender: Tender) -> Reply | Refusal:
    """Policy and rate go by the name that was called; price, meter and audit by the tool that it is routed to."""
    route = None
    try:
        tool = _permitted(context.caller, name)
        route = Route(name, stand_in, typed) if stand_in else tool.resolve(context, typed)
        name, typed = route.name, route.typed
        return route.report(_run(context, route, tender))
    except Refusal as refusal:
        # One that is turned away for the moment says nothing of an earlier try at the same order.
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
    """Count a call against its caller's rate limits, or refuse it."""
    allow = rate_limits.allow_in_process if cancels and isinstance(caller, Trader) else rate_limits.allow
    for each in _rate_limits(caller, cancels=cancels):
        if not allow(each.bucket, limit := each.per_minute):
            raise Refusal(
                RATE_LIMITED,
                f"Too many calls; this {each.scope}'s max_calls_per_minute is {limit}. "
                "Wait, then send it again unchanged.",
                retryable=True,
                retry_after_seconds=ceil(60 / (limit or 1)),
                limit_name="max_calls_per_minute",
                scope=each.scope,
                limit=str(limit),
                attempted=str(limit + 1),
            )


def _rate_limits(caller: Caller, *, cancels: bool = False) -> list[_RateLimit]:
    if not isinstance(caller, Trader):
        return [_RateLimit(caller.name, caller.calls_per_minute, "caller")]
    if cancels:
        # Counted apart, so that no flood of other calls keeps an order from being cancelled.
        return [_RateLimit(f"cancels:{caller.agent.uid}", CANCELS_PER_MINUTE, "agent")]
    return [
        _RateLimit(f"policy:{policy.pk}", policy.max_calls_per_minute, policy.scope)
        for policy in caller.policies
        if policy.max_calls_per_minute is not None
    ]


def _view(caller: Caller, name: str) -> View:
    return view_for(caller.tenant, paid_tool=name in price_list())


def _run(context: Context, route: Route, tender: Tender) -> Reply:
    name, tool = route.name, route.tool
    context = replace(context, view=_view(context.caller, name))
    arguments, price = tool.arguments.read(route.typed), price_of(name)
    return serve_priced(context, name, tool, arguments, price, tender) if price else tool.answer(context, arguments)


def _reject_order(caller: Caller, name: str, typed: Any, refusal: Refusal) -> None:
    """An attempt to trade is audited even if it never became an order. A dry run is not."""
    if isinstance(caller, Trader) and not isinstance(refusal, OrderRejected) and not _is_dry_run(TOOLS[name], typed):
        asked = typed.get("mode") if isinstance(typed, dict) else None
        mode = Mode.LIVE if name.startswith("place_live_") or str(asked).lower() == Mode.LIVE else Mode.PAPER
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
