"""Executing an order with real money: the intent is committed first, and then it is sent, once."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet, Subquery

from accounts.actors import SYSTEM, Actor
from accounts.alerts import raise_alert, withdraw_alerts
from accounts.locks import tenant_lock
from accounts.models import Mode
from core import clock
from core.amounts import ZERO, dollars, plain
from core.background.isolation import isolated
from core.db import rows
from core.db.prepared import first, prepared
from core.db.transactions import LockTimeout
from core.errors import Refusal, invalid
from markets import feed
from markets.access import View
from markets.books.prices import require_books
from markets.models import Market
from markets.pricing.terms import Terms
from markets.pricing.time_in_force import TimeInForce
from markets.venues.broker import Broker, Builder, Declined, ExpiresTooSoon, OutcomeUnknown, Sealed, Unreadable
from markets.venues.transport.http import LIVE_ORDER, REQUEST, Urgency, VenueError
from trading import venue_cancels
from trading.accounting import booking
from trading.accounting.queries import followed_submissions
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for
from trading.engine import venue_rules
from trading.engine.decide import Controls, Decision, Snapshot
from trading.engine.requests import OrderRequest
from trading.graduation import grants
from trading.live import balances, expiry, heartbeats, tracking, twins, unreadable
from trading.models import Account, Baseline, Fill, Grant, Order, Submission
from trading.models.states import OrderStatus
from trading.orders import precheck
from trading.orders.duplicates import DUPLICATE_WINDOW
from trading.orders.placing import no_grant, require_live_trading
from trading.risk import halts

APPROVAL_WAIT = timedelta(minutes=15)
# An order that was held up for longer may already have been given up for lost.
SEND_WITHIN = timedelta(seconds=10)


@dataclass
class LiveExecution:
    request: OrderRequest
    # The officer's reason, for an order that has been waiting for approval.
    approval: str | None = None
    by_officer: bool = False
    mode = Mode.LIVE

    venue_account: Any = field(init=False)
    broker: Broker = field(init=False)
    builder: Builder | None = field(init=False)
    snapshot: Snapshot = field(init=False)
    grant: Grant | None = field(init=False)
    max_order_hours: Decimal | None = field(init=False)

    def consult(self, account: Account, arrived: datetime) -> Snapshot:
        snapshot = self._read_venue(account, arrived, LIVE_ORDER)
        # Refused early, or an agent without a grant could have any number of markets' balances followed.
        if not self.venue_account.granted and not precheck.may_close(account, self.request):
            raise no_grant()
        try:
            balances.take_baseline(self.venue_account, self.broker, self.request.market, self.venue_account.used_at)
        except VenueError as error:
            if isinstance(error, Unreadable):
                unreadable.note_balances(self.venue_account, error)
            raise nothing_sent(error) from None
        return snapshot

    def look(self, account: Account, view: View, now: datetime) -> Snapshot:
        market = self.request.market
        snapshot, book = self._read_venue(account, now, REQUEST), require_books([market], view)[market.pk]
        return replace(snapshot, book=book.levels, as_of=book.as_of)

    def restrict(self, account: Account, controls: Controls) -> Controls:
        market = self.request.market
        if _usable_account(account, market.venue).entered_at != self.venue_account.entered_at:
            raise Refusal("credential_changed", "The venue credential was changed just now.", retryable=True)
        self.grant, self.max_order_hours = grants.active_grant(account.agent), controls.tightest("max_order_hours")
        shared = next((limit.policy for limit in controls.limits if limit.policy.scope == "tenant"), None)
        if not self.grant:
            controls = replace(controls, without_grant=no_grant())
        elif unset := [name for name in grants.NEEDED_OF_THE_TENANT if getattr(shared, name, None) is None]:
            reason = (
                f"Live trading needs limits on the team's agents together. A risk officer must set {', '.join(unset)}."
            )
            controls = replace(controls, without_grant=Refusal("tenant_limits_unset", reason))
        else:
            controls = replace(controls, approval_above_usd=self.grant.approval_above_usd)
        if self.by_officer:
            controls = replace(
                controls, by_hand=True, halts=tuple(halt for halt in controls.halts if not halt.teams_own)
            )
        sent = [row for row in _followed_in(account.tenant_id, market.pk) if row.sent_at]
        return replace(
            controls,
            approved=self.approval is not None,
            at_venue=tuple(row.order.working for row in sent if not row.ended),
            in_doubt=next((row.order.uid for row in sent if _is_in_doubt(row)), ""),
        )

    def rehearse(self, order: Order, decision: Decision) -> list[Fill]:
        # Only a dry run checks the venue's cash. A real order leaves that to the venue.
        with suppress(VenueError):
            self.check_venue_cash(decision.match.pending.cost, "This order")
        self._seal(order, decision, clock.now())
        order.status = OrderStatus.PENDING_APPROVAL if decision.needs_approval else OrderStatus.OPEN
        order.reason = decision.needs_approval
        return []

    def admit(self, order: Order, decision: Decision, actor: Actor) -> list[Fill]:
        now, pending = clock.now(), decision.match.pending
        # Also for one that must wait, so that nobody is asked to approve what the venue cannot take.
        sealed, grant, is_new = self._seal(order, decision, now), None if decision.reduces else self.grant, not order.pk
        if self.approval is not None:
            order.reason = self.approval
            booking.record(order, actor, "order.approved")
            withdraw_alerts(order.uid, actor)
        submission = Submission(tenant_id=order.tenant_id) if is_new else order.submission
        submission.venue_account, submission.grant = self.venue_account, grant
        submission.builder = asdict(self.builder) if self.builder else None
        submission.size, submission.budget_usd = sealed.size or pending.size, sealed.budget_usd
        submission.fee_bound_usd = pending.fee
        if decision.needs_approval:
            order.status, order.reason = OrderStatus.PENDING_APPROVAL, decision.needs_approval
            wait_until = min(filter(None, (now + APPROVAL_WAIT, order.expires_at)))
            submission.check_at = submission.approval_expires_at = wait_until
        else:
            order.move_to(OrderStatus.UNKNOWN)
            order.reason, submission.reference, submission.body = "It is being sent.", sealed.reference, sealed.body
            submission.sent_at = submission.changed_at = now
            submission.check_at = now + tracking.SENDER_ANSWERS_WITHIN
        rows.save(order)
        submission.order = order
        submission.save(force_insert=is_new)
        action = "order.awaiting_approval" if decision.needs_approval else "order.sending"
        booking.record(order, actor, action, grant_id=grant and grant.uid, reference=submission.reference or None)
        if decision.needs_approval:
            _ask_for_approval(order)
        return []

    def submit(self, order: Order, fills: list[Fill]) -> tuple[Order, list[Fill]]:
        if order.status != OrderStatus.PENDING_APPROVAL:
            # It is committed and may be at the venue, so its sender must not hear "try again". The worker follows it.
            with suppress(LockTimeout):
                order = _send(order, self.broker, self.snapshot)
        return order, list(order.fills.all()) if order.submission.finality else []

    def follow_up(self, order: Order) -> Order:
        if not order.closed_at:
            with suppress(LockTimeout):
                tracking.check(order)
        return Order.objects.select_related("market", "account").get(pk=order.pk)

    def check_venue_cash(self, cost: Decimal, what: str) -> None:
        """Kalshi holds cash by shard, and only this market's counts. Raises `VenueError` if the venue will not say."""
        if cost and cost > (cash := self.broker.cash(self.request.market)):
            reason = f"{what} needs {dollars(cost)}, and {self.venue_account} has {dollars(cash)} for this market."
            raise Refusal("insufficient_cash", reason, limit_name="venue_cash_usd", limit=cash, attempted=cost)

    def _read_venue(self, account: Account, arrived: datetime, urgency: Urgency) -> Snapshot:
        require_live_trading()
        request, market = self.request, self.request.market
        self.venue_account = _usable_account(account, market.venue)
        terms = feed.current_terms(market, arrived, urgency)
        venue_rules.check_market(request, terms, arrived)
        if request.probability is not None and self.approval is None:
            terms = _with_proposal(market, terms, urgency)
        book, self.broker = feed.current_book(market, arrived, urgency), broker_for(self.venue_account)
        try:
            self.builder = builder = self.broker.builder()
        except VenueError as error:
            raise nothing_sent(error) from None
        rate = max(builder.rate(maker=False), builder.rate(maker=request.may_rest)) if builder else ZERO
        self.snapshot = Snapshot(terms, book.levels, book.as_of, feed.is_simulated(market), rate)
        return self.snapshot

    def _seal(self, order: Order, decision: Decision, now: datetime) -> Sealed:
        pending, latest = decision.match.pending, expiry.deadline(now, self.grant, self.max_order_hours)
        expires_at = min(order.expires_at or latest.at, latest.at) if self.request.may_rest else None
        ticket = replace(tracking.ticket_of(order, pending.size, now, self.builder), expires_at=expires_at)
        try:
            sealed = self.broker.seal(ticket, self.snapshot.terms)
        except ExpiresTooSoon as refusal:
            if expires_at == order.expires_at:
                raise
            problem = f"it cannot rest, since its expiry must keep within {latest.cause}, and {refusal.rule}"
            raise invalid("time_in_force", problem, (TimeInForce.IOC, TimeInForce.FOK)) from None
        order.venue_expires_at = expires_at
        order.open_size, order.open_fee_usd = pending.size, pending.fee
        return sealed


