import json
import time

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect


def add(world, venue):
    event = world.add_event(venue, "E", "Rain?")
    return world.add_market(event, "M", "Rain", bids=[("0.39", 5), ("0.40", 10)], asks=[("0.43", 20)])


def signed(age=0):
    timestamp = str(int((time.time() - age) * 1000))
    return {"KALSHI-ACCESS-KEY": "id", "KALSHI-ACCESS-TIMESTAMP": timestamp, "KALSHI-ACCESS-SIGNATURE": "c2ln"}


def read(socket):
    return json.loads(socket.recv(10))


def test_polymarket_sends_a_snapshot_then_both_mirrored_entries(sandbox, world):
    market = add(world, "polymarket")
    with connect(sandbox.settings()["POLYMARKET_WS_URL"], proxy=None) as socket:
        socket.send(json.dumps({"type": "market", "assets_ids": [market.token_ids[0], "unknown"]}))
        (book,) = read(socket)
        market.set_book(market.book.bids, [])
        entries = read(socket)["price_changes"]
    assert [level["price"] for level in book["bids"]] == ["0.39", "0.4"]
    assert [(row["side"], row["price"], row["size"], row["seq"]) for row in entries] == [
        ("SELL", "0.43", "0", book["seq"] + 1),
        ("BUY", "0.57", "0", book["seq"] + 1),
    ]


def test_a_silent_socket_answers_pings_and_requests_still_work(sandbox, world, http):
    sandbox.faults.set("polymarket", "silent")
    sandbox.faults.set("polymarket", "disconnect", times=2)
    assert (http.get("/clob/time").status_code, sandbox.faults.active()[1].times) == (200, 2)
    sandbox.faults.clear()
    sandbox.faults.set("polymarket", "silent")
    with connect(sandbox.settings()["POLYMARKET_WS_URL"], proxy=None) as socket:
        socket.send(json.dumps({"type": "market", "assets_ids": add(world, "polymarket").token_ids}))
        socket.send("PING")
        assert socket.recv(10) == "PONG"


@pytest.mark.parametrize("flaw", [*signed(), "old"])
def test_kalshis_handshake_needs_three_fresh_headers(sandbox, flaw):
    headers = {name: value for name, value in signed(30 * (flaw == "old")).items() if name != flaw}
    with (
        pytest.raises(InvalidStatus),
        connect(sandbox.settings()["KALSHI_WS_URL"], additional_headers=headers, proxy=None),
    ):
        pass


@pytest.mark.parametrize(("use_yes_price", "price"), [(True, "0.4300"), (False, "0.5700")])
def test_kalshi_numbers_snapshots_acknowledgements_and_deltas_as_one(sandbox, world, use_yes_price, price):
    market = add(world, "kalshi")
    params = {"channels": ["orderbook_delta"], "market_tickers": ["M"], "use_yes_price": use_yes_price}
    with connect(sandbox.settings()["KALSHI_WS_URL"], additional_headers=signed(), proxy=None) as socket:
        for command_id in (1, 2):
            socket.send(json.dumps({"id": command_id, "cmd": "subscribe", "params": params}))
        _, snapshot, acknowledgement = (read(socket) for _ in range(3))
        market.set_book(market.book.bids, [("0.43", 15)])
        delta = read(socket)
    assert [message["seq"] for message in (snapshot, acknowledgement, delta)] == [1, 2, 3]
    assert snapshot["msg"]["no_dollars_fp"] == [[price, "20.00"]]
    assert [delta["msg"][name] for name in ("side", "price_dollars", "delta_fp")] == ["no", price, "-5.00"]
