import json
import time
from datetime import timedelta
from decimal import Decimal

import pytest

DAY = 86_400


@pytest.fixture
def event(world):
    return world.add_event("polymarket", "1", "Cup winner", exclusive=True, category="sports", fee_rate="0.05")


@pytest.fixture
def market(world, event):
    bids, asks = [("0.40", 10), ("0.39", 20)], [("0.43", 30), ("0.45", "40.5")]
    return world.add_market(event, "11", "Will the Herons win?", bids=bids, asks=asks)


def levels(side):
    return [(level["price"], level["size"]) for level in side]


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize("name", ["events", "markets"])
def test_keyset_paging_lists_everything_once(world, http, name):
    world.populate()
    seen, params = [], {"limit": 7, "closed": "false", "version": ["v1", "v2"]}
    while True:
        reply = http.get(f"/gamma/{name}/keyset", params=params).json()
        seen += ids(reply[name])
        if "next_cursor" not in reply:
            break
        params["after_cursor"] = reply["next_cursor"]
    assert seen == [item.id for item in getattr(world, f"{name}_on")("polymarket") if not item.closed]


def test_limits_and_cursors(world, event, http):
    markets = [world.add_market(event, str(number), "Market", volume=number) for number in range(102)]
    first = http.get("/gamma/markets/keyset?limit=500").json()
    assert len(first["markets"]) == 100
    assert http.get("/gamma/markets/keyset", params={"limit": 500, "cursor": first["next_cursor"]}).json() == first
    markets[0].status = "closed"
    rest = http.get("/gamma/markets/keyset", params={"after_cursor": first["next_cursor"]}).json()
    assert ids(rest["markets"]) == ["100", "101"]
    assert ids(http.get("/gamma/markets?order=volume24hr&ascending=false&limit=2&offset=1").json()) == ["100", "99"]
    assert http.get("/gamma/markets?offset=2001").status_code == 422
    assert http.get("/gamma/markets?limit=many").status_code == 400


def test_a_market_row_hides_json_in_strings(market, http):
    market.overrides["archived"] = True
    row = http.get("/gamma/markets/11").json()
    assert json.loads(row["outcomes"]) == ["Yes", "No"]
    assert json.loads(row["outcomePrices"]) == ["0.415", "0.585"]
    assert json.loads(row["clobTokenIds"]) == list(market.token_ids)
    assert (row["bestBid"], row["bestAsk"], row["volume"], row["archived"]) == (0.4, 0.43, "1000", True)
    assert row["negRiskMarketID"] == row["events"][0]["negRiskMarketID"]


def test_look_ups(world, event, market, http):
    world.add_market(event, "12", "Another")
    filters = {"id": "11", "slug": market.slug, "condition_ids": market.condition_id}
    for name, value in (filters | {"clob_token_ids": market.token_ids[1]}).items():
        assert ids(http.get("/gamma/markets", params={name: value}).json()) == ["11"]
    assert http.get(f"/gamma/markets/slug/{market.slug}").json()["id"] == "11"
    assert http.get(f"/gamma/events/slug/{event.slug}").json() == http.get("/gamma/events/1").json()
    assert http.get(f"/clob/markets-by-token/{market.token_ids[1]}").json()["condition_id"] == market.condition_id
    assert isinstance(http.get("/clob/time").json(), int)
    for path in ("/gamma/markets/9", "/gamma/events/9", "/gamma/markets/slug/x", "/clob/clob-markets/0x9"):
        assert http.get(path).status_code == 404


def test_events_nest_closed_members_and_placeholders(world, event, market, http):
    event.augmented, market.status = True, "closed"
    world.add_market(event, "12", "Other", status="placeholder")
    (row,) = http.get("/gamma/events/keyset?closed=false").json()["events"]
    closed, other = row["markets"]
    assert (row["negRiskAugmented"], row["tags"][0]["slug"], closed["closed"]) == (True, "sports", True)
    assert (other["active"], other["acceptingOrders"], other["negRiskOther"]) == (False, True, True)
    assert "outcomePrices" not in other
    assert http.get("/gamma/events/keyset?closed=true").json() == {"events": []}


def test_books_put_the_best_price_last_and_mirror_each_other(market, http):
    yes, no = (http.get("/clob/book", params={"token_id": token}).json() for token in market.token_ids)
    assert levels(yes["bids"]) == [("0.39", "20"), ("0.4", "10")]
    assert levels(yes["asks"]) == [("0.45", "40.5"), ("0.43", "30")]
    assert levels(no["bids"]) == [("0.55", "40.5"), ("0.57", "30")]
    assert levels(no["asks"]) == [("0.61", "20"), ("0.6", "10")]