def builder_rate(account: Account, venue: str) -> Decimal:
    """What the team's builder code adds to a taker's fee, as a share of its cash."""
    try:
        builder = broker_for(_usable_account(account, venue)).builder()
    except VenueError as error:
        raise nothing_sent(error) from None
    return builder.rate(maker=False) if builder else ZERO


def _usable_account(account: Account, venue: str) -> VenueAccount:
    """The tenant's account at the venue, with its baseline's `used_at` and whether the agent is `granted`."""
    at_venue = first(_venue_account(venue, account.agent_id, clock.now())) or VenueAccount(venue=venue)
    if not at_venue.usable:
        raise Refusal("no_credential", f"{at_venue.obstacle} A risk officer can see to it under Venues.")
    return at_venue


@prepared
def _venue_account(venue: str, agent: int, now: datetime) -> QuerySet[VenueAccount]:
    known = VenueAccount.objects.filter(venue=venue).select_related("tenant")
    return known.annotate(
        used_at=Subquery(Baseline.objects.filter(pk=OuterRef("pk")).values("used_at")),
        granted=Exists(grants.active_at(now).filter(agent=agent)),
    )


def _with_proposal(market: Market, terms: Terms, urgency: Urgency) -> Terms:
    """Only the order's forecast needs it, so a venue that will not say costs that its score, and stops no order."""
    try:
        return feed.with_proposal(market, terms, urgency)
    except Refusal:
        return replace(terms, result_proposed=True)


