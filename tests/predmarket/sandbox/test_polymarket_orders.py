import time
from decimal import Decimal

import pytest
from eth_account import Account
from polymarket.models.clob.account import BalanceAllowance, ClobTrade, OpenOrder

from predmarket.sandbox.polymarket.wallet.signatures import SignedOrder
from tests.predmarket.sandbox.traders import BOOK, NEG_RISK, V1, V2

STRANGER = Account.from_key((7).to_bytes(32))
WALLETS = [{"signature_type": kind, "session_key": False} for kind in range(4)] + [{}]


@pytest.fixture
def trader(open_trader):
    return open_trader("polymarket")


def quote(row):
    return row["outcome"], row["side"], row["price"], row.get("matched_amount") or row["size"]


def test_credentials_are_made_once_and_then_derived(trader):
    assert trader.attest("GET", "/auth/derive-api-key").json() == trader.credentials
    assert trader.attest("POST", "/auth/api-key").status_code == 400
    assert trader.attest("GET", "/auth/derive-api-key", nonce=1).status_code == 400
    assert trader.attest("GET", "/auth/derive-api-key", key=STRANGER).status_code == 401


@pytest.mark.parametrize("header", ["ADDRESS", "API_KEY", "PASSPHRASE", "TIMESTAMP", "SIGNATURE"])
def test_each_header_is_checked(trader, http, header):
    headers = trader.headers("GET", "/data/orders") | {f"POLY_{header}": "1"}
    assert http.get("/clob/data/orders", headers=headers).status_code == 401


def test_the_hmac_covers_time_path_and_body(trader, http):
    def status(path, body, skew=0):
        return http.request(
            "DELETE", "/clob/orders", content="[]", headers=trader.headers("DELETE", path, body, skew)
        ).status_code

    assert status("/orders", "[]") == status("/clob/orders", "[]") == 200
    assert status("/order", "[]") == status("/orders", "[ ]") == status("/orders", "[]", skew=-90) == 401


@pytest.mark.parametrize(
    "route",
    [
        "POST /order",
        "DELETE /order",
        "DELETE /orders",
        "DELETE /cancel-market-orders",
        "DELETE /cancel-all",
        "GET /data/order/1",
        "GET /data/orders",
        "GET /data/trades",
        "GET /balance-allowance",
        "GET /balance-allowance/update",
    ],
)
def test_private_routes_need_credentials(http, route):
    method, path = route.split()
    assert http.request(method, "/clob" + path).status_code == 401


@pytest.mark.parametrize("wallet", WALLETS)
@pytest.mark.parametrize(
    ("version", "neg_risk", "right"), [("v1", False, V1), ("v1", True, NEG_RISK), ("v2", False, V2), ("v2", True, V2)]
)
def test_only_the_markets_own_exchange_verifies(world, open_trader, wallet, version, neg_risk, right):
    market = world.add_market(world.add_event("polymarket", "1", "A", exclusive=neg_risk), "2", "A", version=version)
    trader = open_trader("polymarket", market, **wallet)
    for exchange in (V1, NEG_RISK, V2):
        assert trader.order("3", "10", **exchange).get("error") == (None if exchange is right else "invalid signature")


@pytest.mark.parametrize("wallet", WALLETS)
def test_forged_orders_are_refused(open_trader, wallet):
    trader = open_trader("polymarket", **wallet)
    altered, blank = trader.sign("3", "10"), trader.sign("3", "10")
    altered["order"]["makerAmount"] = "2000000"
    blank["order"]["signature"] = "0x" + "00" * 64 + "1b"
    forgeries = [
        altered,
        blank,
        trader.sign("3", "10", key=STRANGER),
        trader.sign("3", "10", maker=STRANGER.address),
        trader.sign("3", "10", session=not trader.account.session_key),
        trader.sign("3", "10", signature_type=(trader.signature_type + 1) % 4),
    ]
    assert {trader.post(body).json()["error"] for body in forgeries} == {"invalid signature"}
    assert "signer address" in trader.order("3", "10", signer=STRANGER.address)["error"]


def test_the_order_id_is_the_digest_of_the_plain_order(trader):
    address = "0x7E5F4552091A69125d5DfCb7b8C2659029395Bdf"
    fields = {
        "salt": 1,
        "maker": address,
        "signer": address,
        "tokenId": 107505882767731489358349912513945399560393482969656700824895970500493757150417,
        "makerAmount": 5200000,
        "takerAmount": 10000000,
        "side": 0,
        "signatureType": 0,
        "timestamp": 1798200000000,
        "metadata": bytes(32),
        "builder": bytes(32),
    }
    assert SignedOrder(trader.market, fields).id == "0x6f40e1b781470cccdfb4cd2d6a9d393a120f866bc0f21197c9859b839a4a8359"


