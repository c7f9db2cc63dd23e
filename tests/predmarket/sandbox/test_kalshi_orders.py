import time
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from predmarket.sandbox.kalshi import portfolio as kalshi_portfolio

IOC, FOK = "immediate_or_cancel", "fill_or_kill"
ORDERS, BALANCE = "/portfolio/events/orders", "/portfolio/balance"


@pytest.fixture
def trader(open_trader):
    return open_trader("kalshi")


def refusal(reply):
    return reply.status_code, reply.json().get("error", reply.json())["code"]


@pytest.mark.parametrize("key_type", ["ed25519", "rsa"])
def test_signatures_and_timestamps(open_trader, key_type):
    trader, other = open_trader("kalshi", key_type=key_type), open_trader("kalshi")
    assert trader.send("GET", BALANCE, headers=trader.headers("GET", BALANCE, skew=-5)).is_success
    for headers, code in [
        ({}, "signature_is_missing_from_headers"),
        (trader.headers("GET", BALANCE, skew=-30), "header_timestamp_expired"),
        (trader.headers("GET", BALANCE, skew=30), "header_timestamp_expired"),
        (trader.headers("POST", BALANCE), "authentication_error"),
        (trader.headers("GET", BALANCE + "?limit=1"), "authentication_error"),
        (trader.headers("GET", BALANCE) | {"KALSHI-ACCESS-SIGNATURE": "?"}, "authentication_error"),
        (trader.headers("GET", BALANCE) | {"KALSHI-ACCESS-KEY": "unknown"}, "authentication_error"),
        (other.headers("GET", BALANCE) | {"KALSHI-ACCESS-KEY": trader.account.identity}, "authentication_error"),
    ]:
        assert refusal(trader.send("GET", BALANCE, headers=headers, limit=1)) == (401, code)


def test_private_routes_need_a_key(http):
    assert {http.request(method, path).status_code for method, path in kalshi_portfolio.ROUTES} == {401}


@pytest.mark.parametrize(("scopes", "status"), [(["read"], 403), (["read", "write"], 201)])
def test_scopes(open_trader, scopes, status):
    trader = open_trader("kalshi", scopes=scopes)
    assert trader.get("/api_keys")["api_keys"][0]["scopes"] == scopes
    assert trader.bid("0.30", 1).status_code == status


def test_a_lapsed_region_stops_some_categories_and_a_block_stops_all(open_trader, clock):
    trader = open_trader("kalshi", region_expires_at=datetime.now(UTC) + timedelta(seconds=60))
    assert trader.get("/api_keys")["api_key_region_expiration_ts"] == time.time() + 60
    assert trader.bid("0.30", 1).status_code == 201
    clock.shift(60)
    assert trader.bid("0.30", 1).status_code == 403
    trader.market.event.category = "weather"
    assert trader.bid("0.30", 1).status_code == 201
    assert open_trader("kalshi", region_blocked=True).bid("0.30", 1).status_code == 403


def test_the_old_routes_take_no_writes(trader):
    assert trader.send("POST", "/portfolio/orders", {}).status_code == 410
    assert trader.send("DELETE", "/portfolio/orders/1").status_code == 410


@pytest.mark.parametrize(
    ("terms", "fields", "expected"),
    [
        (("0.305", 1), {}, (400, "invalid_price")),
        (("1", 1), {}, (400, "invalid_price")),
        ((0.3, 1), {}, (400, "bad_request")),
        (("cheap", 1), {}, (400, "invalid_order")),
        (("0.30", 0), {}, (400, "invalid_order_size")),
        (("0.30", "1.001"), {}, (400, "invalid_order_size")),
        (("0.30", 5000), {}, (400, "insufficient_balance")),
        (("0.30", 1), {"client_order_id": "a b"}, (400, "invalid_parameters")),
        (("0.30", 1), {"ticker": "NONE"}, (404, "market_not_found")),
        (("0.30", 1), {"expiration_time": 1}, (400, "EXPIRED_TIMESTAMP")),
        (("0.30", 1, IOC), {"expiration_time": 9 * 10**9}, (400, "Cannot_specify_both_IoC_and_expiration_timestamp")),
        (("0.30", 1, IOC), {"post_only": True}, (400, "Post_only_but_execution_type_can't_rest")),
        (("0.42", 1), {"post_only": True}, (400, "invalid_order")),
        (("0.42", 1, IOC), {"reduce_only": True}, (400, "invalid_order")),
        (("0.42", 41, FOK), {}, (409, "fill_or_kill_insufficient_resting_volume")),
    ],
)
def test_orders_that_break_a_rule(trader, terms, fields, expected):
    assert refusal(trader.order("bid", *terms, **fields)) == expected
    assert trader.account.orders == []


def test_missing_fields_and_a_trading_pause(world, trader):
    assert refusal(trader.send("POST", ORDERS, {})) == (400, "missing_parameters")
    order_id = trader.bid("0.30", 1).json()["order_id"]
    world.kalshi_trading = False
    assert refusal(trader.bid("0.30", 1)) == (409, "trading_is_paused")
    assert trader.cancel(order_id).json()["reduced_by"] == "1.00"
    assert refusal(trader.cancel(order_id)) == (404, "not_found")