def nothing_sent(error: VenueError) -> Refusal:
    return Refusal("venue_unavailable", f"Nothing was sent: {error}.", retryable=error.retryable)


@prepared
def _followed_in(tenant: int, market: int) -> QuerySet[Submission]:
    """The working orders of every agent that shares the venue account."""
    working = followed_submissions().filter(market=market, tenant_key=tenant, order__closed_at=None)
    return working.select_related("order__market", "order__account__agent")


def _is_in_doubt(submission: Submission) -> bool:
    """Whether the venue may or may not have it. One that is merely on its way is not, unless its sender has died."""
    overdue = submission.sent_at is not None and submission.sent_at < clock.now() - DUPLICATE_WINDOW
    return submission.in_doubt or (overdue and not submission.venue_id)


def _ask_for_approval(order: Order) -> None:
    agent = order.account.agent
    what = f"{order.side} {plain(order.open_size)} {order.outcome_name} at {plain(order.price or ZERO)}"
    title = f"A live order of {agent} is waiting for approval"
    detail = f"{order.uid} would {what} in “{order.market.title}”. {order.reason} Decide it within 15 minutes."
    raise_alert(order.tenant, "approval", title, detail, agent=agent, awaits=order.uid, venue=order.market.venue)


def _send(order: Order, broker: Broker, snapshot: Snapshot) -> Order:
    """Send it once, and return it as the venue then shows it."""
    order, _ = transmit(order, broker)
    return order if order.closed_at else read_back(order, snapshot)


