"""Buying several legs on paper. No venue fills them together, so they go one by one and any of them can miss."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property

from accounts.actors import SYSTEM
from accounts.audit import trail
from accounts.auth.callers import Trader
from accounts.locks import tenant_lock
from accounts.models import Mode
from core import clock
from core.amounts import MICRO, ONE, ZERO, plain, round_down
from core.db.transactions import LOCK_WAIT_SECONDS, LockTimeout, lock_wait
from core.errors import Refusal, invalid
from markets import feed
from markets.access import View
from markets.estimates import Estimate, WantedLeg, estimate, worlds_of
from markets.mispricing.find import opportunity_legs
from markets.models import Market, Match
from markets.pricing.baskets import Purchase
from markets.pricing.book import Side
from markets.pricing.outcomes import Contract
from markets.pricing.time_in_force import TimeInForce
from markets.pricing.worlds import World, worst_payout
from trading.accounting import booking, clusters, queries
from trading.accounting.booking import OrderRejected
from trading.accounting.history import paper_account
from trading.engine import gate
from trading.engine.decide import Snapshot, decide
from trading.engine.liquidity import available
from trading.engine.requests import OrderRequest
from trading.engine.trades import Trade
from trading.models import Account, Basket, Cluster, Order
from trading.models.orders import HAS_KEY
from trading.orders import placing
from trading.orders.duplicates import DUPLICATE_WINDOW, key_conflict
from trading.orders.placing import Placement, RemainingLegs
from trading.paper.execution import PaperExecution
from trading.risk import marking

MOST_LEGS = 60


@dataclass(frozen=True, kw_only=True)
class BasketRequest:
    opportunity_id: str = ""
    legs: tuple[WantedLeg, ...] = ()
    size_usd: Decimal
    event_budget_usd: Decimal | None = None
    idempotency_key: str = ""

    def __post_init__(self) -> None:
        if bool(self.opportunity_id) == bool(self.legs):
            raise invalid("legs", "give exactly one of opportunity_id and legs")

    @property
    def contents(self) -> str:
        amounts = [
            self.size_usd,
            self.event_budget_usd,
            *(x for leg in self.legs for x in (leg.max_size, leg.limit_price)),
        ]
        parts = [
            self.opportunity_id,
            [(leg.market.pk, leg.outcome) for leg in self.legs],
            [x and plain(x) for x in amounts],
        ]
        return hashlib.sha256(repr(parts).encode()).hexdigest()


@dataclass(frozen=True)
class Leg:
    market: Market
    purchase: Purchase

    def scaled(self, scale: Decimal) -> "Leg":
        size = round_down((self.purchase.size * scale).quantize(MICRO), self.purchase.offer.terms.lots.size_step)
        return Leg(self.market, self.purchase.part(size))

    @property
    def trade(self) -> Trade:
        bought = self.purchase
        return Trade(
            self.market.event_id, bought.offer.contract, Side.BUY, bought.size, bought.notional, bought.fee or ZERO
        )


@dataclass(frozen=True)
class BasketPlacement:
    basket: Basket
    legs: list[Placement]
    repeated: bool = False
    # What a dry run was priced on.
    priced: Estimate | None = None

    @property
    def orders(self) -> list[Order]:
        return [leg.order for leg in self.legs]

    @property
    def in_progress(self) -> bool:
        return not self.basket.finished_at and self.basket.created_at > clock.now() - Basket.TAKES_AT_MOST

    @property
    def cost_usd(self) -> Decimal:
        return sum((order.filled_usd + order.fees_usd for order in self.orders), ZERO)

    @cached_property
    def markets(self) -> list[Market]:
        pks = [row["market"] for row in self.basket.plan]
        if self.priced:
            return [self.priced.markets[pk] for pk in dict.fromkeys(pks)]
        return list(Market.objects.filter(pk__in=pks).select_related("event"))

    @property
    def worlds(self) -> tuple[list[World], list[Match]]:
        return (self.priced.worlds, self.priced.matches) if self.priced else worlds_of(self.markets)


def place_paper_basket(trader: Trader, request: BasketRequest, view: View, arrived: datetime) -> BasketPlacement:
    """Rehearse the basket, and send its legs. One that the gate would stop half way is refused whole."""
    account = paper_account(trader)
    if earlier := _earlier_basket(account, request, arrived):
        return earlier
    try:
        legs, priced, _ = _rehearse(account, request, replace(view, delay=timedelta()), dry_run=False)
    except Refusal as refusal:
        # A duplicate of it may have taken the very size that this one found missing.
        if earlier := _earlier_basket(account, request, arrived):
            return earlier
        raise placing.as_seen(refusal, view) from None
    with tenant_lock(trader.tenant):
        if earlier := _earlier_basket(account, request, arrived):
            return earlier
        basket = _new_basket(account, request, legs, priced)
        basket.save()
        data = {"mode": Mode.PAPER, "opportunity_id": request.opportunity_id or None, "legs": len(legs)}
        trail.record(trader.tenant, trader.actor, "basket.placed", agent=trader.agent, subject=basket.uid, data=data)
    _send(trader, basket, request, legs, priced, view)
    # Legs may have filled, so its sender must not hear "try again".
    with suppress(LockTimeout), lock_wait(LOCK_WAIT_SECONDS):
        _finish(trader, basket, [leg.market for leg in legs])
    return BasketPlacement(basket, _legs_of(basket))


def preview_paper_basket(trader: Trader, request: BasketRequest, view: View) -> BasketPlacement:
    account = paper_account(trader)
    if request.idempotency_key and (earlier := _earlier_basket(account, request, clock.now())):
        return earlier
    return _rehearse(account, request, view, dry_run=True)[2]


def _earlier_basket(account: Account, request: BasketRequest, arrived: datetime) -> BasketPlacement | None:
    baskets = Basket.objects.filter(account=account)
    if request.idempotency_key:
        basket = baskets.filter(HAS_KEY, idempotency_key=request.idempotency_key).first()
    else:
        recent = baskets.filter(contents=request.contents, created_at__gte=arrived - DUPLICATE_WINDOW)
        basket = recent.order_by("created_at").first()
    if basket and basket.contents != request.contents:
        raise key_conflict(basket.uid)
    return BasketPlacement(basket, _legs_of(basket), repeated=True) if basket else None


def _legs_of(basket: Basket) -> list[Placement]:
    orders = queries.unscoped(Order).filter(basket=basket).select_related("market", "account", "basket").order_by("pk")
    return [Placement(order, list(order.fills.all()), order.created_at) for order in orders]


def _rehearse(
    account: Account, request: BasketRequest, view: View, *, dry_run: bool
) -> tuple[list[Leg], Estimate, BasketPlacement]:
    """Plan the legs, and decide each on the account as those before it would leave it."""
    wanted = request.legs or opportunity_legs(request.opportunity_id, view)
    if len(wanted) > MOST_LEGS:
        raise invalid("legs", f"a basket has at most {MOST_LEGS}")
    markets = [leg.market for leg in wanted]
    if not dry_run:
        clusters.relate_to_record(account, markets)
    marks_are_old = marking.with_old_marks(account, clock.now()).filter(value_usd__gt=0).exists()
    portfolio, controls = placing.load_unlocked(account, markets, view, marks_are_old)
    state = portfolio.state
    for market in markets:
        gate.check_halts(controls.halts, market.venue, reduces=False)
    gate.check_order_rates([limit.plus(state.usage) for limit in controls.limits])
    priced = estimate(wanted, request.size_usd, view, lambda pk, book: available(book, state.markets[pk].consumed))
    legs = _legs(priced, request)
    controls = replace(controls, in_arbitrage=_worst_result(legs, priced) > 0)

    basket, placed = _new_basket(account, request, legs, priced), []
    basket.finished_at = basket.created_at
    simulated = {venue: feed.is_simulated(market) for venue, market in {row.venue: row for row in markets}.items()}
    for index, leg in enumerate(legs):
        (wanted_order, remaining), book = _first_of(legs[index:], basket, request), priced.books[leg.market.pk]
        snapshot = Snapshot(leg.purchase.offer.terms, book.levels, book.as_of, simulated[leg.market.venue])
        try:
            decision = decide(state, wanted_order, snapshot, controls, remaining.trades)
        except Refusal as refusal:
            reason = f"Nothing was placed, because of the leg in {leg.market.market_id}. {refusal.reason}"
            details = refusal.details | {"market_id": leg.market.market_id}
            raise Refusal(refusal.code, reason, retryable=refusal.retryable, **details) from None
        state, order = decision.state, booking.new_order(account, wanted_order, state.now, snapshot.simulated)
        placed.append(Placement(order, PaperExecution(wanted_order).rehearse(order, decision), book.as_of))
    return legs, priced, BasketPlacement(basket, placed, priced=priced)


def _legs(priced: Estimate, request: BasketRequest) -> list[Leg]:
    if priced.stale:
        raise feed.stale_book()
    if request.opportunity_id and (priced.basket.profit or ZERO) <= 0:
        if priced.basket.purchases:
            cost, payout = priced.basket.cost or priced.basket.notional, priced.basket.worst_payout
            why = f"it would now cost ${plain(cost)} and pay at worst ${plain(payout)}"
        else:
            why = "size_usd buys too little, or a leg's asks have moved past its limit or were taken by this agent"
        reason = f"Nothing was placed: {why}. Ask find_mispricing again, or give the legs without limits."
        raise Refusal("opportunity_gone", reason)
    legs = [Leg(priced.markets[row.offer.contract.market], row).scaled(ONE) for row in priced.basket.purchases]
    if not legs or not all(leg.purchase.fills for leg in legs):
        reason = "Nothing was placed: a leg has no asks within its limit, or size_usd does not cover one share of each."
        raise Refusal("no_liquidity", reason, retryable=True)
    return legs


def _worst_result(legs: Sequence[Leg], priced: Estimate) -> Decimal:
    payout = worst_payout(priced.worlds, {leg.trade.contract: leg.trade.size for leg in legs})
    return payout - sum(leg.trade.cost for leg in legs)


def _new_basket(account: Account, request: BasketRequest, legs: Sequence[Leg], priced: Estimate) -> Basket:
    return Basket(
        sure_to_pay=len({leg.market.venue for leg in legs}) == 1 and _worst_result(legs, priced) >= 0,
        tenant_id=account.tenant_id,
        account=account,
        idempotency_key=request.idempotency_key,
        contents=request.contents,
        plan=[{**leg.trade.contract._asdict(), "size": plain(leg.purchase.size)} for leg in legs],
        created_at=clock.now(),
    )


def _first_of(legs: Sequence[Leg], basket: Basket, request: BasketRequest) -> tuple[OrderRequest, RemainingLegs]:
    leg, later = legs[0], legs[1:]
    market, outcome = leg.purchase.offer.contract
    order = OrderRequest(
        market=leg.market,
        outcome=outcome,
        side=Side.BUY,
        size=leg.purchase.size,
        price=leg.purchase.fills[-1].price,
        time_in_force=TimeInForce.IOC,
        event_budget_usd=request.event_budget_usd,
        idempotency_key=f"{basket.uid}:{market}:{outcome}",
        basket=basket,
    )
    return order, RemainingLegs(tuple(row.market for row in later), tuple(row.trade for row in later))


def _send(
    trader: Trader, basket: Basket, request: BasketRequest, legs: list[Leg], priced: Estimate, view: View
) -> None:
    filled, in_arbitrage = dict[Contract, Decimal](), _worst_result(legs, priced) > 0
    while legs and basket.created_at > clock.now() - Basket.TAKES_AT_MOST:
        (order, remaining), planned, size = _first_of(legs, basket, request), legs[0].purchase, ZERO
        with suppress(OrderRejected, LockTimeout):
            execution = PaperExecution(order, in_arbitrage)
            size = placing.place(trader, execution, view, clock.now(), remaining).order.filled_size
        filled[planned.offer.contract], legs = size, legs[1:]
        if size != planned.size:
            legs = _after_a_miss(legs, size / planned.size, filled, priced)


def _after_a_miss(legs: list[Leg], part: Decimal, filled: dict[Contract, Decimal], priced: Estimate) -> list[Leg]:
    """Drop the rest, cut it to the part that filled, or keep it whole: whichever leaves the best worst case."""

    def worst_case(choice: list[Leg]) -> Decimal:
        holdings = filled | {leg.trade.contract: leg.trade.size for leg in choice}
        return worst_payout(priced.worlds, holdings) - sum(leg.trade.cost for leg in choice)

    choices = ([scaled for leg in legs if (scaled := leg.scaled(scale)).purchase.fills] for scale in (ZERO, part, ONE))
    return max(choices, key=worst_case)


def _finish(trader: Trader, basket: Basket, markets: list[Market]) -> None:
    with tenant_lock(trader.tenant):
        basket.finished_at = clock.now()
        basket.save(update_fields=["finished_at"])
        marking.mark(basket.account, markets)
        if cluster := queries.unscoped(Cluster).filter(overrun_by=basket).first():
            reason = f"A leg of {basket.uid} missed, so the event can now lose more than ${plain(cluster.budget_usd)}."
            data = {"mode": Mode.PAPER, "limit_name": "event_budget_usd", "limit": cluster.budget_usd}
            tenant, agent = trader.tenant, trader.agent
            trail.record(tenant, SYSTEM, "limit.breached", agent=agent, subject=basket.uid, reason=reason, data=data)
