"""One seeded run: an agent trades live baskets on both venues while books move, orders fail, and the process dies."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from itertools import count
from typing import Any
from unittest.mock import patch

import httpx
from django_scopes import scope

from accounts.actors import SYSTEM
from accounts.alerts import open_alerts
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
from core.amounts import CENT, ZERO
from core.concurrency import caches
from core.errors import Refusal
from core.vocabulary import Venue
from predmarket.sandbox import World
from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.listings import Market
from trading import due
from trading.accounting.cross_check import departures_from_the_trail
from trading.accounting.verify import ledger_problems
from trading.baskets import advancing, decisions, states
from trading.baskets.loading import baskets, orders_of
from trading.engine.baskets import Leg
from trading.live import balances, execution, polling, stored_cancels, tracking
from trading.models import Account as LedgerAccount
from trading.models import Basket, Halt, HaltKind, Order, Position
from trading.orders import placing
from trading.risk import halts

ORDER_CAP, MARKET_CAP, BANKROLL, UNSEEN_UP_TO = 25, 12, 40, Decimal(17)
# Between any two steps, after an order's commit, after its sending, and inside each transaction.
DEATHS = (
    (advancing.Advance, "_take_step"),
    (placing, "place"),
    (execution, "transmit"),
    (execution, "read_back"),
    (tracking, "note_accepted"),
    (states, "move"),
    (trail, "sign"),
)
DEEP = 500
# The asks and bids of NO in a market. As it opens, NO in all three of a race costs 1.80 and pays at least 2.
BOOKS: dict[str, tuple[Sequence[tuple[str, int]], Sequence[tuple[str, int]]]] = {
    "as it was": ([("0.60", DEEP)], [("0.58", DEEP)]),
    "dearer": ([("0.62", 3), ("0.64", DEEP)], [("0.60", DEEP)]),
    "far dearer": ([("0.88", DEEP)], [("0.85", DEEP)]),
    "cheaper": ([("0.55", 4), ("0.57", DEEP)], [("0.53", 6), ("0.52", DEEP)]),
    "far cheaper": ([("0.35", DEEP)], [("0.32", DEEP)]),
    "thin": ([("0.60", 4), ("0.95", DEEP)], [("0.58", 3), ("0.55", DEEP)]),
    "very thin": ([("0.60", 1)], [("0.58", 1)]),
    "empty": ([], []),
}


def set_book(market: Market, name: str) -> None:
    bids, asks = ([(1 - Decimal(price), size) for price, size in side] for side in BOOKS[name])
    market.set_book(bids, asks)


def open_venue(world: World, venue: Venue) -> tuple[list[Market], Account]:
    stem = "KXRACE" if venue == Venue.KALSHI else "70000"
    event = world.add_event(venue, f"{stem}9", "Who wins?", exclusive=True, fee_rate="0.05", fee_multiplier="1")
    race = [world.add_market(event, f"{stem}{number}", f"Will runner {number} win?") for number in range(3)]
    for market in race:
        set_book(market, "as it was")
    return race, world.open_account(venue, str(VENUE_CASH), seed="runs")


class BasketRun(Playing):
    def __init__(self, stage: Stage, seed: int, tell: Callable[[str], object] = len) -> None:
        super().__init__(stage, seed, tell)
        opened = {venue: open_venue(self.simulation.world, venue) for venue in VENUES}
        self.races = {venue: race for venue, (race, _) in opened.items()}
        self.truths = {venue: account for venue, (_, account) in opened.items()}
        self.markets: list[Market] = []
        self.halt: halts.AnyHalt | None = None
        # The chance of each mishap at each order. While a person acts there is none.
        self.trouble = 0.0
        self._compared_at = 0.0

    @staticmethod
    def stage_for(simulation: Simulation) -> Stage:
        caps = {"max_order_usd": ORDER_CAP, "max_market_usd": MARKET_CAP, "bankroll_usd": BANKROLL}
        return Stage(simulation, open_venue, caps | {"max_event_usd": 30, "daily_loss_usd": 30}, UNSEEN_UP_TO)

    def play(self) -> list[str]:
        self.simulation.before_request = self._before_request
        place, transmit = placing.place, execution.transmit
        with (
            scope(tenant=self.stage.tenant),
            patch.object(placing, "place", lambda *given: self._before_leg() or place(*given)),
            patch.object(execution, "transmit", lambda *given: self._after_commit() or transmit(*given)),
        ):
            dice = self.dice
            mixed = [self.races[dice.choice(VENUES)][number] for number in range(dice.choice([2, 3]))]
            self.markets = dice.choice([*self.races.values(), mixed])
            for number, action in enumerate(["buy", *dice.choice([[], [], ["buy"], ["sell"]])]):
                self._play_round(f"key-{number}", action)
            self._come_to_rest()
            self._check_baskets()
            if self._have_a_person_decide():
                self._come_to_rest()
                self._check_baskets()
            self._check_books()
            self.seen.update(f"basket ended {basket.state}" for basket in Basket.objects.all())
        self.seen.update(f"fault {kind}" for kind in self.simulation.struck)
        return self.problems

    def _play_round(self, key: str, action: str) -> None:
        dice, self.trouble = self.dice, self.dice.choice([0.1, 0.3, 0.5])
        for market in self.markets:
            set_book(market, "as it was" if dice.random() < 0.85 else dice.choice(["dearer", "cheaper"]))
        asked: dict[str, Any] = {
            "legs": [{"market_id": market.id, "side": "no", "action": action} for market in self.markets],
            "size_usd": dice.choice([9, 14, 14, 16.5, 20, 24, 28]),
            **dice.choice([{}, {}, {"on_miss": "hold"}, *({"max_unwind_loss_usd": usd} for usd in (0.3, 1, 5))]),
        }
        for _ in range(dice.randint(1, 2)):
            with self._perhaps_dying():
                self._call("place_live_basket", mode="live", approved=True, **asked, idempotency_key=key)
        if (waiting := baskets().filter(state="pending_approval").first()) and dice.random() < 0.9:
            with self._perhaps_dying(), suppress(Refusal):
                self._note("person", "approves")
                decisions.approve(waiting, self.stage.officer)
        for seconds in (2, 16)[: dice.randint(1, 2)]:
            with self._perhaps_dying():
                self._wait(seconds)
        if self.halt and dice.random() < 0.5:
            self._lift_halt()

    @contextmanager
    def _perhaps_dying(self) -> Iterator[None]:
        if self.dice.random() > 0.35:
            yield
            return
        owner, name = self.dice.choice(DEATHS)
        real, calls, last = getattr(owner, name), count(), self.dice.randrange(12 if name == "sign" else 4)

        def die_in_turn(*given: object, **named: object) -> object:
            if next(calls) == last:
                raise SystemExit
            return real(*given, **named)

        try:
            with patch.object(owner, name, die_in_turn):
                yield
        except SystemExit:
            self._note("death in", name)
            caches.clear_all()

    def _before_leg(self) -> None:
        self._perhaps_halt("between legs")
        if self.dice.random() < self.trouble / 6:
            # It is held up so long that the worker takes the basket over, and then it goes on.
            self._note("overtaken by", "the worker")
            self._wait(16)

    def _after_commit(self) -> None:
        self._perhaps_halt("after a commit")
        if self.dice.random() < self.trouble * 0.7:
            self.tell(f"fault {(kind := self.dice.choice(FAULTS))}")
            for venue in VENUES:
                self.simulation.faults.set(venue, kind, 1)

    def _before_request(self, request: httpx.Request) -> None:
        if not is_order(request):
            return
        # Every leg is of NO, which Kalshi buys by an ask.
        buys = b'"BUY"' in request.content or b'"ask"' in request.content
        self._expect(not (self.halt and (buys or self.halt.kind == HaltKind.FULL)), "an order was sent after a halt")
        for market in self.markets:
            if self.dice.random() < self.trouble / 2:
                self._note("book", name := self.dice.choice(list(BOOKS)))
                set_book(market, name)
        self._perhaps_halt("on an order's way")

    def _perhaps_halt(self, moment: str) -> None:
        if not self.halt and self.dice.random() < self.trouble / 12:
            self._note("halt", moment)
            # It comes through another process, which the sender's death does not touch.
            with patch.object(trail, "sign", SIGN):
                self.halt = halts.halt(self.stage.tenant, self.dice.choice(list(HaltKind)), actor=SYSTEM).halt

    def _lift_halt(self) -> None:
        if self.halt:
            with patch.object(trail, "sign", SIGN):
                halts.lift(self.halt, actor=SYSTEM)
        self.halt = None

    def _wait(self, seconds: float) -> None:
        """Let time pass, and then run the worker's tasks that have work."""
        self.tell(f"{seconds} s pass")
        self.simulation.pass_time(seconds)
        for venue in VENUES:
            if due.live_cancels(venue):
                stored_cancels.send(venue)
            if due.live_orders(venue):
                polling.check_due(venue)
        advancing.advance_due()
        if self.simulation.elapsed >= self._compared_at + BALANCES_EVERY_SECONDS and self._has_doubts():
            self._compared_at = self.simulation.elapsed
            for venue in VENUES:
                balances.compare_all(venue)

    def _has_doubts(self) -> bool:
        """Only an order that is given up needs the balances, which are slow to compare."""
        return Order.objects.filter(submission__in_doubt=True).exists()

    def _come_to_rest(self) -> None:
        for seconds in (2, 16, 30, 30, *[100] * 12):
            unfinished = Basket.objects.exclude(check_at=None).exists()
            unsettled = Order.objects.filter(closed_at=None) | Order.objects.filter(submission__unconfirmed_size__gt=0)
            if not unfinished and not unsettled.exists():
                break
            if Basket.objects.filter(state="pending_approval").exists():
                self._call("cancel_order", all=True)
            self._wait(seconds)
        self.simulation.faults.clear()

    def _have_a_person_decide(self) -> bool:
        stuck = baskets().filter(state__in=["stuck", "held"]).first()
        if not stuck or self.dice.random() < 0.4:
            return False
        self.trouble = 0
        self._lift_halt()
        for market in self.markets:
            set_book(market, "as it was")
        self.simulation.pass_time(1)
        decide = self.dice.choice([decisions.complete, decisions.unwind])
        self._note("person", f"{decide.__name__}s")
        with suppress(Refusal):
            decide(stuck, self.stage.officer, Decimal(3))
        return True

    def _check_baskets(self) -> None:
        """By the orders' own figures, which `_check_books` holds to the venues', and by none of the machine's rules."""
        alerted = set(open_alerts().values_list("awaits", flat=True))
        for basket in baskets():
            orders, expect = orders_of(basket), self._expect
            self.tell(f"{basket.state}: {basket.reason} {basket.plan}")
            for order in orders:
                what = f"{order.side} {order.size or order.size_usd} in {order.market_id} at {order.price}"
                self.tell(f"  {what}: {order.status} {order.filled_size} for {order.filled_usd}. {order.reason}")
            legs = [(leg, [order for order in orders if order.contract == leg.contract]) for leg in basket.legs]
            expect(basket.finished_at and not basket.reserved, "a basket never ended")
            expect(not any(_is_doubled(*each) for each in legs), "a leg was doubled")
            spent = sum(order.filled_usd for leg, own in legs for order in own if order.side == leg.side == "buy")
            if not basket.resumed:
                expect(spent <= ORDER_CAP, "a basket passed max_order_usd")
                expect(spent <= UNSEEN_UP_TO or basket.approved, "a basket got round approval")
            unhedged_usd, loss = _outcome(legs)
            if basket.state in ("stuck", "held"):
                expect(basket.uid in alerted, "nobody was alerted")
            elif basket.state == "unwound":
                expect(loss + unhedged_usd <= basket.max_unwind_loss_usd + CENT, "unwinding lost too much")
            elif basket.state == "complete":
                expect(not unhedged_usd and all(_net(*each) for each in legs), "a complete basket is uneven")
            else:
                expect(not any(order.filled_size for order in orders), f"a {basket.state} basket has fills")

    def _check_books(self) -> None:
        expect, truths = self._expect, self.truths
        orders = list(Order.objects.filter(account__mode="live").select_related("submission", "market").order_by("pk"))
        expect(all(order.closed_at for order in orders), "an order never ended")
        ours = {order.submission.reference: order.filled_size for order in orders if order.filled_size}
        theirs = [(order.reference, order.filled) for truth in truths.values() for order in truth.orders]
        expect(sorted(ours.items()) == sorted(row for row in theirs if row[1]), "our fills are not the venues'")
        live = LedgerAccount.objects.get(mode="live")
        spent = sum(VENUE_CASH - truth.cash for truth in truths.values())
        expect(BANKROLL - live.cash_usd == spent, "the cash is not the venues'")
        expect(not live.reserved_usd, "cash is still reserved")
        held = dict(Position.objects.filter(account=live, outcome=1).values_list("market__market_id", "size"))
        for venue, race in self.races.items():
            there = [truths[venue].shares(market, 1) for market in race]
            expect([held.get(market.id, 0) for market in race] == there, "the shares are not the venue's")
        expect(_keeps_caps(orders), "a cap was passed")
        own = Halt.objects.filter(lifted_at=None).exclude(venue="")
        self.problems += [f"it halted itself: {halt.reason}" for halt in own]
        self.problems += [*ledger_problems(self.stage.tenant), *departures_from_the_trail()]