def transmit(order: Order, broker: Broker) -> tuple[Order, Decimal | None]:
    """Send it once. Returns it, ended if it never got to the venue, and the shares that the answer says it matched."""
    sent = order.submission
    assert sent.sent_at
    if order.expiry:
        heartbeats.send_if_about_to_trip(sent.venue_account)
    if tracking.withdraw_if_cancelled(order):
        return tracking.reloaded(order).order, None
    try:
        if abs(clock.now() - sent.sent_at) > SEND_WITHIN:
            raise Declined("The server was held up, or its clock was set, so nothing was sent.", retryable=True)
        sent.venue_id, matched = broker.send(Sealed(sent.reference, sent.body or {}))
    except Declined as declined:
        return _note_declined(order, declined), None
    except OutcomeUnknown as silence:
        tracking.note_doubt(order, str(silence))
        return order, None
    return order, matched


def read_back(order: Order, snapshot: Snapshot, matched: Decimal = ZERO) -> Order:
    """Ask the venue about an order that has just been sent, and book that with its twin.

    Reads lag, so it does not end with fewer shares than the venue's answer said it had `matched`.
    """
    sent = order.submission
    sent.matched_size = matched
    # Until this is recorded, a cancel finds the order by its reference.
    answer, recorded = tracking.read(sent), None
    if answer.seen and answer.seen.filled_size < matched:
        # As news, it reopens an order that another process has just ended on a read that lagged too.
        answer = answer._replace(seen=replace(answer.seen, filled_size=matched))
    # A twin only measures. If it fails, what became of real money must still be recorded.
    with isolated(f"The twin of {order.uid}"):
        recorded = _record_sent(sent, answer, snapshot)
    order = recorded or _record_sent(sent, answer, None)
    if order.cancelling:
        # A halt or a cancel came while it was on its way.
        venue_cancels.send(Order.objects.filter(pk=order.pk)).wait()
        tracking.check(order)
        return tracking.reloaded(order).order
    if order.expiry and not order.closed_at and not order.submission.ended:
        # Now, or a server that stops within seconds would leave it with no dead-man switch.
        heartbeats.send(order.submission.venue_account)
    return order


def _record_sent(sent: Submission, answer: tracking.Answer, for_twin: Snapshot | None) -> Order:
    with tenant_lock(sent.order.account.tenant):
        submission = tracking.reloaded(sent.order)
        if for_twin:
            twins.place_twin(submission, for_twin)
        with tracking.updating(submission) as unbooked:
            tracking.note_accepted(submission, sent.venue_id)
            tracking.note_answer(submission, answer, unbooked)
            submission.matched_size = max(submission.matched_size, sent.matched_size)
    return submission.order


def _note_declined(order: Order, declined: Declined) -> Order:
    with tenant_lock(order.tenant):
        order = tracking.reloaded(order).order
        refusal = Refusal("venue_rejected", str(declined), retryable=declined.retryable, **declined.details)
        tracking.refuse(order, refusal, SYSTEM)
        if declined.stops_account:
            halts.halt_venue_account(order.tenant, order.market.venue, str(declined))
    return order
