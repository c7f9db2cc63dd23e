"""Following each live order at its venue until nothing more can come of it. Only the venue's word ends a doubt."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.db.models import QuerySet
from django_scopes import scope

from accounts.actors import SYSTEM, Actor
from accounts.alerts import raise_alert, withdraw_alerts
from accounts.locks import tenant_lock
from accounts.models import Membership
from core import clock
from core.db import rows
from core.db.prepared import prepared
from core.errors import Refusal
from markets.venues.broker import Builder, Ticket, Unreadable, VenueOrder
from markets.venues.transport.http import VenueError
from trading.accounting import booking
from trading.custody.vault import broker_for
from trading.engine.account.trades import Trade
from trading.engine.requests import OrderRequest
from trading.live import fills, unreadable
from trading.models import Baseline, Basket, Order, Submission
from trading.models.states import OrderStatus
from trading.risk import marking
from trading.risk.officers import as_stored, require_officer

logger = logging.getLogger(__name__)

SENDER_ANSWERS_WITHIN = timedelta(seconds=12)
# To be given up for lost, an order must be absent from this many reads over this long, with the balances agreeing.
ABSENT_READS, ABSENT_FOR = 5, timedelta(minutes=5)
# The time between two reads counts toward a wait for no more than this, since the clock may have been stepped.
LONGEST_GAP = timedelta(minutes=2)
# How long a lost order or a failed trade is still looked for.
LOOK_BACK = timedelta(days=1)
LATE_FILLS_WITHIN = timedelta(minutes=1)


class Answer(NamedTuple):
    """What came of asking a venue about an order."""

    asked_at: datetime
    was_sent: bool
    answered: bool = False
    seen: VenueOrder | None = None
    misread: Unreadable | None = None


def check(order: Order) -> bool:
    """Ask the venue about an order, and book what it says. False if the venue or the credential failed."""
    with scope(tenant=order.tenant):
        submission = reloaded(order)
    if not submission.check_at:
        return True
    answer = read(submission)
    with tenant_lock(order.tenant):
        if (submission := reloaded(order)).check_at:
            with updating(submission) as unbooked:
                note_answer(submission, answer, unbooked)
    return answer.answered or not answer.was_sent


def read(submission: Submission) -> Answer:
    """Ask the venue about an order. Hold no lock meanwhile."""
    asked = Answer(clock.now(), was_sent=bool(submission.sent_at))
    try:
        return asked._replace(answered=True, seen=_ask(submission)) if asked.was_sent else asked
    except Unreadable as error:
        return asked._replace(answered=True, misread=error)
    except (VenueError, Refusal) as error:
        logger.warning("%s could not be read: %s", submission.order.uid, error)
        return asked


def note_answer(submission: Submission, answer: Answer, unbooked: list[Trade]) -> None:
    seen = answer.seen
    if not submission.sent_at:
        _lapse_unapproved(submission)
    elif answer.misread:
        unreadable.note_order(submission, answer.misread)
    elif answer.answered and not _is_outdated(answer, submission):
        _discount_gap(submission, answer.asked_at)
        submission.read_at, submission.unreadable = answer.asked_at, False
        if seen:
            note_accepted(submission, seen.id)
            if fills.apply(submission, seen, unbooked):
                submission.changed_at = clock.now()
        if seen is None or (seen.working is None and not submission.ended):
            _note_absent(submission)
        else:
            submission.absent_since, submission.absent_reads = None, 0


def withdraw_if_cancelled(order: Order) -> bool:
    """End an order that a halt or a cancel reached between its commit and its sending. True if it must not go."""
    if _still_wanted(order.pk):
        return False
    with tenant_lock(order.tenant):
        if (order := reloaded(order).order).cancelling:
            _end_unsent(order, OrderStatus.CANCELLED, f"It was not sent. {order.reason}", SYSTEM)
    return True


@prepared
def _still_wanted(order: int) -> QuerySet[Order, int]:
    return (
        Order.objects.filter(pk=order, cancel_requested_at=None, closed_at=None).order_by().values_list("pk", flat=True)
    )


def wait_is_over(submission: Submission) -> bool:
    return bool(submission.approval_expires_at and submission.approval_expires_at <= clock.now())


def note_doubt(order: Order, why: str) -> None:
    with tenant_lock(order.tenant):
        if not (submission := reloaded(order)).venue_id:
            with updating(submission):
                _doubt(submission, why)


def refuse(order: Order, refusal: Refusal, actor: Actor) -> None:
    """Reject an order that certainly is not at the venue. Call under the tenant's lock."""
    order.refusal = booking.stored_refusal(refusal)
    _end_unsent(order, OrderStatus.REJECTED, refusal.reason, actor)
    if refusal.retryable:
        # Free its key, so that the retry can use it.
        Order.objects.filter(pk=order.pk).update(idempotency_key="")


def declare_lost(order: Order, officer: Membership, reason: str) -> None:
    """Give an order up on an officer's word, when the venue cannot be asked. A fill that shows later is booked."""
    with tenant_lock(order.tenant):
        require_officer(officer)
        submission = reloaded(order)
        if submission.order.closed_at or not (submission.in_doubt or submission.order.cancelling):
            raise Refusal("order_decided", "Nothing was changed: this order is not waiting on the venue.")
        with updating(submission):
            why = f"An officer decided that it is not at the venue. {as_stored(reason)}"
            _give_up(submission, Actor.of(officer.user), why)


def reloaded(order: Order) -> Submission:
    (submission,) = _submission(order)
    return submission