@pytest.mark.parametrize(
    ("terms", "extra", "complaint"),
    [
        (("3.05", "10"), {}, "tick size"),
        (("10", "10"), {}, "tick size"),
        (("10", "23.8096", "FAK"), {}, "tick size"),
        (("1.2", "4"), {}, "lower than the minimum: 5"),
        (("3.0003", "10.001"), {}, "max accuracy"),
        (("4.3043", "10.01", "FAK"), {}, "max accuracy"),
        (("10", "23.809523", "FAK"), {}, "max accuracy"),
        (("0.84", "2", "FAK"), {}, "min size: $1"),
        (("3000", "10000"), {}, "not enough balance"),
        (("4", "10", "GTC", "SELL"), {}, "not enough balance"),
        (("3", "10", "GTD"), {}, "invalid expiration"),
        (("4.2", "10"), {"postOnly": True}, "crosses book"),
        (("3", "10", "FAK"), {"postOnly": True}, "only GTC and GTD"),
        (("42", "100", "FOK"), {}, "couldn't be fully filled"),
        (("3", "10", "FAK"), {}, "no orders found"),
        (("3", "10"), {"owner": "another"}, "owner of the API KEY"),
        (("3", "10"), {"orderType": "IOC"}, "Invalid order payload: orderType"),
    ],
)
def test_orders_that_break_a_rule(trader, terms, extra, complaint):
    reply = trader.post(trader.sign(*terms) | extra)
    assert (reply.status_code, trader.account.orders) == (400, [])
    assert complaint in reply.json()["error"]


@pytest.mark.parametrize("change", [{"salt": "1"}, {"salt": 2**53}, {"makerAmount": 3000000}, {"side": 0}])
def test_fields_have_exact_types(trader, change):
    body = trader.sign("3", "10")
    body["order"] |= change
    assert "Invalid order payload" in trader.post(body).json()["error"]


@pytest.mark.parametrize("terms", [("3", "10"), ("42", "100", "FOK")])
def test_an_order_seen_before_is_a_duplicate_even_if_it_was_refused(trader, terms):
    body = trader.sign(*terms)
    trader.post(body)
    assert trader.post(body).json()["error"].endswith("is invalid. Duplicated.")


def test_an_immediate_buy_spends_its_budget(trader):
    reply = trader.order("5", "10", "FOK")
    assert (reply["status"], reply["makingAmount"], reply["takingAmount"]) == ("matched", "4.999999", "11.904761")
    assert trader.balance() == 1000 - Decimal("4.999999") - Decimal("0.14499")


def test_a_partly_filled_fak_reads_matched(trader):
    row = trader.read_order(trader.order("42", "100", "FAK")["orderID"])
    assert (row["status"], row["original_size"], row["size_matched"]) == ("MATCHED", "100", "40")
    assert OpenOrder.model_validate(row).order_type == "FAK"


def test_the_second_outcome_trades_on_the_mirrored_book(trader):
    assert trader.order("6", "10", "FOK", outcome=1)["takingAmount"] == "10"
    assert trader.order("2", "4", "FAK", "SELL", outcome=1)["takingAmount"] == "2.32"
    assert (trader.market.book.bids[0].size, trader.market.book.asks[0].size) == (90, 36)
    [row] = trader.positions()
    assert (row["outcome_index"], row["current_size"], row["avg_price"]) == (1, 6, 0.6)
    assert trader.balance() == 1000 - Decimal("6.12") + Decimal("2.32") - Decimal("0.04872")


def test_shares_cannot_be_offered_twice(trader):
    trader.account.add_shares(trader.market, 0, 15)
    assert trader.order("5", "10", "GTC", "SELL")["status"] == "live"
    assert "not enough balance" in trader.order("5", "10", "GTC", "SELL")["error"]


def test_a_gtd_order_lapses_a_minute_early(trader, clock):
    now = int(time.time())
    assert "invalid expiration" in trader.order("3", "10", "GTD", expiration=now + 179)["error"]
    assert "invalid expiration" in trader.order("3", "10", "GTC", expiration=now + 180)["error"]
    order_id = trader.order("3", "10", "GTD", expiration=now + 180)["orderID"]
    clock.shift(119)
    assert trader.read_order(order_id)["status"] == "LIVE"
    clock.shift(1)
    trader.market.trade("0.30", 10)
    assert (trader.read_order(order_id)["status"], trader.fills()) == ("CANCELED", [])


def test_an_order_stops_at_its_accounts_own(trader):
    trader.order("5.8", "10", outcome=1)
    trader.bid("0.43", 100)
    assert [(order.filled, order.ending) for order in trader.account.orders] == [(0, None), (40, "self_trade")]
    assert trader.bid("0.43", 10).json()["status"] == "canceled"


def test_a_delayed_order_cannot_be_cancelled_and_meets_the_later_book(trader, clock):
    trader.market.seconds_delay = 3
    reply = trader.order("4.5", "10", "FAK")
    assert reply["status"] == "delayed"
    assert list(trader.cancel(reply["orderID"]).json()["not_canceled"]) == [reply["orderID"]]
    trader.market.set_book(asks=[("0.45", 50)])
    clock.shift(3)
    trader.market.set_book(**BOOK)
    assert [(fill.price, fill.taker) for fill in trader.account.orders[0].fills] == [(Decimal("0.45"), True)]


