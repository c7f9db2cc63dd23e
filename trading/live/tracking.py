"""Following each live order at its venue until nothing more can come of it. Only the venue's word ends a doubt."""

import logging
from contextlib import suppress
from datetime import datetime, timedelta

from django_scopes import scope, scopes_disabled

from accounts.actors import SYSTEM, Actor
from accounts.alerts import raise_alert
from accounts.locks import tenant_lock
from accounts.models import Membership
from accounts.teams.roles import Power, require
from core import clock
from core.errors import Refusal
from core.isolation import isolated
from core.vocabulary import Venue
from markets.venues.broker import Builder, Unreadable, VenueOrder
from markets.venues.http import VenueError
from trading.accounting import marking
from trading.custody.vault import broker_for
from trading.live import fills, unreadable, vetting
from trading.models import Baseline, Order, Submission
from trading.orders import booking
from trading.orders.states import OrderStatus

logger = logging.getLogger(__name__)

SENDER_ANSWERS_WITHIN = timedelta(seconds=12)
# To be given up for lost, an order must be absent from this many reads over this long, with the balances agreeing.
ABSENT_READS, ABSENT_FOR = 5, timedelta(minutes=5)
# How long a lost order or a failed trade is still looked for.
LOOK_BACK = timedelta(days=1)
LATE_FILLS_WITHIN = timedelta(minutes=1)
PER_PASS = 200
PASS_STARTS_WITHIN = timedelta(seconds=5)


def check_due(venue: Venue, *, cancels: bool) -> None:
    """Cancels have a pass of their own, so that a kill switch never waits behind routine reads."""
    with scopes_disabled():
        due = Submission.objects.filter(check_at__lte=clock.now(), venue_account__venue=venue)
        cancelling = {"order__cancel_requested_at__isnull": False, "order__closed_at": None}
        due = due.filter(**cancelling) if cancels else due.exclude(**cancelling)
        listed = list(due.select_related("order__tenant").order_by("check_at")[:PER_PASS])
    until, failing = clock.now() + PASS_STARTS_WITHIN, set()
    for submission in listed:
        answered = False
        if clock.now() > until:
            return
        if submission.venue_account_id not in failing:
            with isolated(submission.order.uid):
                answered = check(submission.order)
                failing |= set() if answered else {submission.venue_account_id}
        if not answered:
            # To the back of the queue, so that one order or account in trouble holds up no other.
            with tenant_lock(submission.order.tenant):
                still_due = Submission.objects.filter(pk=submission.pk, check_at=submission.check_at)
                still_due.update(check_at=clock.now())


def check(order: Order) -> bool:
    """False if the venue or the credential failed. The order then stays as it is, to be tried again."""
    with scope(tenant=order.tenant):
        submission = _load(order)
    if not submission.check_at:
        return True
    asked_at, answered, seen, misread = clock.now(), not submission.sent_at, None, None
    if submission.sent_at:
        try:
            answered, seen = True, _ask(submission)
        except Unreadable as error:
            answered, misread = True, error
        except (VenueError, Refusal) as error:
            logger.warning("%s could not be read: %s", order.uid, error)
    with tenant_lock(order.tenant):
        submission = _load(order)
        if not submission.check_at:
            return True
        if not submission.sent_at:
            _lapse_unapproved(submission)
        elif misread:
            unreadable.note_order(submission, misread)
        # A slow answer must not undo a later one.
        elif answered and asked_at >= (submission.read_at or asked_at):
            submission.read_at, submission.unreadable = asked_at, False
            if seen:
                _note_seen(submission, seen)
            if seen is None or (seen.working is None and not submission.ended):
                _note_absent(submission)
            else:
                submission.absent_since, submission.absent_reads = None, 0
        _schedule(submission)
    return answered


def withdraw_if_cancelled(order: Order) -> bool:
    """For its sender, at the last moment: a halt can come between the commit and the send."""
    with tenant_lock(order.tenant):
        order = _load(order).order
        if order.cancelling:
            booking.close(order, OrderStatus.CANCELLED, f"It was not sent. {order.reason}", clock.now())
            Submission.objects.filter(order=order).update(check_at=None)
        return bool(order.closed_at)


def wait_is_over(submission: Submission) -> bool:
    return bool(submission.approval_expires_at and submission.approval_expires_at <= clock.now())


def note_accepted(order: Order, venue_id: str) -> None:
    with tenant_lock(order.tenant):
        submission = _load(order)
        if not submission.venue_id:
            _found(submission, venue_id)
            _schedule(submission)


def note_doubt(order: Order, why: str) -> None:
    with tenant_lock(order.tenant):
        submission = _load(order)
        if not submission.venue_id:
            _doubt(submission, why)
            _schedule(submission)


def refuse(order: Order, refusal: Refusal, actor: Actor) -> None:
    """For an order that certainly is not at the venue. Call under the tenant's lock."""
    order.refusal = booking.stored_refusal(refusal)
    booking.close(order, OrderStatus.REJECTED, refusal.reason, clock.now(), actor)
    Submission.objects.filter(order=order).update(check_at=None, in_doubt=False)
    if refusal.retryable:
        # So that the retry can use it.
        Order.objects.filter(pk=order.pk).update(idempotency_key="")