def test_a_batch_of_books_has_gaps_and_its_own_order(market, http):
    yes, no = market.token_ids
    reply = http.post("/clob/books", json=[{"token_id": token} for token in (yes, "123", no)]).json()
    assert [book["asset_id"] for book in reply] == [no, yes]


@pytest.mark.parametrize("body", [{}, ["1"], [{"token": "1"}], [{"token_id": 1}], [{"token_id": "1"}] * 501, None])
def test_a_bad_batch_is_refused(http, body):
    assert http.post("/clob/books", json=body).status_code == 400


def test_v2_books_answer_only_to_position_ids(world, event, http):
    world.add_market(event, "12", "New protocol", version="v2")
    row = http.get("/gamma/markets/12").json()
    position, decoy = row["positionIds"][0], json.loads(row["clobTokenIds"])[0]
    assert http.get("/clob/book", params={"token_id": position}).json()["version"] == "v2"
    assert http.get("/clob/book", params={"token_id": decoy}).status_code == 404
    assert int(position) >> 40 & (2**64 - 1) == 0
    assert len(row["conditionId"]) == 66


@pytest.mark.parametrize(("rate", "enabled", "shown"), [("0.05", True, 0.05), ("0", False, None), (None, True, None)])
def test_fees(world, http, rate, enabled, shown):
    market = world.add_market(world.add_event("polymarket", "1", "Event", fee_rate=rate), "11", "Market")
    row, clob = http.get("/gamma/markets/11").json(), http.get(f"/clob/clob-markets/{market.condition_id}").json()
    assert row["feesEnabled"] is enabled
    assert row.get("feeSchedule", {}).get("rate") == clob.get("fd", {}).get("r") == shown
    assert (clob["mts"], clob["mos"], clob["ao"]) == (0.01, 5, True)


def test_the_engine_leaves_out_what_is_false(world, http):
    market = world.add_market(world.add_event("polymarket", "1", "Event"), "11", "Market", status="paused")
    assert http.get(f"/clob/clob-markets/{market.condition_id}").json().keys().isdisjoint({"ao", "itode", "nr", "fd"})


@pytest.mark.parametrize("name", ["events", "markets"])
def test_v2_is_listed_only_when_asked_for(world, http, name):
    for key, version in (("1", "v1"), ("2", "v2")):
        world.add_market(world.add_event("polymarket", key, "Event"), key, "Market", version=version)
    for query, listed in {"": "1", "id=2": "", "version=v2": "2", "version=v1&version=v2": "12"}.items():
        assert ids(http.get(f"/gamma/{name}/keyset?{query}").json()[name]) == list(listed)
    assert http.get(f"/gamma/{name}/keyset?version=v1,v2").status_code == 422
    assert http.get(f"/gamma/{name}/2").json()["id"] == "2"


def test_events_sort_by_id_and_by_the_last_days_volume(world, http):
    for key, volume, recent in (("9", 900, 0), ("10", 100, 70), ("11", 500, None)):
        world.add_market(world.add_event("polymarket", key, "Event"), key, "Market", volume=volume, volume_24h=recent)
    busiest = http.get("/gamma/events/keyset?order=volume24hr&ascending=false").json()["events"]
    assert [(row["volume24hr"], row["markets"][0]["volume24hr"]) for row in busiest] == [(70, 70), (25, 25), (0, 0)]
    assert ids(http.get("/gamma/events/keyset?order=id&ascending=false").json()["events"]) == ["11", "10", "9"]
    world.markets["9"].status = "closed"
    assert ids(http.get("/gamma/events/keyset?id=9&id=11").json()["events"]) == ["9", "11"]


def test_the_generated_world_has_recent_results_of_each_kind(world, http):
    world.populate()
    query = "closed=true&order=closedTime&ascending=false&version=v1&version=v2"
    rows = http.get(f"/gamma/markets/keyset?{query}").json()["markets"]
    assert [row["closedTime"] for row in rows] == sorted((row["closedTime"] for row in rows), reverse=True)
    results = (http.get(f"/data/v2/resolutions?condition={row['conditionId']}").json()["data"][0] for row in rows)
    kinds = {
        (row["version"], "price" in result, "payouts" in result) for row, result in zip(rows, results, strict=True)
    }
    assert kinds == {("v1", True, False), ("v1", False, True), ("v2", False, True)}
    settled = http.get("/kalshi/trade-api/v2/markets?status=settled").json()["markets"]
    assert {row["result"] for row in settled} == {"yes", "no", "scalar"}