@prepared
def _submission(order: Order) -> QuerySet[Submission]:
    related = ("order__market", "order__tenant", "order__account__agent", "order__account__tenant")
    return Submission.objects.select_related(*related, "venue_account__tenant").filter(pk=order)


def ticket_of(order: Order, size: Decimal, sent_at: datetime, builder: Builder | None) -> Ticket:
    request = OrderRequest.of(order)
    names = ("market", "outcome", "side", "price", "time_in_force", "post_only", "expires_at")
    copied = {name: getattr(request, name) for name in names}
    return Ticket(uid=order.uid, size=size, budget_usd=order.size_usd, created_at=sent_at, builder=builder, **copied)


@contextmanager
def updating(submission: Submission) -> Iterator[list[Trade]]:
    """Afterwards, save it with its next check, and book the trades added to the list and what it now reserves."""
    order, unbooked = submission.order, list[Trade]()

    def at_stake() -> tuple[object, ...]:
        unconfirmed = submission.check_at and submission.unconfirmed_size
        return order.closed_at, order.open_size, order.open_fee_usd, unconfirmed or 0

    before, stored = at_stake(), vars(order).copy()
    yield unbooked
    # Closing it has saved it.
    if vars(order) != stored and order.closed_at in (None, stored["closed_at"]):
        rows.save(order)
    now = clock.now()
    submission.changed_at = min(submission.changed_at, now)
    submission.check_at = _next_check(submission, now)
    rows.save(submission)
    if unbooked or at_stake() != before:
        fills.book(order, unbooked)
        if order.basket_id:
            # The worker looks again at a basket that had ended.
            Basket.objects.filter(pk=order.basket_id, check_at=None).update(check_at=now)


def _end_unsent(order: Order, status: OrderStatus, reason: str, actor: Actor) -> None:
    booking.close(order, status, reason, clock.now(), actor)
    Submission.objects.filter(order=order).update(check_at=None, in_doubt=False)
    marking.mark(order.account, [order.market])


def _ask(submission: Submission) -> VenueOrder | None:
    assert submission.sent_at
    builder = Builder(**submission.builder) if submission.builder else None
    ticket = ticket_of(submission.order, submission.size, submission.sent_at, builder)
    return broker_for(submission.venue_account).look_up(ticket, submission.reference, submission.venue_id)


def _is_outdated(answer: Answer, submission: Submission) -> bool:
    """Whether a later answer is already booked. One from the future was only read by a clock that ran fast."""
    return submission.read_at is not None and answer.asked_at < submission.read_at <= clock.now()


def _discount_gap(submission: Submission, asked_at: datetime) -> None:
    """Keep a clock step from cutting short, or drawing out, a wait after which an order's funds are freed."""
    gap = asked_at - (submission.read_at or asked_at)
    uncounted = gap - min(max(gap, timedelta()), LONGEST_GAP)
    if submission.absent_since:
        submission.absent_since += uncounted
    if submission.failed_at:
        submission.failed_at += uncounted


def _lapse_unapproved(submission: Submission) -> None:
    if not submission.order.closed_at and wait_is_over(submission):
        booking.close(submission.order, OrderStatus.EXPIRED, "Nobody approved it in time.", clock.now())


def note_accepted(submission: Submission, venue_id: str) -> None:
    """Record the venue's id for an order, if it is news."""
    if submission.venue_id or not venue_id:
        return
    order, given_up = submission.order, bool(submission.order.closed_at)
    if submission.in_doubt:
        withdraw_alerts(order.uid, SYSTEM)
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
    booking.record(order, SYSTEM, "order.placed", venue_order_id=venue_id)


def _doubt(submission: Submission, why: str) -> None:
    order = submission.order
    if not submission.in_doubt and not order.closed_at:
        submission.in_doubt = True
        order.reason = (
            f"{why} Its funds stay reserved until the venue shows what happened. Do not send it under a new key."
        )
        booking.record(order, SYSTEM, "order.unknown")
        detail = f"{order.uid}: {why} New orders in “{order.market.title}” wait until it is reconciled."
        raise_alert(
            order.tenant,
            "reconciliation",
            "A live order's outcome is unknown",
            detail,
            agent=order.account.agent,
            awaits=order.uid,
            venue=order.market.venue,
        )


def _note_absent(submission: Submission) -> None:
    now, order = clock.now(), submission.order
    assert submission.sent_at
    if order.closed_at or abs(now - submission.sent_at) < SENDER_ANSWERS_WITHIN:
        return
    if not submission.venue_id:
        _doubt(submission, "The server stopped while it was being sent.")
    submission.absent_since, submission.absent_reads = submission.absent_since or now, submission.absent_reads + 1
    agree = Baseline.objects.filter(
        pk=submission.venue_account_id, agreed_at__range=(submission.absent_since + ABSENT_FOR, now)
    )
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


def pause_while_resting(quiet: timedelta) -> timedelta:
    """The time until the next check of a working order, which has not changed for so long."""
    return timedelta(seconds=2 if quiet < timedelta(minutes=1) else 10)


def _next_check(submission: Submission, now: datetime) -> datetime | None:
    order, quiet = submission.order, now - submission.changed_at
    if not submission.sent_at:
        return None if order.closed_at else submission.approval_expires_at
    if not order.closed_at:
        return now + (timedelta(seconds=1) if order.cancelling else pause_while_resting(quiet))
    if fills.is_settled(submission):
        return submission.changed_at + LATE_FILLS_WITHIN if quiet < LATE_FILLS_WITHIN else None
    return now + min(max(quiet / 4, timedelta(seconds=2)), timedelta(minutes=5)) if quiet < LOOK_BACK else None
