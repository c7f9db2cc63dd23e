import time
from decimal import Decimal

import pytest

KALSHI = "/kalshi/trade-api/v2"
LISTINGS = {"polymarket": "/gamma/markets/keyset", "kalshi": f"{KALSHI}/markets"}

both_venues = pytest.mark.parametrize("venue", LISTINGS)


@pytest.fixture(autouse=True)
def one_market_each(world):
    world.add_market(world.add_event("polymarket", "1", "Event"), "11", "Market")
    world.add_market(world.add_event("kalshi", "E", "Event"), "E-1", "Market")


@both_venues
@pytest.mark.parametrize(("kind", "status"), [("down", 503), ("error", 500), ("rate_limited", 429)])
def test_a_failure_strikes_one_venue_for_the_given_requests(sandbox, http, venue, kind, status):
    sandbox.faults.set(venue, kind, times=2)
    (other,) = LISTINGS.keys() - {venue}
    assert http.get(LISTINGS[other]).status_code == 200
    replies = [http.get(LISTINGS[venue]) for _ in range(3)]
    assert [reply.status_code for reply in replies] == [status, status, 200]
    assert replies[0].headers["X-Predmarket-Simulated"] == "true"


@both_venues
def test_garbage_lasts_until_cleared(sandbox, http, venue):
    sandbox.faults.set(venue, "garbage")
    for reply in (http.get(LISTINGS[venue]) for _ in "12"):
        assert (reply.status_code, reply.text[0]) == (200, "<")
    sandbox.faults.clear()
    assert len(http.get(LISTINGS[venue]).json()["markets"]) == 1


@both_venues
def test_slow_combines_with_another_fault(sandbox, http, venue):
    sandbox.faults.set(venue, "slow", seconds=0.1)
    sandbox.faults.set(venue, "down")
    started = time.monotonic()
    assert http.get(LISTINGS[venue]).status_code == 503
    assert time.monotonic() - started >= 0.09


@pytest.mark.parametrize(
    ("venue", "path"),
    [
        ("polymarket", "/gamma/markets/keyset"),
        ("polymarket", "/gamma/events/keyset"),
        ("kalshi", f"{KALSHI}/markets"),
        ("kalshi", f"{KALSHI}/events?with_nested_markets=true"),
    ],
)
def test_a_malformed_record_joins_the_good_ones(sandbox, http, venue, path):
    sandbox.faults.set(venue, "malformed_record", times=1)
    spoiled, clean = (reply.get("events", [reply])[0]["markets"] for reply in (http.get(path).json() for _ in "12"))
    assert spoiled[1:] == clean
    assert "soon" in spoiled[0].values()


@pytest.mark.parametrize(
    ("venue", "path", "given", "sent"),
    [
        ("polymarket", "/gamma/events/keyset", "next_cursor", "after_cursor"),
        ("kalshi", f"{KALSHI}/events", "cursor", "cursor"),
    ],
)
def test_a_repeated_cursor_never_ends(sandbox, http, venue, path, given, sent):
    sandbox.faults.set(venue, "repeat_cursor")
    first = http.get(path).json()
    assert first[given]
    assert http.get(path, params={sent: first[given]}).json() == first


@pytest.mark.parametrize(
    ("venue", "kind", "path", "field"),
    [
        ("polymarket", "changed_book", "/clob/book?token_id={open.token_ids[0]}", "bids"),
        ("polymarket", "changed_result", "/data/v2/resolutions?condition={settled.condition_id}", "price"),
        ("polymarket", "changed_result", "/data/v2/tokens?condition={settled.condition_id}", "final_price"),
        ("polymarket", "changed_trade", "/data/v2/trades?condition={open.condition_id}", "size"),
        ("kalshi", "changed_book", KALSHI + "/markets/orderbooks?tickers=E-1", "orderbook_fp"),
        ("kalshi", "changed_result", KALSHI + "/markets?status=settled", "result"),
        ("kalshi", "changed_trade", KALSHI + "/markets/trades?ticker=E-1", "count_fp"),
    ],
)
def test_a_changed_format_strikes_only_replies_of_its_kind(sandbox, world, http, venue, kind, path, field):
    (market,) = world.markets_on(venue)
    market.trade("0.4", 10)
    settled = world.add_market(market.event, "12", "Settled")
    settled.result = Decimal(1)
    sandbox.faults.set(venue, kind, times=1)
    http.get("/gamma/markets/11" if venue == "polymarket" else f"{KALSHI}/markets/E-1")
    replies = [http.get(path.format(open=market, settled=settled)) for _ in "12"]
    assert [(reply.status_code, f'"{field}"' in reply.text) for reply in replies] == [(200, False), (200, True)]


@pytest.mark.parametrize("name", ["events", "markets"])
def test_a_market_of_an_unknown_version_joins_a_listing(sandbox, http, name):
    sandbox.faults.set("polymarket", "unknown_version")
    reply = http.get(f"/gamma/{name}/keyset").json()
    assert [row["version"] for row in reply.get("events", [reply])[0]["markets"]] == ["v1", "v3"]


def test_faults_switch_over_http(http):
    fault = {"venue": "polymarket", "kind": "down", "times": 3}
    assert http.post("/faults", json=fault).status_code == 200
    assert http.get("/clob/time").status_code == 503
    assert http.get("/faults").json() == {"faults": [fault | {"times": 2, "seconds": 0}]}
    assert http.delete("/faults").json() == {"faults": []}
    assert http.get("/clob/time").status_code == 200


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (None, "JSON object"),
        ([], "JSON object"),
        ({"kind": "down"}, "venue must be one of polymarket, kalshi"),
        ({"venue": "kalshi", "kind": ["down"]}, "kind must be one of down"),
        ({"venue": "kalshi", "kind": "down", "times": 0}, "times must be"),
        ({"venue": "kalshi", "kind": "down", "times": True}, "times must be"),
        ({"venue": "kalshi", "kind": "down", "seconds": 1}, "only to the kinds slow"),
        ({"venue": "kalshi", "kind": "slow", "seconds": "1"}, "seconds must be"),
        ({"venue": "kalshi", "kind": "unknown_version"}, "only to polymarket"),
        ({"venue": "kalshi", "kind": "down", "count": 1}, "unknown field 'count'"),
    ],
)
def test_a_bad_fault_is_explained(sandbox, http, body, reason):
    reply = http.post("/faults", json=body)
    assert reply.status_code == 400
    assert reason in reply.json()["error"]
    assert sandbox.faults.active() == []
