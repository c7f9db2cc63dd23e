from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from accounts.models import AuditEntry
from billing.models import UsageRecord
from markets.pricing.book import Level, OrderBook, Side
from markets.pricing.rewards import RewardTerms, readiness
from markets.venues.polymarket.programmes import RewardedMarket
from mcp_gateway.models import Call
from tests.helpers import Api, Bot, Person, sync
from tests.trading.live.helpers import go_live
from trading.models import Order


@pytest.fixture
def market(venues):
    book = {"bids": [("0.48", 1000)], "asks": [("0.50", 1000)]}
    market = venues.market(title="Will it rain?", fee_rate="0.04", volume="250000", **book)
    sync()
    return market


@pytest.fixture
def alpha(tenant):
    return Bot(tenant, toolset="alpha", preset=None)


@pytest.fixture
def say(tenant):
    bot = Bot(tenant, toolset="intent", preset=None)
    return lambda message, **arguments: bot.alpha_intent(message=message, **arguments)


def test_under_the_alpha_preset_one_dollar_fills_and_two_are_refused(market, say):
    refused = say(f"buy $2 YES market order token_id {market.token_ids[0]}")
    assert (refused["error"], refused["status"], refused["limit"], refused["attempted"]) == (
        "limit_exceeded",
        "rejected",
        "1",
        "2",
    )
    assert (refused["action"], refused["arguments"]["size_usd"]) == ("alpha_trade_place_order", "2")
    assert AuditEntry.objects.filter(action="order.refused").count() == 1

    result = say(f"buy $1 YES market order token_id {market.token_ids[0]}")["result"]
    assert (result["mode"], result["status"], result["filled_size"], result["avg_price"]) == (
        "paper",
        "filled",
        "2",
        "0.5",
    )
    assert say("show my positions")["result"]["paper"]["cash_usd"] == "3.98"


def test_a_question_or_a_dry_run_places_nothing_and_a_retry_places_nothing_more(market, say):
    order = f"buy $1 of Yes in market {market.id}"
    asked = say("buy $1 of Yes on rain")
    assert (asked["action"], [row["market_id"] for row in asked["result"]["choices"]]) == ("clarify", [market.id])
    assert say(order, dry_run=True)["result"]["dry_run"]
    assert say("cancel all orders", dry_run=True)["action"] == "clarify"
    assert say(f"{order} key a-1", idempotency_key="a-2")["action"] == "clarify"
    assert not Order.objects.exists()
    first, again = (say(order, idempotency_key="a-1")["result"] for _ in range(2))
    assert (again["order_id"], again["duplicate"], Order.objects.count()) == (first["order_id"], True, 1)


def test_real_money_needs_the_word_the_flag_and_a_grant_and_never_falls_back_to_paper(market, venues, tenant, config):
    bot, order = Bot(tenant, toolset="alpha"), f"buy 5 shares of Yes at 50c in market {market.id}"
    config.live_trading_enabled = True
    assert bot.alpha_intent(message=f"{order} live", approved=True, idempotency_key="early")["status"] == "rejected"
    go_live(venues, tenant, config, bot, Person(tenant, "risk_officer"))
    assert bot.alpha_intent(message=f"{order} live", idempotency_key="k")["field"] == "approved"
    assert bot.alpha_intent(message=f"{order} live", approved=True)["field"] == "idempotency_key"
    assert AuditEntry.objects.filter(action="order.refused").count() == 3
    assert not Order.objects.exclude(status="rejected").exists()

    assert bot.alpha_intent(message=order, approved=True)["result"]["mode"] == "paper"
    assert venues.sandbox.requests["POST", "/clob/order"] == 0
    for _ in range(2):
        result = bot.alpha_intent(message=f"{order} live", approved=True, idempotency_key="k")["result"]
    assert (result["mode"], result["duplicate"], venues.sandbox.requests["POST", "/clob/order"]) == ("live", True, 1)


def test_an_unknown_market_is_the_tools_own_refusal(market, say):
    reply = say("buy $1 YES market order token_id 123456")
    assert (reply["result"]["error"], reply["status"], reply["arguments"]["market_id"]) == (
        "market_not_found",
        "rejected",
        "123456",
    )