def _net(leg: Leg, orders: Sequence[Order]) -> Decimal:
    return sum((order.filled_size * (1 if order.side == leg.side else -1) for order in orders), ZERO)


def _is_doubled(leg: Leg, orders: Sequence[Order]) -> bool:
    """Whether an order asked for more than the leg still lacked, at the most that a basket may grow."""
    sent = [(index, order) for index, order in enumerate(orders) if order.side == leg.side and order.filled_size]
    asked = (_net(leg, orders[:index]) + order.submission.size for index, order in sent)
    return any(size > leg.size * Decimal("1.25") + 1 for size in asked)


def _outcome(legs: Sequence[tuple[Leg, Sequence[Order]]]) -> tuple[Decimal, Decimal]:
    """What is left unhedged has cost, and what trading back has lost."""
    scale, unhedged, loss = max(min(_net(leg, own) / leg.size for leg, own in legs), ZERO), ZERO, ZERO
    for leg, own in legs:
        done, undone = ([order for order in own if (order.side == leg.side) == way] for way in (True, False))
        if not (size := sum(order.filled_size for order in done)):
            continue
        each = sum(leg.sign * order.filled_usd + order.fees_usd for order in done) / size
        loss += sum(each * order.filled_size - leg.sign * order.filled_usd + order.fees_usd for order in undone)
        extra = _net(leg, own) - scale * leg.size
        cash = sum(order.filled_usd for order in done) - sum(order.filled_usd for order in undone)
        # Shares that a better price gave for the same money are no risk, and neither venue can hedge part of a share.
        free = leg.in_cash and scale and cash <= scale * leg.size * leg.price + CENT
        if extra >= (1 if scale else CENT) and not free:
            unhedged += extra * (each if leg.side == "buy" else 1 + each)
    return unhedged, loss


def _keeps_caps(orders: Sequence[Order]) -> bool:
    """Whether what was held had cost no more than the caps, after each order."""
    sizes, costs = defaultdict[int, Decimal](Decimal), defaultdict[int, Decimal](Decimal)
    for order in (order for order in orders if order.filled_size):
        pk, buys = order.market_id, order.side == "buy"
        costs[pk] += order.filled_usd + order.fees_usd if buys else -costs[pk] * order.filled_size / sizes[pk]
        sizes[pk] += order.filled_size if buys else -order.filled_size
        if costs[pk] > MARKET_CAP or sum(costs.values()) > BANKROLL:
            return False
    return True