def test_an_immediate_order_drops_its_remainder(trader):
    reply = trader.order("ask", "0.40", 150, IOC).json()
    assert (reply["fill_count"], reply["remaining_count"]) == ("100.00", "0.00")
    assert (reply["average_fill_price"], reply["average_fee_paid"]) == ("0.4000", "0.0168")
    row = trader.read_order(reply["order_id"])
    assert (row["status"], row["outcome_side"], row["taker_fill_cost_dollars"]) == ("canceled", "no", "60.000000")
    assert trader.order("ask", "0.40", 1, IOC).json()["fill_count"] == "0.00"


def test_a_client_id_is_refused_only_while_its_order_rests(trader):
    order_id = trader.order("bid", "0.30", 1, client_order_id="a").json()["order_id"]
    assert refusal(trader.order("bid", "0.42", 1, client_order_id="a")) == (409, "order_already_exists")
    trader.cancel(order_id)
    for _ in range(2):
        trader.order("bid", "0.42", 1, client_order_id="a")
    assert [(order.reference, order.filled) for order in trader.account.orders] == [("a", 0), ("a", 1), ("a", 1)]


def test_yes_and_no_net_off(trader):
    trader.bid("0.42", 10)
    trader.order("ask", "0.40", 15)
    [row] = trader.positions()
    assert (row["position_fp"], row["market_exposure_dollars"]) == ("-5.00", "3.000000")
    assert (row["realized_pnl_dollars"], row["fees_paid_dollars"]) == ("-0.200000", "0.422600")
    assert trader.balance() == 1000 - Decimal("4.2") + 4 - 3 - Decimal("0.4226")


def test_reduce_only_stops_at_the_position_and_needs_no_cash(open_trader):
    trader = open_trader("kalshi", cash=0)
    trader.account.add_shares(trader.market, 0, 10)
    assert refusal(trader.order("ask", "0.40", 15, IOC)) == (400, "insufficient_balance")
    assert refusal(trader.order("ask", "0.40", 5, reduce_only=True)) == (400, "invalid_order")
    assert trader.order("ask", "0.40", 15, IOC, reduce_only=True).json()["fill_count"] == "10.00"
    assert (trader.balance(), trader.positions(count_filter="position")) == (Decimal("3.832"), [])


@pytest.mark.parametrize(
    ("fee_type", "overrides", "fee"),
    [
        ("quadratic", {}, "0.000000"),
        ("quadratic_with_maker_fees", {}, "0.367500"),
        ("quadratic_with_combo_maker_fees", {}, "0.735000"),
        ("quadratic", {"fee_type_override": "quadratic_with_maker_fees", "fee_multiplier_override": 2}, "0.735000"),
    ],
)
def test_maker_fees_follow_the_fee_type(trader, fee_type, overrides, fee):
    trader.market.event.fee_type, trader.market.event.overrides = fee_type, overrides
    trader.bid("0.30", 100)
    trader.market.trade("0.30", 100)
    assert [(row["is_taker"], row["fee_cost"]) for row in trader.fills()] == [(False, fee)]


@pytest.mark.parametrize(
    ("prevention", "outcome"),
    [("taker_at_cross", [(0, None), (0, "self_trade")]), ("maker", [(0, "self_trade"), (10, "filled")])],
)
def test_self_trade_prevention(trader, prevention, outcome):
    trader.order("ask", "0.41", 10)
    trader.order("bid", "0.42", 10, self_trade_prevention_type=prevention)
    assert [(order.filled, order.ending) for order in trader.account.orders] == outcome


def test_cash_and_cancels_go_by_shard(open_trader):
    trader = open_trader("kalshi", cash={0: "100", 2: "5"})
    trader.market.shard = 3
    assert refusal(trader.bid("0.30", 20)) == (404, "insufficient_shard_balance")
    trader.market.shard = 2
    assert trader.get("/markets/kalshi")["market"]["exchange_index"] == 2
    assert refusal(trader.bid("0.30", 20)) == (400, "insufficient_balance")
    order_id = trader.bid("0.30", 10).json()["order_id"]
    trader.market.trade("0.30", 5)
    assert [row["balance"] for row in trader.get(BALANCE)["balance_breakdown"]][::2] == ["100.0000", "3.5000"]
    assert refusal(trader.send("DELETE", f"{ORDERS}/{order_id}")) == (404, "not_found")
    assert trader.cancel(order_id).json()["reduced_by"] == "5.00"


def test_expiry_filters_and_cancelling_everything(trader, clock):
    def listed(**params):
        return [row["client_order_id"] for row in trader.get("/portfolio/orders", **params)["orders"]]

    trader.order("bid", "0.30", 1, client_order_id="brief", expiration_time=int(time.time()) + 10)
    clock.shift(10)
    trader.order("bid", "0.30", 1, client_order_id="lasting")
    assert (listed(), listed(ticker="NONE")) == (["lasting", "brief"], [])
    assert listed(status="resting") == listed(min_ts=int(time.time())) == ["lasting"]
    assert trader.send("DELETE", ORDERS).status_code == 204
    assert listed(status="resting") == []


def test_a_settlement_is_recorded(trader):
    trader.order("ask", "0.40", 10)
    assert trader.get("/portfolio/settlements")["settlements"] == []
    trader.market.result = Decimal("0.25")
    [row] = trader.get("/portfolio/settlements")["settlements"]
    assert (row["market_result"], row["no_count_fp"], row["revenue"]) == ("scalar", "10.00", 750)
    assert trader.positions(settlement_status="settled")[0]["realized_pnl_dollars"] == "1.500000"