def test_cancels(trader):
    ids = [trader.order("3", "10", outcome=outcome)["orderID"] for outcome in (0, 0, 1, 0)]
    assert trader.cancel(ids[0]).json() == {"canceled": ids[:1], "not_canceled": {}}
    both = trader.send("DELETE", "/orders", ids[:2]).json()
    assert (both["canceled"], list(both["not_canceled"])) == ([ids[1]], [ids[0]])
    asset = {"market": trader.market.condition_id, "asset_id": trader.market.token_ids[1]}
    assert trader.send("DELETE", "/cancel-market-orders", asset).json()["canceled"] == [ids[2]]
    assert trader.send("DELETE", "/cancel-all").json()["canceled"] == [ids[3]]


def test_finished_orders_are_listed_only_by_id_and_for_an_hour(trader, clock):
    done, live = (trader.bid(price, 10).json()["orderID"] for price in ("0.42", "0.30"))
    listing = trader.get("/data/orders")
    assert ([row["id"] for row in listing["data"]], listing["next_cursor"]) == ([live], "LTE=")
    assert trader.get("/data/orders", id=done)["count"] == 1
    clock.shift(3600)
    assert trader.get("/data/orders", id=done)["count"] == 0
    assert trader.send("GET", "/data/orders", asset_id=trader.market.token_ids[0]).status_code == 400


def test_a_takers_trade_has_a_row_for_each_level(trader, clock):
    reply = trader.bid("0.45", 50).json()
    [trade] = trader.fills(market=trader.market.condition_id)
    assert ([trade["id"]], trade["taker_order_id"]) == (reply["tradeIDs"], reply["orderID"])
    assert (quote(trade), trade["status"]) == (("Yes", "BUY", "0.45", "50"), "MATCHED")
    assert [quote(row) for row in trade["maker_orders"]] == [("Yes", "SELL", "0.42", "40"), ("No", "BUY", "0.57", "10")]
    assert ClobTrade.model_validate(trade).trader_side == "TAKER"
    clock.shift(1)
    assert trader.fills(id=trade["id"])[0]["status"] == "CONFIRMED"
    assert trader.fills(after=int(time.time())) == trader.fills(market="0x00") == []


def test_a_makers_fill_is_one_row_of_a_strangers_trade(trader):
    order_id = trader.bid("0.30", 10).json()["orderID"]
    for size in (4, 6):
        trader.market.trade("0.29", size)
    trades = trader.fills()
    assert [quote(trade) for trade in trades] == [("No", "BUY", "0.7", "13"), ("Yes", "SELL", "0.3", "11")]
    ours = [quote(row) for trade in trades for row in trade["maker_orders"] if row["order_id"] == order_id]
    assert ours == [("Yes", "BUY", "0.3", "6"), ("Yes", "BUY", "0.3", "4")]
    assert ClobTrade.model_validate(trades[0]).trader_side == "MAKER"


def test_trades_come_in_pages(trader):
    trader.bid("0.30", 101)
    for _ in range(101):
        trader.market.trade("0.30", 1)
    first = trader.get("/data/trades")
    second = trader.get("/data/trades", next_cursor=first["next_cursor"])
    assert (first["count"], second["count"], second["next_cursor"]) == (100, 1, "LTE=")


def test_each_exchange_needs_its_own_allowance(open_trader):
    trader = open_trader("polymarket", missing_allowances=["v1"])
    row = BalanceAllowance.model_validate(trader.get("/balance-allowance", asset_type="COLLATERAL", signature_type=3))
    assert [spender for spender, amount in row.allowances.items() if not amount] == [V1["exchange_address"]]
    assert "allowance" in trader.bid("0.30", 10).text
    assert open_trader("polymarket", missing_allowances=["v2"]).bid("0.30", 10).is_success


def test_balances_need_the_right_wallet_asset_type_and_a_fresh_cache(open_trader):
    trader = open_trader("polymarket", stale_balance=True)
    assert (trader.balance(), trader.bid("0.30", 10).status_code) == (0, 400)
    trader.send("GET", "/balance-allowance/update", asset_type="COLLATERAL", signature_type=3)
    assert trader.balance() == 1000
    assert trader.get("/balance-allowance", asset_type="COLLATERAL")["balance"] == "0"
    assert "error" in trader.get("/balance-allowance", asset_type="CONDITIONAL-V2", token_id=trader.market.token_ids[0])


def test_positions_hide_dust(trader):
    trader.account.add_shares(trader.market, 0, "0.09")
    trader.account.add_shares(trader.market, 1, "0.1")
    assert [row["outcome"] for row in trader.positions()] == ["No"]
    assert trader.positions(condition="0x00") == []


def test_a_plain_key_must_be_allow_listed(open_trader):
    assert "not allowed" in open_trader("polymarket", signature_type=0, allow_listed=False).bid("0.30", 10).text


def test_a_blocked_region(sandbox, http, trader):
    url = sandbox.settings()["POLYMARKET_GEOBLOCK_URL"]
    assert http.get(url).json()["blocked"] is False
    trader.account.region_blocked = True
    assert (http.get(url).json()["blocked"], trader.bid("0.30", 10).status_code) == (True, 403)
