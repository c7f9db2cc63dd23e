"""What an agent can rely on, whichever broker is behind its order."""

from datetime import timedelta
from decimal import Decimal as D

import pytest
from django.utils import timezone

from tests.helpers import follow, pick
from trading.paper.execution import TERMS_FRESH_FOR
from trading.settlement.payouts import settle_positions

pytestmark = [
    pytest.mark.parametrize("venue", ["polymarket", "kalshi"]),
    pytest.mark.parametrize("mode", ["paper", "live"]),
]


@pytest.fixture
def desk(fund, mode):
    bot = fund.graduate()

    def place(**order):
        return (bot.live if mode == "live" else bot.buy)(fund.market, **{"price": "0.40"} | order)

    def after_a_while(order, seconds=15):
        fund.wait(seconds), follow()
        return bot.order(order)

    bot.place, bot.later, bot.book = place, after_a_while, lambda: bot.get_position()[mode]
    return bot


def test_a_round_trip_with_fees_and_a_retry(fund, desk, mode):
    cash, fees = (
        D(desk.book()["cash_usd"]),
        {"polymarket": ("0.12", "0.1178"), "kalshi": ("0.168", "0.165")}[fund.venue],
    )
    bought = desk.place(size=10, idempotency_key="k")
    assert pick(bought, "mode", "status", "filled_size", "avg_price", "fees_usd") == (
        mode,
        "filled",
        "10",
        "0.4",
        fees[0],
    )
    assert pick(desk.place(size=10, idempotency_key="k"), "order_id", "duplicate") == (bought["order_id"], True)
    assert desk.place(size=11, idempotency_key="k")["error"] == "idempotency_conflict"
    desk.later(bought)
    assert desk.place(size=11, side="sell", price="0.38")["error"] == "insufficient_position"
    assert pick(desk.place(size=10, side="sell", price="0.38"), "status", "fees_usd") == ("filled", fees[1])
    lost = D("0.2") + sum(map(D, fees))
    assert (D(desk.book()["cash_usd"]), fund.spent) == (cash - lost, lost if mode == "live" else 0)
    assert desk.get_position()["paper" if mode == "live" else "live"]["profit_usd"] == "0"


def test_a_resting_order_reserves_fills_in_part_and_is_cancelled(fund, desk):
    order = desk.place(size=10, price="0.39", post_only=True)
    assert (order["status"], D(desk.book()["reserved_usd"]) >= D("3.9")) == ("open", True)
    fund.market.trade("0.39", 4)
    assert pick(desk.later(order), "status", "filled_size", "open_size") == ("partially_filled", "4", "6")
    (cancelled,) = desk.cancel_order(order_id=order["order_id"])["orders"]
    assert (*pick(cancelled, "status", "filled_size"), desk.book()["reserved_usd"]) == ("cancelled", "4", "0")


def test_immediate_orders_on_a_thin_book(fund, desk):
    fund.market.set_book([("0.38", 100)], [("0.40", 6)])
    assert desk.place(size=10, time_in_force="fok")["error"] == "no_liquidity"
    assert pick(desk.place(size=10, time_in_force="ioc"), "status", "filled_size", "working") == (
        "partially_filled",
        "6",
        False,
    )


def test_expiry_and_settlement(fund, desk):
    desk.place(size=10)
    order = desk.place(size=10, price="0.30", expires_at=(timezone.now() + timedelta(minutes=5)).isoformat())
    assert desk.later(order, 310)["status"] == "expired"
    cash, fund.market.result = D(desk.book()["cash_usd"]), D("0.5")
    settle_positions(), fund.wait(20)
    assert (D(desk.book()["cash_usd"]) - cash, desk.book()["positions"]) == (5, [])


def test_what_the_venue_would_refuse_never_reaches_it(fund, desk, mode):
    refusals = [desk.place(size=10, **order)["error"] for order in ({"price": "0.405"}, {"post_only": True})]
    fund.market.status = "closed"
    if mode == "paper":
        fund.clock.shift(TERMS_FRESH_FOR)
    assert [*refusals, desk.place(size=10)["error"]] == ["invalid_price", "would_cross", "market_closed"]
    assert fund.truth.orders == []
