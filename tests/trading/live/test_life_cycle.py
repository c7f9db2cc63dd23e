from decimal import Decimal as D

import pytest

from accounts.actors import COMMAND_LINE
from accounts.models import Alert, AuditEntry
from markets.books import polling
from markets.venues.polymarket.live.broker import PolymarketBroker
from tests.helpers import both_venues, follow, pick
from trading.live import tracking
from trading.models import Halt, Order
from trading.risk import halts, marking
from trading.settlement.payouts import settle_positions


def alerts():
    return list(Alert.objects.filter(kind="reconciliation").order_by("pk").values_list("title", flat=True))


@both_venues
def test_a_dry_run_then_the_order_then_its_twin_under_a_new_key(fund):
    bot = fund.graduate()
    assert bot.live(fund.market, size=10, idempotency_key="k", dry_run=True)["order_id"] is None
    assert bot.live(fund.market, size=10, idempotency_key="k")["status"] == "filled"
    assert bot.live(fund.market, size=10, idempotency_key="new")["error"] == "possible_duplicate"
    assert len(fund.truth.orders) == 1
    fund.wait(11)
    assert bot.live(fund.market, size=10, idempotency_key="new")["status"] == "filled"


@both_venues
def test_the_reply_is_dropped_and_the_fill_shows_45_seconds_later(fund):
    bot, other = fund.graduate(), fund.graduate()
    fund.fault("late_fill")
    tries = [bot.live(fund.market, size=10, idempotency_key="k") for _ in range(3)]
    assert {pick(reply, "status", "order_id") for reply in tries} == {("unknown", tries[0]["order_id"])}
    assert D(bot.get_position()["live"]["reserved_usd"]) > 4
    assert other.live(fund.market, size=5)["error"] == "awaiting_reconciliation"
    assert other.live(fund.new_market(), size=5)["status"] == "filled"
    fund.wait(20, 30, 70)
    order = bot.order(tries[0])
    assert (order["status"], len(order["fills"]), len(fund.truth.orders)) == ("filled", 1, 2)
    assert (other.live(fund.market, size=5)["status"], Halt.objects.count()) == ("filled", 0)


@both_venues
@pytest.mark.parametrize("fault", ["lost_reply", "duplicate", "order_error_after_accepting"])
def test_an_order_that_did_arrive_is_found_at_once(fund, fault):
    fund.fault(fault)
    assert fund.graduate().live(fund.market, size=10)["status"] == "filled"


@both_venues
def test_one_that_never_arrived_is_given_up_only_after_reads_and_balances_agree(fund):
    bot = fund.graduate()
    fund.fault("lost_request")
    order = bot.live(fund.market, size=10, idempotency_key="k")
    fund.wait(*[60] * 5)
    assert bot.order(order)["status"] == "unknown"
    fund.wait(60, 60)
    assert pick(bot.order(order), "status", "reserved_usd") == ("rejected", "0")
    assert (bot.live(fund.market, size=10, idempotency_key="k")["error"], fund.truth.orders) == ("never_arrived", [])


def test_it_is_not_given_up_while_the_balances_differ(fund):
    bot = fund.graduate()
    fund.fault("lost_request")
    order = bot.live(fund.market, size=10)
    fund.truth.add_cash(-4)
    fund.wait(*[90] * 8)
    assert (bot.order(order)["status"], Halt.objects.count()) == ("unknown", 1)


@both_venues
@pytest.mark.parametrize(("price", "ending", "filled"), [("0.40", "filled", "10"), ("0.30", "cancelled", "0")])
def test_what_an_officer_gave_up_is_still_booked_or_cancelled(fund, price, ending, filled):
    bot = fund.graduate()
    fund.fault("late_fill")
    placed = bot.live(fund.market, size=10, price=price)
    tracking.declare_lost(Order.objects.get(uid=placed["order_id"]), fund.officer.member, "Not on the site.")
    assert bot.get_position()["live"]["reserved_usd"] == "0"
    fund.wait(50, 2)
    assert pick(bot.order(placed), "status", "filled_size") == (ending, filled)
    assert (fund.truth.orders[0].working, alerts()[-1]) == (False, "A live order that was given up has turned up")


@both_venues
def test_a_refusal_that_passes_leaves_the_key_free(fund):
    bot = fund.graduate()
    fund.fault("order_rate_limited")
    assert pick(bot.live(fund.market, size=10, idempotency_key="k"), "error", "retryable") == ("venue_rejected", True)
    assert (bot.live(fund.market, size=10, idempotency_key="k")["status"], len(fund.truth.orders)) == ("filled", 1)


def test_a_region_block_halts_the_account(fund):
    bot, fund.truth.region_blocked = fund.graduate(), True
    assert [bot.live(fund.market, size=size)["error"] for size in (10, 5)] == ["venue_rejected", "halted"]