def declare_lost(order: Order, officer: Membership, reason: str) -> None:
    """An officer's decision, for when the venue cannot be asked. A fill that shows later is still booked."""
    with tenant_lock(order.tenant):
        require(Membership.objects.get(pk=officer.pk), Power.OVERSEE)
        submission = _load(order)
        if submission.order.closed_at or not (submission.in_doubt or submission.order.cancelling):
            raise Refusal("order_decided", "Nothing was changed: this order is not waiting on the venue.")
        _give_up(submission, Actor.of(officer.user), f"An officer decided that it is not at the venue. {reason}")
        _schedule(submission)


def _load(order: Order) -> Submission:
    related = ("order__market", "order__account__agent", "order__account__tenant", "venue_account__tenant")
    return Submission.objects.select_related(*related).get(pk=order.pk)


def _ask(submission: Submission) -> VenueOrder | None:
    assert submission.sent_at
    order, broker = submission.order, broker_for(submission.venue_account)
    if order.cancelling and not submission.ended:
        # Polymarket knows an order by its reference, so one that reads do not show yet can still be cancelled.
        with suppress(VenueError):
            broker.cancel(order.market, submission.venue_id or submission.reference)
    builder = Builder(**submission.builder) if submission.builder else None
    ticket = vetting.ticket_of(order, submission.size, submission.sent_at, builder)
    return broker.look_up(ticket, submission.reference, submission.venue_id)


def _lapse_unapproved(submission: Submission) -> None:
    if not submission.order.closed_at and wait_is_over(submission):
        booking.close(submission.order, OrderStatus.EXPIRED, "Nobody approved it in time.", clock.now())


def _found(submission: Submission, venue_id: str) -> None:
    order, given_up = submission.order, bool(submission.order.closed_at)
    submission.venue_id, submission.in_doubt, submission.changed_at = venue_id, False, clock.now()
    if given_up:
        order.move_to(OrderStatus.UNKNOWN)
        order.refusal, order.closed_at, order.cancel_requested_at = None, None, clock.now()
        detail = f"{order.uid} is at the venue after all. What filled is booked, and the rest is being cancelled."
        raise_alert(
            order.tenant,
            "reconciliation",
            "A live order that was given up has turned up",
            detail,
            agent=order.account.agent,
        )
    order.move_to(OrderStatus.OPEN)
    order.reason = "It had been given up for lost." if given_up else order.reason if order.cancelling else ""
    order.save()
    booking.record(order, SYSTEM, "order.placed", venue_order_id=venue_id)


def _doubt(submission: Submission, why: str) -> None:
    order = submission.order
    if not submission.in_doubt and not order.closed_at:
        submission.in_doubt = True
        order.reason = (
            f"{why} Its funds stay reserved until the venue shows what happened. Do not send it under a new key."
        )
        order.save(update_fields=["reason"])
        booking.record(order, SYSTEM, "order.unknown")
        detail = f"{order.uid}: {why} New orders in “{order.market.title}” wait until it is reconciled."
        raise_alert(
            order.tenant,
            "reconciliation",
            "A live order's outcome is unknown",
            detail,
            agent=order.account.agent,
            awaits=order.uid,
        )


def _note_seen(submission: Submission, seen: VenueOrder) -> None:
    if not submission.venue_id:
        _found(submission, seen.id)
    if fills.apply(submission, seen):
        submission.changed_at = clock.now()
        marking.mark(submission.order.account)


def _note_absent(submission: Submission) -> None:
    now, order = clock.now(), submission.order
    assert submission.sent_at
    if order.closed_at or now < submission.sent_at + SENDER_ANSWERS_WITHIN:
        return
    if not submission.venue_id:
        _doubt(submission, "The server stopped while it was being sent.")
    submission.absent_since, submission.absent_reads = submission.absent_since or now, submission.absent_reads + 1
    agree = Baseline.objects.filter(pk=submission.venue_account_id, agreed_at__gte=submission.absent_since + ABSENT_FOR)
    if submission.absent_reads >= ABSENT_READS and agree.exists():
        reason = "The venue showed no trace of it for five minutes, and the balances agree."
        _give_up(submission, SYSTEM, reason)


def _give_up(submission: Submission, actor: Actor, reason: str) -> None:
    order, now = submission.order, clock.now()
    submission.in_doubt, submission.changed_at = False, now
    booking.request_cancel(Order.objects.filter(twin_of=order), actor, reason)
    if submission.venue_id:
        booking.close(order, OrderStatus.CANCELLED, reason, now, actor)
    else:
        order.refusal = booking.stored_refusal(Refusal("never_arrived", reason))
        booking.close(order, OrderStatus.REJECTED, f"{reason} To trade, send a new order under a new key.", now, actor)


def _schedule(submission: Submission) -> None:
    submission.check_at = _next_check(submission, clock.now())
    submission.save()


def _next_check(submission: Submission, now: datetime) -> datetime | None:
    order, quiet = submission.order, now - submission.changed_at
    if not submission.sent_at:
        return None if order.closed_at else submission.approval_expires_at
    if not order.closed_at:
        return now + timedelta(seconds=1 if order.cancelling else 2 if quiet < timedelta(minutes=1) else 10)
    if fills.is_settled(submission):
        return submission.changed_at + LATE_FILLS_WITHIN if quiet < LATE_FILLS_WITHIN else None
    return now + min(max(quiet / 4, timedelta(seconds=2)), timedelta(minutes=5)) if quiet < LOOK_BACK else None