def test_a_routed_paid_call_is_charged_once_as_the_tool_that_it_stands_for(market, tenant, alpha):
    bot = Bot(tenant, toolset="intent", daily_spend_usd="0.01", max_calls_per_minute=4)
    history = f"price history of market {market.id} for the last 6 hours"
    assert bot.alpha_intent(message="price history")["price_usd"] == "0"
    reply = bot.alpha_intent(message=history)
    assert (reply["tier"], reply["price_usd"], reply["result"]["count"] > 1) == ("paid", "0.01", True)
    assert bot.alpha_intent(message=history)["limit_name"] == "daily_spend_usd"
    assert bot.alpha_intent(message="check health status")["result"]["status"] == "ok"
    assert alpha.alpha_read_price_history(market_id=market.id)["price_usd"] == "0.01"
    assert list(UsageRecord.objects.values_list("tool", "price_usd")) == [("get_market_history", Decimal("0.01"))] * 2
    assert [str(call.price_usd.normalize()) for call in Call.objects.filter(agent=bot.agent).order_by("pk")] == [
        "0",
        "0.01",
        "0",
        "0",
    ]


def test_the_intent_toolset_has_one_tool_and_it_is_served_over_rest(market, tenant):
    api = Api(Bot(tenant, toolset="intent").secret)
    assert api.post("tools/alpha_read_positions").status_code == 403
    order = {"message": f"buy $1 of Yes in market {market.id}"}
    assert api.post("tools/alpha_intent", order, Idempotency_Key="k").json()["result"]["idempotency_key"] == "k"


def test_routed_reads_keep_the_callers_delay_and_venues(market, venues, other_tenant, config):
    kalshi = venues.market("kalshi", "Will it snow?")
    sync()
    config.paid_enabled = True
    outsider = Bot(other_tenant, toolset="alpha")
    assert outsider.alpha_intent(message=f"order book for market {market.id}")["error"] == "delayed_data_pending"
    assert outsider.alpha_intent(message="buy $1 of Yes on Will it snow?")["result"]["choices"] == []
    assert outsider.alpha_data_fees(market_id=kalshi.id)["error"] == "market_not_found"
    config.polymarket_use = "own"
    assert outsider.poly_health()["status"] == "not_available"
    assert (
        outsider.alpha_rewards_markets()["error"] == outsider.alpha_data_server_time()["error"] == "venue_not_available"
    )


def test_fills_are_the_callers_own(market, venues, alpha, bot):
    bot.buy(market, size=50)
    placed = alpha.alpha_trade_place_order(token_id=market.token_ids[1], side="buy", size_usd=1)
    (fill,) = alpha.alpha_read_fills()["fills"]
    assert (fill["order_id"], fill["outcome"], fill["price"]) == (placed["order_id"], "No", "0.52")
    assert (
        alpha.alpha_read_fills(market_id=venues.market().id)["count"]
        == alpha.alpha_read_fills(mode="live")["count"]
        == 0
    )
    assert alpha.alpha_read_open_orders()["orders"] == []


def test_resting_orders_are_listed_and_cancelled_in_words(market, venues, tenant, bot):
    other, say = venues.market(), Bot(tenant, toolset="intent").alpha_intent
    bot.buy(market, size=10, price="0.10")
    first, second, third = (
        say(message=f"buy 10 YES at {price}c in market {place.id}")["result"]["order_id"]
        for price, place in ((10, market), (11, market), (12, other))
    )

    def working(words=""):
        return [row["order_id"] for row in say(message=f"show my open orders {words}")["result"]["orders"]]

    assert (working(), working(f"in market {other.id}")) == ([third, second, first], [third])
    for words, left in ((f"order {first}", [third, second]), (f"all orders in {market.id}", [third]), ("all", [])):
        assert (say(message=f"cancel {words}")["result"]["count"], working()) == (1, left)
    assert bot.list_orders(status="open")["count"] == 1


def test_a_cancel_in_words_passes_the_limit_on_calls(tenant):
    say = Bot(tenant, toolset="intent", max_calls_per_minute=0).alpha_intent
    assert say(message="show my open orders")["error"] == "rate_limited"
    assert say(message="cancel all orders")["action"] == "alpha_trade_cancel_all"


def test_cancelling_everything_must_be_asked_for(alpha):
    assert alpha.alpha_trade_cancel_all()["field"] == "market_id"


def test_a_token_id_is_another_spelling_of_market_id(market, alpha):
    no = market.token_ids[1]
    assert alpha.alpha_read_orderbook(tokenId=no)["asks"] == [{"price": "0.52", "size": "1000"}]
    assert "given twice" in alpha.alpha_read_market(token_id=no, market_id="1")["reason"]
    looked_up = alpha.alpha_data_token(token_id=no)
    assert (looked_up["market_id"], looked_up["outcome"]) == (market.id, "No")
    assert [row["token_id"] for row in looked_up["tokens"]] == list(market.token_ids)


