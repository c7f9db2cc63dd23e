"""Everything that a live order needs before it may be sent."""

from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal

from django.conf import settings
from django.db.models import Q, Sum

from accounts.models import Mode
from core import clock
from core.amounts import MICRO, ZERO, round_down, round_up
from core.errors import Refusal, invalid
from markets import feed
from markets.access import View
from markets.books.prices import SeenBook, require_books
from markets.pricing.book import OrderBook, Side
from markets.pricing.terms import Terms
from markets.venues.broker import Broker, Builder, Sealed, Ticket
from markets.venues.http import VenueError
from trading.accounting import marking
from trading.accounting.portfolio import load_portfolio, refresh_held_books
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for
from trading.live import grants
from trading.models import Account, Grant, Order, Submission
from trading.orders import common as orders
from trading.orders import venue_rules
from trading.orders.requests import OrderRequest
from trading.orders.states import OrderStatus
from trading.paper import matching
from trading.risk import gate
from trading.risk.exposure import Trade
from trading.risk.usage import ceilings_over


@dataclass(frozen=True)
class Conditions:
    """What was learned from the venue, before any lock was taken."""

    venue_account: VenueAccount
    broker: Broker
    terms: Terms
    book: SeenBook
    builder: Builder | None


@dataclass(frozen=True)
class Cleared:
    pending: Trade
    # None for an order that only reduces, which needs none.
    grant: Grant | None
    needs_approval: bool


def require_live_trading() -> None:
    if not settings.CONFIG.live_trading_enabled:
        raise Refusal(
            "live_trading_disabled", "Live trading is off on this deployment. Only its operator can turn it on."
        )


def no_grant() -> Refusal:
    reason = "This agent has no active live grant, so it can only cancel and reduce. A risk officer can give one."
    return Refusal("no_grant", reason)


def usable_account(venue: str) -> VenueAccount:
    account = VenueAccount.objects.select_related("tenant").filter(venue=venue).first() or VenueAccount(venue=venue)
    if not account.usable:
        raise Refusal("no_credential", f"{account.obstacle} A risk officer can see to it under Venues.")
    return account


def consult_venue(account: Account, request: OrderRequest, view: View, arrived: datetime) -> Conditions:
    require_live_trading()
    market, venue_account = request.market, usable_account(request.market.venue)
    refresh_held_books(account, arrived - orders.MARKS_FRESH_FOR, besides=market)
    terms = feed.current_terms(market, arrived)
    venue_rules.check_market(request, terms, arrived)
    feed.current_book(market, arrived)
    broker = broker_for(venue_account)
    try:
        builder = broker.builder()
    except VenueError as error:
        raise nothing_sent(error) from None
    return Conditions(venue_account, broker, terms, require_books([market], view)[market.pk], builder)


def nothing_sent(error: VenueError) -> Refusal:
    return Refusal("venue_unavailable", f"Nothing was sent: {error}.", retryable=error.retryable)


def vet(account: Account, request: OrderRequest, given: Conditions, view: View, *, dry_run: bool = False) -> Cleared:
    """Under the tenant's lock. The whole order is taken to fill at its limit, since nobody knows what will."""
    market, terms, book = request.market, given.terms, given.book.levels
    if usable_account(market.venue).entered_at != given.venue_account.entered_at:
        raise Refusal("credential_changed", "The venue credential was changed just now.", retryable=True)
    orders.check_unresolved(market)
    if book.crossed:
        raise feed.stale_book()
    portfolio = load_portfolio(account, view, clock.now(), also=[market])
    ceilings = ceilings_over(portfolio, view, also=[market])
    for ceiling in () if dry_run else ceilings:
        marking.record_loss(ceiling)

    assert request.price
    pending = _with_builder_fee(_pending(request, terms), request, given.builder)
    sellable = portfolio.exposure.sellable(request.contract) - _unconfirmed(account, request)
    venue_rules.check_post_only(request, terms, book)
    if request.side == Side.SELL:
        venue_rules.check_holding(pending.size, max(sellable, ZERO))
    order_usd = request.size_usd or round_up(pending.size * request.price)
    venue_rules.check_size(request, terms, pending.size, order_usd, sellable)
    proposal = gate.Proposal(
        market=market,
        trade=request.at_its_limit(ZERO, None),
        pending=pending,
        rests=request.may_rest,
        order_usd=order_usd,
        past_best_quote=_past_best_quote(request, book),
        portfolio=portfolio,
        ceilings=ceilings,
    )
    grant = None if proposal.reduces else _require_grant(account)
    gate.check(proposal)
    _check_market_is_clear(request)
    matching.check_fillable(request, matching.match(request, terms, book, None))
    threshold = grant.approval_above_usd if grant else None
    return Cleared(pending, grant, threshold is not None and order_usd > threshold)


