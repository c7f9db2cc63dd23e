"""All that Predmarket sends, and all that the sandbox answers, against the venues' own specifications."""

from fnmatch import fnmatchcase

import httpx
import pytest
from starlette.datastructures import Headers

from predmarket.sandbox.kalshi import rows as kalshi_rows
from tests.conformance.contradictions import CONTRADICTIONS
from tests.conformance.specs import exchange_problems, frame_problems, needs_specs
from tests.conformance.tours import TOURS
from tests.conformance.traffic import Exchange, Frame, Traffic

pytestmark = needs_specs

KALSHI = "/kalshi/trade-api/v2"
SIGNED = Headers({f"KALSHI-ACCESS-{name}": "1" for name in ("KEY", "TIMESTAMP", "SIGNATURE")})


def findings(traffic, venue, as_documented=False):
    problems = set().union(*map(exchange_problems, traffic.exchanges), *map(frame_problems, traffic.frames))
    known = [
        pattern for row in CONTRADICTIONS[venue] for pattern in row.patterns if not (as_documented and row.both_served)
    ]
    return {
        "unexplained": sorted(each for each in problems if not any(fnmatchcase(each, pattern) for pattern in known)),
        "no longer occur": [pattern for pattern in known if not any(fnmatchcase(each, pattern) for each in problems)],
        "not served": sorted({each.path for each in traffic.exchanges if each.route is None}),
        "not exercised": traffic.unused_routes(venue),
    }


@pytest.mark.slow
@pytest.mark.parametrize("as_documented", [False, True], ids=["as_recorded", "as_documented"])
@pytest.mark.parametrize("venue", TOURS)
def test_all_traffic_conforms(venues, tenant, config, clock, monkeypatch, venue, as_documented):
    venues.world.as_documented = as_documented
    traffic, tour = Traffic(monkeypatch), TOURS[venue](venues, tenant, config, clock, venue)
    tour.run()
    tour.run_other_clients()
    found = findings(traffic, venue, as_documented)
    assert [f"{kind}: {line}" for kind, lines in found.items() for line in lines] == []


def test_each_kind_of_finding_is_made(venues, monkeypatch):
    traffic, market = Traffic(monkeypatch), venues.market("kalshi")
    monkeypatch.setitem(kalshi_rows.STATUSES, "open", "open")
    with httpx.Client(base_url=venues.sandbox.url, trust_env=False) as http:
        http.get(f"{KALSHI}/markets/{market.id}")
        http.get(f"{KALSHI}/historical/cutoff")
    found = findings(traffic, "kalshi")
    assert "kalshi GET /markets/{ticker}: reply.market.status breaks enum with 'open'" in found["unexplained"]
    assert found["no longer occur"] == [pattern for row in CONTRADICTIONS["kalshi"] for pattern in row.patterns]
    assert found["not served"] == [f"{KALSHI}/historical/cutoff"]
    assert ("GET", f"{KALSHI}/markets") in found["not exercised"]
    assert ("GET", f"{KALSHI}/markets/{{ticker}}") not in found["not exercised"]


@pytest.mark.parametrize(
    ("exchange", "problem"),
    [
        (Exchange("GET", f"{KALSHI}/portfolio/nothing"), "the route is unknown"),
        (Exchange("GET", f"{KALSHI}/portfolio/fills"), "the request is not signed"),
        (Exchange("GET", f"{KALSHI}/portfolio/fills?limit=1001", headers=SIGNED), "query.limit breaks maximum"),
        (
            Exchange("GET", f"{KALSHI}/portfolio/orders?client_order_id=1", headers=SIGNED),
            "query.client_order_id is unknown",
        ),
        (Exchange("GET", f"{KALSHI}/markets?tickers=A&tickers=B"), "query.tickers breaks type"),
        (Exchange("GET", f"{KALSHI}/markets?status=finalized"), "query.status breaks enum with 'finalized'"),
        (Exchange("GET", f"{KALSHI}/markets/orderbooks"), "query.tickers is missing"),
        (Exchange("POST", f"{KALSHI}/portfolio/events/orders", {"price": 0.4}), "body.price breaks type"),
        (Exchange("POST", f"{KALSHI}/portfolio/events/orders", {"yes_price": "1"}), "body.yes_price is unknown"),
        (Exchange("GET", f"{KALSHI}/markets", status=200, reply={"markets": [{}]}), "reply.markets.ticker is missing"),
        (Exchange("GET", f"{KALSHI}/markets", status=418), "status 418 is unknown"),
        (Exchange("GET", "/gamma/events/keyset?cursor=1"), "query.cursor is unknown"),
        (Exchange("GET", "/gamma/events/keyset?id=1,2"), "query.id breaks type"),
        (Exchange("GET", "/gamma/markets/1", status=200, reply={"end_date": None}), "reply.end_date is unknown"),
        (Exchange("GET", "/gamma/markets/1", status=200, reply={"endDate": "soon"}), "reply.endDate breaks format"),
        (Exchange("POST", "/clob/books", [{"token": "1"}]), "body.token_id is missing"),
        (Exchange("GET", "/data/trades"), "the route is unknown"),
        (Exchange("GET", "/data/v2/trades?market=1"), "query.market is unknown"),
        (Exchange("GET", "/data/v2/trades?start=1"), "query.start is ignored without user"),
        (Exchange("GET", "/data/v2/trades?limit=1001"), "query.limit breaks maximum"),
        (Exchange("GET", "/data/v2/resolutions", status=200, reply={"data": [{}]}), "reply.status breaks missing"),
    ],
)
def test_a_wrong_exchange_is_found(exchange, problem):
    assert problem in {line.partition(": ")[2] for line in exchange_problems(exchange)}


@pytest.mark.parametrize(
    ("frame", "problem"),
    [
        (Frame("/ws/market", True, "ping"), "the command is unknown"),
        (Frame("/ws/market", True, {"type": "market", "asset_ids": []}), "command.asset_ids is unknown"),
        (Frame("/ws/market", False, [{"event_type": "book"}]), "message.bids is missing"),
        (Frame("/kalshi/trade-api/ws/v2", True, {"id": 1, "cmd": "resubscribe"}), "the command is unknown"),
        (
            Frame("/kalshi/trade-api/ws/v2", False, {"type": "orderbook_delta", "msg": {}}),
            "message.msg.clock is missing",
        ),
    ],
)
def test_a_wrong_frame_is_found(frame, problem):
    assert problem in {line.partition(": ")[2] for line in frame_problems(frame)}