def test_fees_and_ticks_come_from_the_venue_or_are_marked_stale(market, venues, alpha):
    market.tick = Decimal("0.001")
    fees, ticks = alpha.alpha_data_fees(market_id=market.id), alpha.alpha_data_tick_size(market_id=market.id)
    assert (fees["taker_rate"], fees["most_per_share"], ticks["tick_size"], ticks["stale"]) == (
        "0.04",
        "0.01",
        "0.001",
        False,
    )
    assert abs(alpha.alpha_data_server_time()["unix_seconds"] - datetime.now(UTC).timestamp()) < 60
    venues.faults.set("polymarket", "down")
    ticks = alpha.alpha_data_tick_size(market_id=market.id)
    assert (ticks["tick_size"], ticks["stale"], alpha.poly_health()["status"]) == ("0.01", True, "down")
    assert alpha.alpha_rewards_markets()["error"] == alpha.alpha_data_server_time()["error"] == "venue_unavailable"


@pytest.mark.parametrize(("result", "winner", "no_pays"), [("0", "No", "1"), ("0.5", None, "0.5")])
def test_resolution(market, alpha, result, winner, no_pays):
    assert alpha.alpha_read_resolution(market_id=market.id)["final"] is False
    market.result = Decimal(result)
    reply = alpha.alpha_read_resolution(market_id=market.id)
    assert (reply["status"], reply["winner"], reply["payouts"]) == ("resolved", winner, {"Yes": result, "No": no_pays})


@pytest.mark.parametrize("arguments", [{"interval": "soon"}, {"interval": "1d", "from_ts": 1}, {"to_ts": 1}])
def test_a_period_that_cannot_be_read_is_refused_and_not_charged(market, alpha, arguments):
    assert alpha.alpha_read_price_history(market_id=market.id, **arguments)["error"] == "invalid_argument"
    assert not UsageRecord.objects.exists()


def test_rewards(market, venues, alpha):
    richer, unpaid = venues.market(volume="900000"), venues.market()
    listed = alpha.alpha_rewards_markets()["markets"]
    assert [(row["market_id"], row["daily_usd"]) for row in listed] == [(richer.id, "90"), (market.id, "25")]
    terms = alpha.alpha_rewards_market(market_id=market.id)
    assert (terms["rewarded"], terms["min_size"], terms["max_spread"]) == (True, "20", "0.045")
    assert alpha.alpha_rewards_market(market_id=unpaid.id)["rewarded"] is False

    order = {"market_id": market.id, "outcome": "No", "side": "buy", "size": 90}
    ready = alpha.alpha_rewards_readiness(**order, price="0.51")
    assert (ready["scores"], ready["midpoint"], ready["score"]) == (True, "0.51", "30")
    assert "tick" in alpha.alpha_rewards_readiness(**order, price="0.505")["obstacles"][0]


@pytest.mark.parametrize(
    ("bid", "ask", "side", "price", "size", "score", "obstacle"),
    [
        ("0.48", "0.52", "buy", "0.48", 120, 10, None),
        ("0.48", "0.52", "sell", "0.53", 48, 1, None),
        ("0.48", "0.52", "buy", "0.46", 120, 0, "from the midpoint"),
        ("0.48", "0.52", "buy", "0.49", 19, 0, "minimum"),
        ("0.48", "0.52", "sell", "0.48", 120, 0, "trade at once"),
        ("0.93", "0.95", "buy", "0.93", 120, 0, "other side"),
    ],
)
def test_the_reward_score(bid, ask, side, price, size, score, obstacle):
    dust = Level(Decimal(ask) - Decimal("0.01"), Decimal(1))
    book = OrderBook.of([Level(Decimal(bid), Decimal(99))], [dust, Level(Decimal(ask), Decimal(99))])
    terms = RewardTerms(Decimal(5), Decimal(20), Decimal("0.04"))
    judged = readiness(terms, book, Side(side), Decimal(price), Decimal(size))
    assert judged.score == score
    assert [obstacle in text for text in judged.obstacles] == [True] * bool(obstacle)


def test_only_allocations_that_are_running_count():
    running = {"rate_per_day": 3, "start_date": 1767225600000}
    rows = [
        running,
        {"rate_per_day": 7, "end_date": "2026-01-31"},
        {"rate_per_day": 9, "start_date": "2027-01-01T00:00:00Z"},
    ]
    assert RewardedMarket(condition_id="0x1", rewards_config=rows).terms(date(2026, 6, 1)).daily_usd == 3
