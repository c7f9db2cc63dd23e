"""One seeded run: an agent trades live through the venue's faults, deaths of the process, halts and clock steps."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from math import inf
from typing import Any
from unittest.mock import patch

import httpx
from django_scopes import scope

from accounts.actors import SYSTEM
from accounts.audit import trail
from benchmarks.faults.seeded.playing import (
    BALANCES_EVERY_SECONDS,
    FAULTS,
    SIGN,
    VENUE_CASH,
    VENUES,
    Playing,
    Stage,
    is_order,
)
from benchmarks.faults.seeded.simulation import Simulation
from benchmarks.faults.teams import add_market
from core.concurrency import caches
from core.vocabulary import Venue
from predmarket.jobs import tasks
from predmarket.sandbox import World
from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.listings import Market
from predmarket.sandbox.engine.orders import Order as VenueOrder
from trading import due
from trading.accounting.cross_check import departures_from_the_trail
from trading.accounting.verify import ledger_problems
from trading.live import balances, execution, expiry, heartbeats, polling, stored_cancels, tracking
from trading.models import Account as LedgerAccount
from trading.models import Halt, HaltKind, Order, Position
from trading.risk import halts

# After the commit, after the send, before the first read, and inside the transaction that books it.
DEATHS = ((execution, "_send"), (tracking, "note_accepted"), (tracking, "read"), (trail, "sign"))
# Both venues take a signature that is 8 s out, Polymarket one that is 45, and neither the rest.
CLOCK_ERRORS = (8, -8, 45, -45, 120, -120, 3600, -3600)
TOLERATED_SKEW = 45
HALT_MOMENTS = ("before the order", "after its commit", "on its way", "before the reply", "after the order")
# Into a book of 0.38 / 0.40.
BUYS = ({}, {"time_in_force": "ioc"}, {"price": "0.39"}, {"price": "0.39"})
SELLS = ({"side": "sell", "price": "0.38"}, {"side": "sell", "price": "0.39"})
ROUNDS = 4
BANKROLL, CAP = 50, 10
# Short enough for some orders to expire.
MAX_ORDER_SECONDS = 180


def open_venue(world: World, venue: Venue) -> tuple[Market, Account]:
    market_id = "KXRUN" if venue == Venue.KALSHI else "700000"
    market = add_market(world, venue, market_id, fee_rate="0.05", fee_multiplier="1")
    return market, world.open_account(venue, str(VENUE_CASH), seed="runs")


class Run(Playing):
    """Even seeds trade on Polymarket, and odd ones on Kalshi."""

    def __init__(self, stage: Stage, seed: int, tell: Callable[[str], object] = len) -> None:
        super().__init__(stage, seed, tell)
        self.venue = VENUES[seed % 2]
        self.market, self.truth = open_venue(self.simulation.world, self.venue)
        self.halt: halts.AnyHalt | None = None
        self.halts_at = ""
        self._compared_at = 0.0

    @staticmethod
    def stage_for(simulation: Simulation) -> Stage:
        return Stage(simulation, open_venue, {"max_order_hours": Decimal(MAX_ORDER_SECONDS) / 3600})

    def play(self) -> list[str]:
        self.simulation.before_request, self.simulation.after_request = self._before_request, self._after_request
        with scope(tenant=self.stage.tenant), patch.object(execution, "_send", partial(self._send, execution._send)):
            for number in range(ROUNDS):
                self._play_round(f"key-{number}")
            self._come_to_rest()
            self._check_books()
        self.seen.update(f"fault {kind}" for kind in self.simulation.struck)
        self.seen.update(f"order at the venue: {order.ending}" for order in self.truth.orders)
        return self.problems

    def _play_round(self, key: str) -> None:
        dice, orders_before = self.dice, len(self.truth.orders)
        kinds = BUYS + SELLS if self.truth.shares(self.market) else BUYS
        order = {"side": "buy", "price": "0.40", "size": dice.choice([8, 12])} | dice.choice(kinds)
        order |= {"mode": "live", "approved": True, "market_id": self.market.id, "outcome": "Yes"}
        if dice.random() < 0.7:
            self.tell(f"fault {(kind := dice.choice(FAULTS))}")
            self.simulation.faults.set(self.venue, kind, 1)
        self._perhaps_step_clock()
        # A halt has most to do while an order rests.
        chance = 0.6 if any(each.working for each in self.truth.orders) else 0.2
        self.halts_at = dice.choice(HALT_MOMENTS) if dice.random() < chance else ""
        self._perhaps_halt("before the order")
        for _ in range(dice.randint(1, 2)):
            self._perhaps_dying(lambda: self._call("place_live_order", **order, idempotency_key=key))
        self._expect(len(self.truth.orders) <= orders_before + 1, "an order was doubled at the venue")
        # Also if the order never got as far as the moment.
        self._perhaps_halt("after the order", *HALT_MOMENTS)
        self._perhaps_step_clock()
        if (next_up := dice.randrange(4)) == 0:
            self.market.trade("0.39", 5)
        elif next_up == 1:
            self._call("cancel_order", all=True)
        self._perhaps_dying(lambda: self._wait(dice.choice([1, 15, 50]), alive=dice.random() < 0.85))
        self._check_cap()
        if self.halt:
            self._lift_halt()

    def _perhaps_dying(self, action: Callable[[], object]) -> None:
        if self.dice.random() > 0.3:
            action()
            return
        module, name = self.dice.choice(DEATHS)
        try:
            with patch.object(module, name, _die):
                action()
        except SystemExit:
            self._note("death in", name)
            caches.clear_all()

    def _perhaps_step_clock(self) -> None:
        if self.simulation.clock_error:
            if self.dice.random() < 0.5:
                self.tell("the clock is corrected")
                self.simulation.set_clock_error(0)
        elif self.dice.random() < 0.15:
            self._note("clock step", error := self.dice.choice(CLOCK_ERRORS))
            self.simulation.set_clock_error(error)

    def _perhaps_halt(self, *moments: str) -> None:
        if self.halts_at not in moments:
            return
        self._note("halt", moments[0])
        stage, self.halts_at = self.stage, ""
        kind = self.dice.choice([HaltKind.FULL, HaltKind.FULL, HaltKind.REDUCE_ONLY])
        of_team = partial(halts.halt, stage.tenant, kind, actor=SYSTEM)
        pull = self.dice.choice(
            [of_team, partial(of_team, agent=stage.agent), partial(halts.halt_deployment, kind, actor=SYSTEM)]
        )
        # A venue that works cancels at once whatever it shows.
        reachable = [] if self.simulation.faults.active() else [order for order in self.truth.orders if order.visible]
        self.seen["halts that met a working order"] += any(order.working for order in self.truth.orders)
        # It comes through another process, which the sender's death does not touch.
        with patch.object(trail, "sign", SIGN):
            self.halt = pull().halt
        self._expect(not any(map(self._outlives_halt, reachable)), "a halt returned before its cancels were sent")

    def _lift_halt(self) -> None:
        # Kalshi cannot cancel an order whose reply was lost until it shows it.
        for seconds in (1, 1, 50, 1):
            if any(map(self._outlives_halt, self.truth.orders)):
                self._wait(seconds)
        self._expect(not any(map(self._outlives_halt, self.truth.orders)), "an order outlived a halt")
        assert self.halt
        halts.lift(self.halt, actor=SYSTEM)
        self.halt = None

    def _outlives_halt(self, order: VenueOrder) -> bool:
        return order.working and self._is_halted(buys=_buys_yes(order))

    def _is_halted(self, *, buys: bool) -> bool:
        return bool(self.halt and (buys or self.halt.kind == HaltKind.FULL))

    def _send(self, send: Callable[..., Order], *arguments: Any) -> Order:
        self._perhaps_halt("after its commit")
        return send(*arguments)

    def _before_request(self, request: httpx.Request) -> None:
        self.seen["listings of resting orders"] += _lists_resting_orders(request)
        if is_order(request):
            buys = b'"BUY"' in request.content or b'"bid"' in request.content
            self._expect(not self._is_halted(buys=buys), "an order was sent after a halt")
            self._perhaps_halt("on its way")

    def _after_request(self, request: httpx.Request) -> None:
        if is_order(request):
            self._perhaps_halt("before the reply")

    def _wait(self, seconds: float, *, alive: bool = True) -> None:
        """Let time pass, with heartbeats if the server is alive, and then run the worker's tasks that have work."""
        self.tell(f"{seconds} s pass" + ("" if alive else " with the server down"))
        matcher = self.simulation.world.matcher
        # One heartbeat stands for all that it would send meanwhile.
        with patch.object(matcher, "heartbeat_seconds", matcher.heartbeat_seconds + seconds):
            for account in heartbeats.accounts_due() if alive else ():
                heartbeats.send(account)
        self.simulation.pass_time(seconds)
        tasks.redate_after_clock_step.run()
        if due.resting_live_orders():
            expiry.cancel_overlong_orders()
        if due.live_cancels(self.venue):
            stored_cancels.send(self.venue)
        if due.live_orders(self.venue):
            polling.check_due(self.venue)
        if self.simulation.elapsed >= self._compared_at + BALANCES_EVERY_SECONDS and due.live_balances(self.venue):
            self._compared_at = self.simulation.elapsed
            balances.compare_all(self.venue)

    def _come_to_rest(self) -> None:
        self.simulation.faults.clear()
        self.simulation.set_clock_error(0)
        # What still rests is left to expire.
        self._wait(70)
        self._wait(70)
        for _ in range(7):
            if not Order.objects.filter(account__mode="live", closed_at=None).exists():
                break
            self._wait(100)

    def _check_cap(self) -> None:
        bids = (order.remaining * order.price for order in self.truth.orders if _buys_yes(order))
        at_risk = self.truth.shares(self.market) * Decimal("0.39") + sum(bids)
        self._expect(at_risk <= CAP, "the cap was passed")

    def _check_books(self) -> None:
        expect, truth = self._expect, self.truth
        live_orders = Order.objects.filter(account__mode="live").exclude(status="rejected")
        ours = list(live_orders.values_list("idempotency_key", "submission__reference", "filled_size", "closed_at"))
        unsent = live_orders.filter(reason__startswith="It was not sent.", status="cancelled", filled_size=0)
        withdrawn = set(unsent.values_list("submission__reference", flat=True))
        expect(all(closed_at for *_, closed_at in ours), "an order never ended")
        expect(len({key for key, *_ in ours} - {""}) == len(ours), "a key made two orders")
        here = sorted((reference, filled) for _, reference, filled, _ in ours if reference not in withdrawn)
        there = sorted((order.reference, order.filled) for order in truth.orders)
        expect(here == there, f"our orders are {here}, and the venue's {there}")
        lives = [(order.expires_at or inf) - order.created_at for order in truth.orders if order.rests]
        expect(max(lives, default=0) <= MAX_ORDER_SECONDS + TOLERATED_SKEW, "an order could have rested too long")
        live = LedgerAccount.objects.get(mode="live")
        expect(BANKROLL - live.cash_usd == VENUE_CASH - truth.cash, "the cash is not the venue's")
        expect(not live.reserved_usd, "cash is still reserved")
        shares, cost = Position.objects.filter(account=live).values_list("size", "cost_usd").first() or (0, 0)
        expect(shares == truth.shares(self.market), "the shares are not the venue's")
        expect(cost <= CAP, f"${cost} was spent")
        self.problems += [f"it halted itself: {halt.reason}" for halt in Halt.objects.filter(lifted_at=None)]
        self.problems += [*ledger_problems(self.stage.tenant), *departures_from_the_trail()]


def _die(*_: object, **__: object) -> None:
    raise SystemExit


def _lists_resting_orders(request: httpx.Request) -> bool:
    return request.url.params.get("status") == "resting" or request.url.raw_path.endswith(b"/data/orders")


def _buys_yes(order: VenueOrder) -> bool:
    return order.buys and not order.outcome
