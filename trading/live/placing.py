"""Placing a live order: the intent is committed first, and then it is sent, once."""

from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction

from accounts.actors import SYSTEM, Actor
from accounts.alerts import raise_alert
from accounts.auth import callers
from accounts.auth.callers import Trader
from accounts.locks import tenant_lock
from accounts.models import Membership, Mode
from accounts.teams.roles import Power, require
from core import clock
from core.amounts import plain
from core.errors import Refusal
from markets.access import CURRENT, View
from markets.pricing.book import Side
from markets.venues.broker import Declined, OutcomeUnknown, Sealed, Unreadable
from markets.venues.http import VenueError
from trading.accounting import marking
from trading.live import balances, grants, tracking, twins, unreadable, vetting
from trading.live.vetting import Cleared, Conditions
from trading.models import Account, HaltKind, Order, Submission
from trading.orders import booking
from trading.orders import common as orders
from trading.orders.common import Placement
from trading.orders.requests import OrderRequest
from trading.orders.states import OrderStatus
from trading.risk import halts

APPROVAL_WAIT = timedelta(minutes=15)
# An order that was held up for longer may already have been given up for lost.
SEND_WITHIN = timedelta(seconds=10)


def place_live_order(trader: Trader, request: OrderRequest, view: View, arrived: datetime) -> Placement:
    account = _live_account(trader)
    if earlier := orders.earlier_order(account, request, arrived):
        return _repeat(earlier)

    def commit_intent(given: Conditions) -> tuple[Order, Conditions]:
        callers.confirm(trader)
        _check_not_resent(account, request, arrived)
        order = booking.new_order(account, request, clock.now())
        _admit(order, vetting.vet(account, request, given, CURRENT), given, trader.actor)
        return order, given

    consult = partial(_consult, account, request, arrived)
    placed = orders.place_once(trader, account, request, view, arrived, consult=consult, admit=commit_intent)
    if isinstance(placed, Placement):
        return placed
    order, given = placed
    if order.status != OrderStatus.PENDING_APPROVAL:
        _send(order, given)
    return orders.as_placed(_reloaded(order), repeated=False)


def preview_live_order(trader: Trader, request: OrderRequest, view: View) -> Placement:
    """The gate's verdict. Nothing is stored or sent."""
    account, now = _live_account(trader), clock.now()
    if earlier := orders.earlier_order(account, request, now):
        return orders.as_placed(earlier)
    given = vetting.consult_venue(account, request, view, now)
    with tenant_lock(trader.tenant):
        _check_not_resent(account, request, now)
        cleared = vetting.vet(account, request, given, view, dry_run=True)
    _check_venues_cash(given, request, cleared)
    order = booking.new_order(account, request, now)
    vetting.seal(order, cleared.pending.size, given, now)
    order.open_size, order.open_fee_usd = cleared.pending.size, cleared.pending.fee
    order.status = OrderStatus.PENDING_APPROVAL if cleared.needs_approval else OrderStatus.OPEN
    return Placement(order, [], given.book.as_of)


def approve_order(order: Order, officer: Membership, reason: str = "") -> Order:
    """The caller must have had fresh proof of who the officer is. The gate is run again, at today's prices."""
    request, actor = OrderRequest.of(order), Actor.of(officer.user)
    with tenant_lock(order.tenant):
        account = _waiting(order, officer).account
    try:
        given: Conditions | Refusal = _consult(account, request, clock.now())
    except Refusal as refusal:
        given = refusal
    with tenant_lock(order.tenant):
        order = _waiting(order, officer)
        try:
            if isinstance(given, Refusal):
                raise given
            with transaction.atomic():
                # Or the gate would count it twice.
                Order.objects.filter(pk=order.pk).update(open_size=0, closed_at=clock.now())
                cleared = vetting.vet(order.account, request, given, CURRENT)
                order.reason = reason
                booking.record(order, actor, "order.approved")
                _admit(order, replace(cleared, needs_approval=False), given, actor)
        except Refusal as refusal:
            if refusal.retryable:
                raise
            tracking.refuse(_reloaded(order), refusal, actor)
            return _reloaded(order)
    _send(order, given)
    return _reloaded(order)


def decline_order(order: Order, officer: Membership, reason: str) -> None:
    with tenant_lock(order.tenant):
        refusal = Refusal("declined", f"A risk officer declined it. {reason}".strip())
        tracking.refuse(_waiting(order, officer), refusal, Actor.of(officer.user))


def _live_account(trader: Trader) -> Account:
    if account := orders.accounts().filter(agent=trader.agent, mode=Mode.LIVE).first():
        return account
    vetting.require_live_trading()
    raise vetting.no_grant()


def _reloaded(order: Order) -> Order:
    return Order.objects.select_related("market", "account__agent", "account__tenant", "submission").get(pk=order.pk)


def _repeat(order: Order) -> Placement:
    """A retry is a good moment to ask the venue."""
    if not order.closed_at:
        tracking.check(order)
    return orders.as_placed(_reloaded(order))


