"""Polymarket's dead-man switch is held off only while this server runs and wants its orders to rest."""

import pytest

from accounts.actors import COMMAND_LINE
from core.concurrency import caches
from predmarket.sandbox.engine.matching import HEARTBEAT_SECONDS
from tests.helpers import pick
from trading.live import fills, heartbeats, polling, tracking
from trading.models import HaltKind
from trading.risk import halts


@pytest.fixture
def clock(frozen):
    """Three heartbeats leave only a second of the venue's patience."""
    return frozen


@pytest.fixture
def bot(fund):
    graduate = fund.graduate()
    fund.venues.world.matcher.heartbeat_seconds = HEARTBEAT_SECONDS
    return graduate


def rest(bot, fund):
    order = bot.live(fund.market, size=10, price="0.35")
    assert order["status"] == "open"
    return order


def keep_running(fund, rounds):
    for _ in range(rounds):
        fund.clock.shift(heartbeats.EVERY_SECONDS)
        for account in heartbeats.accounts_due():
            heartbeats.send(account)


def endings(fund):
    return [order.ending for order in fund.truth.orders]


def test_an_order_is_cancelled_when_the_server_stops_straight_after_placing_it(fund, bot):
    order = rest(bot, fund)
    fund.clock.shift(11)
    fund.market.trade("0.35", 100)
    assert (endings(fund), fund.truth.shares(fund.market)) == (["no_heartbeat"], 0)
    polling.check_due(fund.account.venue)
    assert pick(bot.order(order), "status", "reason", "reserved_usd") == ("cancelled", fills.NO_HEARTBEAT, "0")


def test_the_reason_is_known_even_if_heartbeats_resume_before_the_order_is_read(fund, bot):
    order = rest(bot, fund)
    fund.clock.shift(60)
    keep_running(fund, 1)
    polling.check_due(fund.account.venue)
    assert bot.order(order)["reason"] == fills.NO_HEARTBEAT


def test_an_order_rests_while_any_process_sends_them(fund, bot):
    rest(bot, fund)
    for _ in range(8):
        # As another process, which does not know the last id.
        caches.clear_all()
        keep_running(fund, 1)
    assert endings(fund) == [None]


def test_two_heartbeats_in_a_row_can_be_lost(fund, bot):
    rest(bot, fund)
    fund.fault("error", times=2)
    keep_running(fund, 6)
    assert endings(fund) == [None]


def test_the_switch_cancels_what_a_halt_could_not(fund, bot):
    rest(bot, fund)
    fund.fault("cancel_fails", times=None)
    halts.halt(fund.tenant, HaltKind.FULL, actor=COMMAND_LINE)
    assert endings(fund) == [None]
    keep_running(fund, 4)
    assert endings(fund) == ["no_heartbeat"]


@pytest.mark.parametrize("time_in_force", ["gtc", "ioc"])
def test_an_order_that_does_not_rest_arms_nothing(fund, bot, time_in_force):
    assert bot.live(fund.market, size=10, time_in_force=time_in_force)["status"] == "filled"
    keep_running(fund, 1)
    assert not fund.venues.world.matcher.heartbeats


@pytest.mark.parametrize("venue", ["kalshi"])
def test_a_venue_without_a_switch_gets_none(fund, bot):
    rest(bot, fund)
    fund.clock.shift(60)
    assert (heartbeats.accounts_due(), endings(fund)) == ([], [None])


@pytest.mark.parametrize(("idle_seconds", "venue_waits"), [(9.9, 10), (13.9, 14)], ids=["on time", "late"])
def test_a_switch_that_an_earlier_order_armed_spares_the_next(fund, bot, monkeypatch, idle_seconds, venue_waits):
    fund.venues.world.matcher.heartbeat_seconds = venue_waits
    bot.cancel_order(order_id=rest(bot, fund)["order_id"])
    fund.clock.shift(idle_seconds)
    # The venue takes a second to show the order.
    monkeypatch.setattr(tracking, "read", lambda row, read=tracking.read: fund.clock.shift(1) or read(row))
    bot.live(fund.market, size=10, price="0.34")
    assert endings(fund) == ["cancelled", None]