def seal(order: Order, size: Decimal, given: Conditions, now: datetime) -> Sealed:
    return given.broker.seal(ticket_of(order, size, now, given.builder), given.terms)


def ticket_of(order: Order, size: Decimal, sent_at: datetime, builder: Builder | None) -> Ticket:
    request = OrderRequest.of(order)
    names = ("market", "outcome", "side", "price", "time_in_force", "post_only", "expires_at")
    copied = {name: getattr(request, name) for name in names}
    return Ticket(uid=order.uid, size=size, budget_usd=order.size_usd, created_at=sent_at, builder=builder, **copied)


def _pending(request: OrderRequest, terms: Terms) -> Trade:
    assert request.price
    assert terms.fee
    in_cash = request.side == Side.BUY and not request.may_rest and terms.lots.min_cash_buy
    step = terms.lots.cash_buy_step if in_cash else terms.lots.size_step
    size = request.size or round_down((request.size_usd or ZERO) / request.price, step)
    if not size:
        raise invalid("size_usd", "it does not cover one share at this price")
    pending = request.at_its_limit(size, terms.fee)
    if not in_cash:
        return pending
    # The venue spends all of the cash. A better price then buys more shares, and the fee is on shares.
    most = round_up(pending.cash * terms.fee.per_share(MICRO) / MICRO)
    return Trade(pending.event, pending.contract, pending.side, size, pending.cash, max(pending.fee, most))


def _with_builder_fee(pending: Trade, request: OrderRequest, builder: Builder | None) -> Trade:
    if not builder:
        return pending
    rate = max(builder.rate(maker=False), builder.rate(maker=request.may_rest))
    return replace(pending, fee=pending.fee + round_up(pending.cash * rate))


def _unconfirmed(account: Account, request: OrderRequest) -> Decimal:
    """Shares whose purchase can still fail."""
    bought = {"order__account": account, "order__market": request.market, "order__outcome": request.outcome}
    buys = Submission.objects.filter(**bought, order__side=Side.BUY, check_at__isnull=False)
    return buys.aggregate(size=Sum("unconfirmed_size"))["size"] or ZERO


def _past_best_quote(request: OrderRequest, book: OrderBook) -> Decimal:
    offered, sign = book.view(request.outcome).facing(request.side), 1 if request.side == Side.BUY else -1
    return max(sign * (request.price - offered[0].price), ZERO) if offered and request.price else ZERO


def _require_grant(account: Account) -> Grant:
    if not (grant := grants.active_grant(account.agent)):
        raise no_grant()
    if unset := grants.unset_tenant_limits():
        reason = f"Live trading needs limits on the team's agents together. A risk officer must set {', '.join(unset)}."
        raise Refusal("tenant_limits_unset", reason)
    return grant


def _check_market_is_clear(request: OrderRequest) -> None:
    """Of the orders of every agent that shares the venue account."""
    assert request.price
    here = Order.objects.filter(account__mode=Mode.LIVE, market=request.market, closed_at=None)
    # One that is merely on its way holds nobody up, unless its sender has died.
    unanswered = Q(submission__venue_id="", submission__sent_at__lt=clock.now() - orders.DUPLICATE_WINDOW)
    if doubtful := here.filter(Q(submission__in_doubt=True) | unanswered).first():
        reason = f"Nothing was sent: the venue has yet to say what became of {doubtful.uid} in this market."
        raise Refusal("awaiting_reconciliation", reason, retryable=True, retry_after_seconds=5)
    at_venue = here.exclude(status=OrderStatus.PENDING_APPROVAL).exclude(submission__ended=True)
    orders.check_no_cross(request, request.price, list(at_venue.select_related("market", "account__agent")))