def _waiting(order: Order, officer: Membership) -> Order:
    require(Membership.objects.get(pk=officer.pk), Power.OVERSEE)
    order = _reloaded(order)
    if order.status != OrderStatus.PENDING_APPROVAL:
        raise Refusal("order_decided", f"Nothing was sent: this order is already {order.get_status_display().lower()}.")
    if tracking.wait_is_over(order.submission):
        raise Refusal("order_decided", "Nothing was sent: the wait for approval is over.")
    return order


def _consult(account: Account, request: OrderRequest, arrived: datetime) -> Conditions:
    given = vetting.consult_venue(account, request, CURRENT, arrived)
    if request.side == Side.BUY and not grants.active_grant(account.agent):
        raise vetting.no_grant()
    try:
        balances.take_baseline(given.venue_account, given.broker, request.market)
    except VenueError as error:
        if isinstance(error, Unreadable):
            unreadable.note_balances(given.venue_account, error)
        raise vetting.nothing_sent(error) from None
    return given


def _check_venues_cash(given: Conditions, request: OrderRequest, cleared: Cleared) -> None:
    """A real order leaves this to the venue. Kalshi holds cash by shard, and only this market's counts."""
    with suppress(VenueError):
        if (cost := cleared.pending.cost) and cost > (cash := given.broker.cash(request.market)):
            reason = f"This order needs ${plain(cost)}, and {given.venue_account} has ${plain(cash)} for this market."
            raise Refusal("insufficient_cash", reason, limit_name="venue_cash_usd", limit=cash, attempted=cost)


def _check_not_resent(account: Account, request: OrderRequest, arrived: datetime) -> None:
    if twin := orders.recent_duplicate(account, request, arrived):
        reason = (
            f"Nothing was sent: {twin.uid} was the same order, under another idempotency_key, less than 10 s ago. "
            "To retry that one, reuse its key. If you do mean a second order, wait and send this again."
        )
        raise Refusal("possible_duplicate", reason, retryable=True, earlier_order_id=twin.uid, retry_after_seconds=10)


def _admit(order: Order, cleared: Cleared, given: Conditions, actor: Actor) -> None:
    """From here on it counts against every limit."""
    now, pending = clock.now(), cleared.pending
    # Also for one that must wait, so that nobody is asked to approve what the venue cannot take.
    sealed = vetting.seal(order, pending.size, given, now)
    submission = order.submission if order.pk else Submission(tenant_id=order.tenant_id)
    submission.venue_account, submission.grant = given.venue_account, cleared.grant
    submission.builder = asdict(given.builder) if given.builder else None
    submission.size, submission.fee_bound_usd, submission.budget_usd = (
        sealed.size or pending.size,
        pending.fee,
        sealed.budget_usd,
    )
    if cleared.needs_approval:
        order.status, order.reason = (
            OrderStatus.PENDING_APPROVAL,
            "It is over the size that the grant lets through unseen.",
        )
        submission.check_at = submission.approval_expires_at = min(
            filter(None, (now + APPROVAL_WAIT, order.expires_at))
        )
    else:
        order.move_to(OrderStatus.UNKNOWN)
        order.reason, submission.reference, submission.body = "It is being sent.", sealed.reference, sealed.body
        submission.sent_at, submission.changed_at, submission.check_at = now, now, now + tracking.SENDER_ANSWERS_WITHIN
    order.open_size, order.open_fee_usd = pending.size, pending.fee
    order.save()
    submission.order = order
    submission.save()
    action = "order.awaiting_approval" if cleared.needs_approval else "order.sending"
    booking.record(
        order, actor, action, grant_id=cleared.grant and cleared.grant.uid, reference=submission.reference or None
    )
    if cleared.needs_approval:
        agent, what = (
            order.account.agent,
            f"{order.side} {plain(pending.size)} {order.outcome_name} at {plain(pending.cash / pending.size)}",
        )
        detail = f"{order.uid} would {what} in “{order.market.title}”. Decide it within 15 minutes."
        raise_alert(
            order.tenant,
            "approval",
            f"A live order of {agent} is waiting for approval",
            detail,
            agent=agent,
            awaits=order.uid,
        )


def _send(order: Order, given: Conditions) -> None:
    submission = order.submission
    assert submission.sent_at
    if tracking.withdraw_if_cancelled(order):
        return
    try:
        if clock.now() > submission.sent_at + SEND_WITHIN:
            raise Declined("The server was held up, so nothing was sent.", retryable=True)
        venue_id = given.broker.send(Sealed(submission.reference, submission.body or {}))
    except Declined as declined:
        _note_declined(order, declined)
        return
    except OutcomeUnknown as silence:
        tracking.note_doubt(order, str(silence))
    else:
        tracking.note_accepted(order, venue_id)
    tracking.check(order)
    with suppress(Refusal):
        twins.place_twin(order, given)


def _note_declined(order: Order, declined: Declined) -> None:
    with tenant_lock(order.tenant):
        order = _reloaded(order)
        refusal = Refusal("venue_rejected", str(declined), retryable=declined.retryable, **declined.details)
        tracking.refuse(order, refusal, SYSTEM)
        if declined.stops_account:
            venue = order.market.venue
            halts.halt(order.tenant, HaltKind.FULL, actor=SYSTEM, mode=Mode.LIVE, venue=venue, reason=str(declined))
        marking.mark(order.account)
