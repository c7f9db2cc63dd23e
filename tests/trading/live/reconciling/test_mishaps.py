"""Venues whose answers lag, contradict themselves or never improve, and orders caught between two steps."""

from dataclasses import replace
from decimal import Decimal as D
from types import SimpleNamespace

from accounts.actors import COMMAND_LINE
from markets import health
from markets.venues.broker import Finality
from markets.venues.polymarket.live.broker import PolymarketBroker
from tests.helpers import pick
from tests.trading.live.helpers import all_fills, distort
from trading.graduation import grants, tiers
from trading.live import execution, polling
from trading.models import Baseline, Halt, Order, Position
from trading.risk import halts
from trading.settlement.payouts import settle_positions


def test_a_trade_that_stays_failed_releases_its_funds(fund, monkeypatch):
    bot = fund.graduate()
    distort(monkeypatch, lambda seen: all_fills(seen, finality=Finality.FAILED))
    order, states = bot.live(fund.market, size=10), []
    for step in (*[119] * 31, 3, 3700, 3, 3700, 3):
        fund.clock.shift(step)
        polling.check_due(fund.venue)
        states.append(pick(bot.order(order), "status", "reserved_usd"))
    assert states == [("unknown", "4.12")] * 30 + [("cancelled", "0")] * 6


def test_one_missed_read_does_not_lose_a_resting_order(fund, tenant, monkeypatch):
    bot, market = fund.graduate(), fund.new_market(asks=[("0.40", 5)])
    order = bot.live(market, size=12)
    fund.wait(5, 700)
    assert pick(bot.order(order), "status", "working") == ("partially_filled", True)
    with monkeypatch.context() as patch:
        patch.setattr(PolymarketBroker, "_order", lambda *_: None)
        fund.wait(11)
    fund.wait(70, 70)
    halts.halt(tenant, "full", actor=COMMAND_LINE)
    fund.wait(2, 2)
    assert not fund.truth.orders[0].working, pick(bot.order(order), "status", "reserved_usd", "reason")


def test_a_stale_read_does_not_release_matched_funds(fund, monkeypatch):
    bot = fund.graduate()
    reads = iter([lambda s: replace(s, fills=()), lambda s: replace(s, fills=(), working=True, filled_size=D(0))])
    distort(monkeypatch, lambda seen: next(reads)(seen))
    order = bot.live(fund.market, size=10)
    fund.wait(3)
    assert bot.order(order)["working"], (pick(bot.order(order), "status", "reserved_usd", "reason"), fund.spent)


def test_dust_between_count_and_fills_does_not_block_settlement(fund, monkeypatch):
    bot = fund.graduate()
    distort(monkeypatch, lambda seen: replace(seen, filled_size=seen.filled_size + D("0.000001")))
    order = bot.live(fund.market, size_usd=4, time_in_force="ioc")
    fund.wait(5)
    fund.market.result = D(1)
    fund.wait(90_000), settle_positions()
    assert bot.get_position()["live"]["positions"] == [], pick(bot.order(order), "status", "working", "open_size")


def test_one_bad_order_does_not_stop_the_others_cancels(fund, tenant, monkeypatch):
    bot, other = fund.graduate(), fund.new_market()
    bot.live(fund.market, size=10, price="0.30"), bot.live(other, size=10, price="0.30")
    fund.market.set_book([("0.20", 1000)], [("0.30", 1000)])
    distort(monkeypatch, lambda seen: all_fills(seen, price=D(7)))
    halts.halt(tenant, "full", actor=COMMAND_LINE)
    fund.wait(2)
    assert not fund.truth.orders[1].working


def test_a_failed_sell_passes_no_cap_and_realizes_nothing(fund):
    bot = fund.graduate(max_order_usd=5, max_market_usd=5)
    bot.live(fund.market, size=10)
    fund.market.set_book([("0.45", 1000)], [("0.46", 1000)])
    fund.wait(15)
    fund.fault("failed_trade")
    bot.live(fund.market, size=10, side="sell", price="0.45")
    bot.live(fund.market, size=10, price="0.46")
    fund.wait(35)
    held = Position.objects.get(account__mode="live")
    assert (held.cost_usd <= 5, held.realized_usd) == (True, 0), (held.size, held.cost_usd, held.realized_usd)


def test_a_steady_drain_is_a_mismatch(fund):
    fund.graduate().live(fund.market, size=10)
    fund.truth.add_shares(fund.market, 0, -10)
    for _ in range(15):
        fund.truth.add_cash(-50)
        fund.wait(20, 20)
    assert Halt.objects.count() == 1, Baseline.objects.get().difference


def test_a_sandbox_record_proves_nothing_where_no_venue_is_public(db, config, monkeypatch):
    monkeypatch.setattr(health, "any_simulated", lambda venues: False)
    card = SimpleNamespace(skill=SimpleNamespace(proven=True), simulated=True)
    assert not tiers.is_proven(card)
    config.polymarket_use = "own"
    assert not tiers.is_proven(card)


def test_an_order_is_not_sent_after_the_kill_switch(fund, tenant, monkeypatch):
    bot, send = fund.graduate(), execution._send
    monkeypatch.setattr(execution, "_send", lambda *a: (halts.halt(tenant, "full", actor=COMMAND_LINE), send(*a)))
    reply = bot.live(fund.market, size=10)
    assert not fund.truth.orders, reply["status"]


def test_a_retry_after_live_trading_is_turned_off_is_not_called_rejected(fund, config):
    bot = fund.graduate()
    fund.fault("late_fill")
    bot.live(fund.market, size=10, idempotency_key="k")
    config.live_trading_enabled = False
    reply = bot.live(fund.market, size=10, idempotency_key="k")
    assert reply.get("status") == "unknown", reply


def test_refused_orders_do_not_grow_the_baseline(fund):
    bot = fund.graduate()
    grants.revoke(bot.grant, fund.officer.member, "No.")
    for _ in range(10):
        assert bot.live(fund.new_market(), size=10)["error"] == "no_grant"
    before = fund.venues.reads("/balance-allowance")
    fund.wait(20)
    assert fund.venues.reads("/balance-allowance") - before <= 1


def test_the_twin_of_an_immediate_buy_is_the_same_order(fund):
    bot = fund.graduate()
    bot.live(fund.market, size=10, price="0.50", time_in_force="ioc")
    live = bot.get_scorecard()["live"]
    assert live["live"]["filled_size"] == live["twin"]["filled_size"], live


def test_a_dry_run_knows_the_cash_at_the_venue(fund):
    bot = fund.graduate()
    fund.truth.add_cash(-999)
    assert pick(bot.live(fund.market, size=10, dry_run=True), "limit_name", "limit") == ("venue_cash_usd", "1")


def test_the_comparison_says_when_paper_and_live_filled_different_sizes(fund):
    bot = fund.graduate()
    bot.live(fund.market, size=10)
    Order.objects.filter(twin_of__isnull=False).update(filled_size=4)
    assert bot.get_scorecard()["live"]["summary"].endswith("Paper filled 4 shares, and live 10.")
