"""One listing stands for a read of each resting order that has not changed, and for no other."""

from datetime import timedelta
from decimal import Decimal as D

import pytest
from django.db import connection
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from accounts.actors import COMMAND_LINE
from core import clock
from markets.venues.broker import SentOrder
from markets.venues.transport.http import VenueError
from tests.helpers import Person, both_venues, pick
from trading.accounting import booking
from trading.custody.vault import broker_for
from trading.graduation import grants
from trading.live import polling, tracking
from trading.models import Halt, Order, Submission
from trading.risk import halts

pytestmark = both_venues


@pytest.fixture
def bot(fund):
    bot = fund.graduate(max_open_orders=5)
    grants.countersign(bot.grant, Person(fund.tenant, "risk_officer").member, "Agreed.")
    return bot


@pytest.fixture
def orders(fund, bot):
    """Three that rest, of which the first is the only one that a trade at 0.39 fills."""
    placed = [bot.live(fund.market, size=5, price=price) for price in ("0.39", "0.31", "0.30")]
    fund.wait(3)
    return placed


@pytest.fixture
def broker(fund):
    return type(broker_for(fund.account))


@pytest.fixture
def read_alone(monkeypatch, orders):
    """The places in `orders` of those that are read by themselves."""
    places, read, ids = [], tracking.read, [order["order_id"] for order in orders]
    monkeypatch.setattr(tracking, "read", lambda row: places.append(ids.index(row.order.uid)) or read(row))
    return places


def test_a_pass_over_unchanged_orders_costs_the_same_however_many_they_are(fund, bot):
    def cost_of_a_pass(*prices):
        for price in prices:
            assert bot.live(fund.market, size=10, price=price)["status"] == "open"
        fund.wait(3)
        fund.clock.shift(3)
        before = fund.venues.sandbox.requests.total()
        with CaptureQueriesContext(connection) as queries:
            polling.check_due(fund.venue)
        return fund.venues.sandbox.requests.total() - before, len(queries)

    two = cost_of_a_pass("0.11", "0.12")
    assert (two[0], cost_of_a_pass("0.13", "0.14", "0.15")) == (1, two)


@pytest.mark.parametrize(("quiet", "pause"), [(3, 2), (70, 10)])
def test_they_are_next_due_as_after_a_read(fund, orders, read_alone, quiet, pause):
    fund.clock.shift(quiet)
    polling.check_due(fund.venue)
    waits = {round((row.check_at - clock.now()).total_seconds()) for row in Submission.objects.all()}
    assert (read_alone, waits) == ([], {pause})


def test_orders_that_fall_due_moments_apart_share_a_listing(fund, orders, read_alone):
    for place, row in enumerate(Submission.objects.all()):
        Submission.objects.filter(pk=row.pk).update(check_at=clock.now() + timedelta(seconds=0.4 * place))
    polling.check_due(fund.venue)
    assert (read_alone, Submission.objects.values("check_at").distinct().count()) == ([], 1)


def test_those_that_fall_due_again_in_a_long_pass_are_listed_again(fund, orders, read_alone, monkeypatch):
    fund.market.trade("0.39", 5)
    fund.clock.shift(3)
    monkeypatch.setattr(tracking, "check", lambda order, check=tracking.check: fund.clock.shift(3) or check(order))
    polling.check_due(fund.venue)
    assert read_alone == [0]


@pytest.mark.parametrize(("size", "status"), [(2, "partially_filled"), (5, "filled")])
def test_a_fill_is_booked_in_the_same_pass(fund, bot, orders, read_alone, size, status):
    fund.market.trade("0.39", size)
    fund.wait(3)
    assert (read_alone, pick(bot.order(orders[0]), "status", "filled_size")) == ([0], (status, str(size)))


def test_a_partly_filled_order_is_left_alone_until_it_fills_again(fund, bot, orders, read_alone):
    fund.market.trade("0.39", 2)
    fund.wait(3, 30)
    read_alone.clear()
    fund.wait(3)
    assert read_alone == []
    fund.market.trade("0.39", 1)
    fund.wait(3)
    assert (read_alone, bot.order(orders[0])["filled_size"]) == ([0], "3")


