"""Making a live order's books say what its venue says. Each fill is booked once, and undone only by a new entry."""

from datetime import timedelta
from decimal import Decimal

from django.db.models import Sum

from accounts.actors import SYSTEM
from accounts.alerts import raise_alert
from accounts.models import Mode
from core import clock
from core.amounts import CENT, ZERO, plain, round_up
from markets.pricing.book import Side
from markets.pricing.time_in_force import RESTING
from markets.venues.broker import Finality, VenueFill, VenueOrder
from trading.models import Fill, HaltKind, LedgerEntry, Order, Position, Submission
from trading.orders import booking
from trading.orders.states import TRANSITIONS, OrderStatus
from trading.risk import halts

BOOKED = (Finality.PROVISIONAL, Finality.FINAL)
# A failed trade can still be confirmed, so its funds stay reserved for this long.
FAILED_HELD_FOR = timedelta(hours=1)
EXPIRY_SKEW = timedelta(seconds=5)


def is_settled(submission: Submission) -> bool:
    return submission.ended and all(state == Finality.FINAL for state in submission.finality.values())


def apply(submission: Submission, seen: VenueOrder) -> bool:
    """Under the tenant's lock. Returns whether anything changed."""
    order, now = submission.order, clock.now()
    before = dict(submission.finality), submission.matched_size, submission.ended
    # Reads lag, so an order that has been seen to end never works again, and its count never falls.
    submission.ended = submission.ended or seen.working is False
    submission.matched_size = max(submission.matched_size, seen.filled_size)
    for fill in seen.fills:
        _apply_fill(submission, fill)
    news = before != (submission.finality, submission.matched_size, submission.ended)
    if order.closed_at and seen.working and not submission.ended:
        order.cancel_requested_at = now
    elif order.closed_at and not news:
        return False

    def size_of(state: Finality) -> Decimal:
        return sum((fill.size for fill in seen.fills if submission.finality.get(fill.id) == state), ZERO)

    submission.unconfirmed_size = size_of(Finality.PROVISIONAL)
    submission.unconfirmed_basis_usd = _basis(order, submission.unconfirmed_size) or ZERO
    failed = size_of(Finality.FAILED)
    held = failed if submission.failed_at and now < submission.failed_at + FAILED_HELD_FOR else ZERO
    # An order's own count of what it matched can be ahead of the list of its fills, or off by a rounding.
    to_come = (submission.matched_size if submission.ended else submission.size) - order.filled_size - failed
    state = order.status, order.open_size
    _restate(submission, held + (to_come if to_come >= CENT else ZERO), bool(held))
    return news or state != (order.status, order.open_size)


def _basis(order: Order, size: Decimal) -> Decimal | None:
    """What this many of the shares that the order sold had cost."""
    if order.side == Side.BUY or not size:
        return None
    released = LedgerEntry.objects.filter(order=order, kind="cost_of_sale").aggregate(usd=Sum("amount_usd"))["usd"]
    sold = Fill.objects.filter(order=order, size__gt=0).aggregate(size=Sum("size"))["size"]
    return round_up((released or ZERO) * size / sold)


def _apply_fill(submission: Submission, fill: VenueFill) -> None:
    order, was = submission.order, submission.finality.get(fill.id)
    late_match = was == Finality.FAILED and fill.finality == Finality.PROVISIONAL
    if was in (fill.finality, Finality.FINAL) or late_match or not fill.size:
        return
    if fill.finality in BOOKED and was not in BOOKED:
        amounts = {"size": fill.size, "cash_usd": fill.cash_usd, "fee_usd": fill.fee_usd}
        if not _book(order, Fill(price=fill.price, **amounts, maker=fill.maker, venue_fill_id=fill.id, at=fill.at)):
            return
        if was == Finality.FAILED:
            _alert(order, "A live trade that had failed is confirmed", f"{plain(fill.size)} shares are booked again.")
    elif fill.finality == Finality.FAILED:
        if was in BOOKED and not _book(order, _reversal(order, fill.id)):
            return
        submission.failed_at = clock.now()
        _alert(order, "A live trade failed", f"{plain(fill.size)} shares are not booked. It may yet be confirmed.")
    submission.finality[fill.id] = fill.finality


def _reversal(order: Order, fill_id: str) -> Fill:
    booked = Fill.objects.filter(order=order, venue_fill_id=fill_id).latest("pk")
    amounts = {name: -getattr(booked, name) for name in ("size", "cash_usd", "fee_usd")}
    return Fill(price=booked.price, **amounts, maker=booked.maker, venue_fill_id=fill_id, at=clock.now())


def _book(order: Order, fill: Fill) -> bool:
    leaving = fill.size if order.side == Side.SELL else -fill.size
    held = Position.objects.filter(account=order.account, market=order.market, outcome=order.outcome, size__gte=leaving)
    if leaving > 0 and not held.exists():
        reason = f"The venue took {plain(leaving)} shares for {order.uid} that {order.account.agent} no longer holds."
        halts.halt(order.tenant, HaltKind.FULL, actor=SYSTEM, mode=Mode.LIVE, venue=order.market.venue, reason=reason)
        order.refresh_from_db(fields=["cancel_requested_at", "reason"])
        return False
    # A reversal puts the position's cost back as it was.
    basis = (
        None
        if fill.size > 0
        else _basis(order, -fill.size)
        if order.side == Side.SELL
        else -fill.cash_usd - fill.fee_usd
    )
    booking.book_fills(order, [fill], SYSTEM, basis=basis, venue_fill_id=fill.venue_fill_id)
    return True


def _restate(submission: Submission, open_size: Decimal, failed: bool) -> None:
    order = submission.order
    works = bool(open_size) or not submission.ended
    if works:
        status = (
            OrderStatus.UNKNOWN if failed else OrderStatus.PARTIALLY_FILLED if order.filled_size else OrderStatus.OPEN
        )
    else:
        status, reason = _ending(submission)
        if order.closed_at and status == order.status:
            return
    if status != order.status and status not in TRANSITIONS[order.status]:
        order.move_to(OrderStatus.UNKNOWN)
    if not works:
        booking.close(order, status, reason, clock.now())
        booking.request_cancel(Order.objects.filter(twin_of=order), SYSTEM, "Its live order ended.")
        return
    order.move_to(status)
    order.closed_at, order.open_size = None, open_size
    order.open_fee_usd = round_up(submission.fee_bound_usd * open_size / submission.size)
    order.save()


def _ending(submission: Submission) -> tuple[OrderStatus, str]:
    order = submission.order
    spent = submission.budget_usd is not None and order.filled_usd > submission.budget_usd - CENT
    if spent or (submission.budget_usd is None and order.filled_size >= submission.size):
        return OrderStatus.FILLED, ""
    if Finality.FAILED in submission.finality.values():
        return OrderStatus.CANCELLED, "A trade of it failed at the venue."
    if order.time_in_force not in RESTING:
        status = OrderStatus.PARTIALLY_FILLED if order.filled_size else OrderStatus.CANCELLED
        return status, "The venue cancelled what it could not fill at once."
    ended_at = order.closed_at or clock.now()
    if order.cancel_requested_at:
        return OrderStatus.CANCELLED, order.reason
    if order.expires_at and ended_at > order.expires_at - EXPIRY_SKEW:
        return OrderStatus.EXPIRED, "It reached expires_at."
    return OrderStatus.CANCELLED, "The venue cancelled it."


def _alert(order: Order, title: str, detail: str) -> None:
    raise_alert(order.tenant, "reconciliation", title, f"{order.uid}: {detail}", agent=order.account.agent)