def test_a_trade_that_fails_and_is_then_confirmed(fund):
    bot = fund.graduate()
    fund.fault("failed_trade")
    order = bot.live(fund.market, size=10)
    assert bot.live(fund.market, size=10, side="sell", price="0.38")["error"] == "insufficient_position"
    fund.wait(35)
    assert pick(bot.order(order), "status", "filled_size", "reserved_usd") == ("unknown", "0", "4.12")
    assert pick(bot.get_position()["live"], "cash_usd", "positions", "realized_usd") == ("50", [], "0")
    fund.wait(30)
    assert (bot.order(order)["status"], [fill["size"] for fill in bot.order(order)["fills"]]) == (
        "filled",
        ["10", "-10", "10"],
    )
    assert alerts() == ["A live trade failed", "A live trade that had failed is confirmed"]
    assert D(bot.get_position()["live"]["cash_usd"]) == 50 - fund.spent


def test_an_immediate_buy_that_gets_a_better_price_stays_inside_what_was_reserved(fund):
    bot, order = fund.graduate(), {"size_usd": 5, "price": "0.50", "time_in_force": "ioc"}
    reserved = D(bot.live(fund.market, **order, dry_run=True)["reserved_usd"])
    assert pick(bot.live(fund.market, **order), "status", "filled_size") == ("filled", "12.5")
    assert 5 < fund.spent <= reserved


@both_venues
def test_agents_share_an_account_but_not_their_limits_and_never_cross(fund):
    first, second = fund.graduate(daily_loss_usd=2), fund.graduate()
    first.live(fund.market, size=10)
    fund.market.set_book([("0.10", 1000)], [("0.31", 1000)])
    fund.wait(5), polling.poll_watched(fund.venue), marking.mark_accounts()
    assert first.live(fund.market, size=10, price="0.20")["limit_name"] == "daily_loss_usd"
    assert first.live(fund.market, size=10, side="sell", price="0.30")["status"] == "open"
    assert second.live(fund.market, size=10, price="0.30")["error"] == "self_trade"
    assert second.live(fund.market, "No", size=5, price="0.75")["status"] == "open"
    fund.wait(70, 70)
    assert Halt.objects.count() == 0


@both_venues
@pytest.mark.parametrize(
    ("change", "halted"),
    [
        (lambda fund: fund.truth.add_cash(-1), "$1.00 less cash"),
        (lambda fund: fund.truth.add_shares(fund.market, 0, -3), "3 fewer Yes"),
        (lambda fund: fund.truth.add_cash(100), None),
        (lambda fund: (setattr(fund.market, "result", D(1)), fund.wait(2), settle_positions()), None),
    ],
)
def test_a_mismatch_halts_live_trading_at_that_venue_alone(fund, change, halted):
    fund.truth.add_shares(fund.market, 0, 7)
    bot = fund.graduate()
    bot.live(fund.market, size=10)
    change(fund)
    fund.wait(20)
    assert Halt.objects.count() == 0
    fund.wait(70, 70)
    assert [(halt.mode, halt.venue, halted in halt.reason) for halt in Halt.objects.all()] == [
        ("live", fund.venue, True)
    ] * bool(halted)
    if halted:
        assert (bot.live(fund.market, size=5)["error"], bot.buy(fund.market, size=5)["status"]) == ("halted", "filled")
        halts.lift(Halt.objects.get(), actor=COMMAND_LINE)
        fund.wait(70, 70)
        assert bot.live(fund.market, size=5)["status"] == "filled"


@both_venues
def test_the_kill_switch_keeps_cancelling_until_the_venue_confirms(fund, tenant, config):
    bot = fund.graduate()
    for price in ("0.30", "0.31"):
        bot.live(fund.market, size=10, price=price)
    config.live_trading_enabled = False
    fund.fault("cancel_fails", None)
    halt = halts.halt(tenant, "full", actor=COMMAND_LINE).halt
    fund.wait(2)
    assert halts.progress(halt)[:2] == (0, 2)
    fund.venues.faults.clear()
    fund.wait(2), follow()
    assert (halts.progress(halt)[:2], [order.working for order in fund.truth.orders]) == ((2, 2), [False, False])
    assert not Order.objects.filter(closed_at=None).exists()


def test_the_twin_shows_how_far_paper_flattered_and_is_in_no_other_book(fund, monkeypatch):
    bot, send = fund.graduate(), PolymarketBroker.send

    def send_too_late(broker, sealed):
        fund.market.set_book([("0.43", 1000)], [("0.45", 1000)])
        return send(broker, sealed)

    monkeypatch.setattr(PolymarketBroker, "send", send_too_late)
    bot.live(fund.market, size=10, price="0.45")
    live = bot.get_scorecard()["live"]
    assert (live["live"]["filled_usd"], live["twin"]["filled_usd"], live["flattery_usd"]) == ("4.5", "4", "0.50375")
    assert (bot.list_orders()["count"], bot.paper["cash_usd"]) == (1, "10000")
    assert AuditEntry.objects.filter(action="order.filled").count() == 1