@pytest.mark.parametrize(
    "doubt",
    [
        *({"unconfirmed_size": 1}, {"matched_size": 1}, {"unreadable": True}, {"in_doubt": True}, {"read_at": None}),
        *({name: F("sent_at")} for name in ("absent_since", "failed_at")),
        # The clock has been set back since.
        *({name: F(name) + timedelta(seconds=10)} for name in ("read_at", "changed_at")),
    ],
    ids=lambda doubt: next(iter(doubt)),
)
def test_an_order_in_any_doubt_is_read_whatever_the_listing_says(fund, orders, read_alone, broker, monkeypatch, doubt):
    Submission.objects.filter(order__uid=orders[1]["order_id"]).update(**doubt)
    agreeing = dict(Submission.objects.values_list("venue_id", "matched_size"))
    monkeypatch.setattr(broker, "resting", lambda _: agreeing)
    fund.wait(3)
    assert read_alone == [1]


def test_an_order_that_the_venue_ended_ends(fund, bot, orders, read_alone):
    broker_for(fund.account).cancel([sent_order(orders[1])])
    fund.wait(3)
    assert (read_alone, [bot.order(order)["status"] for order in orders]) == ([1], ["open", "cancelled", "open"])


def sent_order(order):
    columns = ("order__market__market_id", "reference", "venue_id", "sent_at")
    return SentOrder(*Submission.objects.values_list(*columns).get(order__uid=order["order_id"]))


def test_a_halt_during_the_listing_is_confirmed_in_the_same_pass(fund, bot, orders, broker, tenant, monkeypatch):
    def listed_and_then_halted(self, resting=broker.resting):
        shown = resting(self)
        halts.halt(tenant, "full", actor=COMMAND_LINE)
        return shown

    monkeypatch.setattr(broker, "resting", listed_and_then_halted)
    fund.wait(3)
    assert [bot.order(order)["status"] for order in orders] == ["cancelled"] * 3


@pytest.mark.parametrize("error", [VenueError, KeyError])
def test_each_order_is_read_if_the_listing_fails(fund, bot, orders, read_alone, broker, monkeypatch, error):
    def fail(_):
        raise error

    monkeypatch.setattr(broker, "resting", fail)
    fund.market.trade("0.39", 5)
    fund.wait(3)
    assert (sorted(read_alone), bot.order(orders[0])["status"]) == ([0, 1, 2], "filled")


@pytest.mark.parametrize("trouble", ["fails", "is slow"])
def test_a_listing_in_trouble_does_not_hold_up_each_pass(fund, orders, read_alone, broker, monkeypatch, trouble):
    asked = []

    def troubled(self, resting=broker.resting):
        asked.append(self)
        if trouble == "fails":
            raise VenueError
        return resting(self)

    monkeypatch.setattr(broker, "resting", troubled)
    if trouble == "is slow":
        monkeypatch.setattr(polling, "SLOW_LISTING_SECONDS", 0)
    fund.wait(3)
    read_alone.clear()
    fund.wait(3)
    assert (len(asked), sorted(read_alone)) == (1, [0, 1, 2])


def test_a_cancel_is_confirmed_without_waiting_for_a_listing(fund, bot, orders, read_alone, broker, monkeypatch):
    Submission.objects.update(check_at=clock.now() + timedelta(seconds=1))
    booking.request_cancel(Order.objects.filter(uid=orders[1]["order_id"]), COMMAND_LINE, "No longer wanted.")
    monkeypatch.setattr(broker, "resting", lambda _, real=broker.resting: read_alone.append("listing") or real(_))
    fund.clock.shift(1)
    polling.check_due(fund.venue)
    assert read_alone[:2] == [1, "listing"]


def test_an_ending_that_a_stale_listing_hides_is_found_within_minutes(fund, bot, orders, broker, monkeypatch):
    stale = broker_for(fund.account).resting()
    monkeypatch.setattr(broker, "resting", lambda _: stale)
    broker_for(fund.account).cancel([sent_order(orders[1])])
    statuses = [fund.wait(65) or bot.order(orders[1])["status"] for _ in range(2)]
    assert statuses == ["open", "cancelled"]


def test_rows_that_cannot_be_read_confirm_nothing(fund, orders):
    fund.truth.unreadable = {"order"}
    fund.wait(3)
    assert Submission.objects.filter(unreadable=True).count() == 3


def test_a_fill_that_a_stale_listing_hides_is_booked_before_the_account_halts(fund, bot, orders, broker, monkeypatch):
    stale = broker_for(fund.account).resting()
    assert list(stale.values()) == [D(0)] * 3
    monkeypatch.setattr(broker, "resting", lambda _: stale)
    fund.market.trade("0.39", 5)
    fund.wait(3, 3)
    assert bot.order(orders[0])["status"] == "open"
    fund.wait(*[10] * 8)
    assert (bot.order(orders[0])["status"], Halt.objects.count()) == ("filled", 0)