def test_a_result_closes_the_market(market, http):
    market.result = Decimal("0.5")
    assert http.get("/gamma/markets?id=11").json() == []
    (row,) = http.get("/gamma/markets?id=11&closed=true").json()
    assert (row["umaResolutionStatus"], row["outcomePrices"]) == ("resolved", '["0.5", "0.5"]')
    assert http.get("/clob/book", params={"token_id": market.token_ids[0]}).status_code == 404


@pytest.mark.parametrize(
    ("options", "before", "price", "payouts"),
    [
        ({}, "posed", "1000000000000000000", None),
        ({"version": "v2"}, "active", None, [1000000, 0]),
        ({"taker_delay": True}, "active", None, [1000000, 0]),
        ({"result_shape": "payouts"}, "active", None, [1000000, 0]),
        ({"result_shape": "both"}, "posed", "1000000000000000000", [1000000, 0]),
        ({"result_shape": "unset"}, "posed", "69", None),
    ],
)
def test_a_resolution_has_a_payout_only_once_it_is_final(world, event, http, options, before, price, payouts):
    market = world.add_market(event, "12", "Market", **options)

    def read():
        (row,) = http.get(f"/data/v2/resolutions?condition={market.condition_id},0x{0:064}").json()["data"]
        tokens = http.get(f"/data/v2/tokens?condition={market.condition_id}").json()["data"]
        return row["status"], row.get("price"), row.get("payouts"), [token["final_price"] for token in tokens]

    unset = (price and "69", None, [None, None])
    assert read() == (before, *unset)
    market.propose(0, "disputed")
    assert read() == ("disputed", *unset)
    market.result = Decimal(1)
    assert read() == ("resolved", price, payouts, [1, 0])


@pytest.mark.parametrize("conditions", ["", f"0x{0:062}", ",".join(f"0x{number:064}" for number in range(21))])
def test_resolutions_refuse_short_ids_and_long_lists(http, conditions):
    assert http.get("/data/v2/resolutions", params={"condition": conditions}).status_code == 400


def test_trades_ignore_their_window_without_a_user(market, http):
    market.add_old_trades(20_000)
    market.trade("0.41", 7, taker_buys=True)
    query = {"condition_id": market.condition_id, "start": int(time.time()) - 60, "limit": 5000}
    reply = http.get("/data/v2/trades", params=query).json()
    newest, times = reply["data"][0], [row["timestamp"] for row in reply["data"]]
    assert (len(times), reply["pagination"]["has_more"], newest["size"]) == (1000, True, 7)
    assert times == sorted(times, reverse=True)
    assert http.get("/data/v2/trades", params=query | {"user": newest["proxy_wallet"]}).json()["data"] == [newest]


def test_a_new_trade_between_two_pages_repeats_none(market, http):
    market.add_old_trades(3)
    query = {"condition": market.condition_id, "limit": 2}
    first = http.get("/data/v2/trades", params=query).json()
    market.trade("0.41", 7)
    rest = http.get("/data/v2/trades", params=query | {"cursor": first["pagination"]["next_cursor"]}).json()
    assert [row["timestamp"] for row in first["data"] + rest["data"]] == [int(row.at) for row in market.old_trades][
        ::-1
    ]


@pytest.fixture
def history(clock, event, market, http):
    event.opened_at -= timedelta(days=200)
    return lambda **query: http.get("/data/v2/prices-history", params={"token_id": market.token_ids[1], **query}).json()


@pytest.mark.parametrize(
    ("days_ago", "hours", "bucket", "served"),
    [(1, 12, None, 60), (1, 13, None, 300), (20, 360, None, 1800), (100, 12, None, 10_800), (8, 12, 60, None)],
)
def test_fine_history_expires(history, days_ago, hours, bucket, served):
    start = int(time.time()) - days_ago * DAY
    rows = history(start=start, end=start + hours * 3600, **{"bucket_seconds": bucket} if bucket else {})["data"]
    assert {row["resolution_seconds"] for row in rows} == ({served, 0} if served else set())


@pytest.mark.parametrize(("bucket", "days"), [(43_200, 215), (10_800, 215), (DAY, 30)])
def test_only_two_widths_give_a_markets_whole_life(history, bucket, days):
    first = history(interval="max", bucket_seconds=bucket)["data"][0]
    assert (time.time() - first["timestamp"]) / DAY == pytest.approx(days, abs=1)


def test_a_resolved_markets_history_ends_with_its_payout_whenever_the_window_ends(market, history):
    end = int(time.time()) // 3600 * 3600 - DAY
    *_, last, closing = history(start=end - 3600, end=end)["data"]
    assert closing == {"timestamp": end - 1, "price": last["price"], "resolution_seconds": 0}
    market.result = Decimal(0)
    assert history(start=end - 3600, end=end)["data"][-1] == {"timestamp": end, "price": 1, "resolution_seconds": 0}
