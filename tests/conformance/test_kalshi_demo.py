"""Repeats a recorded session with Kalshi's demo exchange, and compares the sandbox's answers with the real ones."""

import gzip
import json

import httpx
import pytest

from tests.helpers import SHARED
from tests.predmarket.sandbox.traders import KalshiTrader

RECORDING = SHARED / "data/kalshi/demo_rest_2026-06.jsonl.gz"
# The sandbox's answer, where a newer source outranks the recording: docs.kalshi.com/getting_started/order_errors
NEWER = {"orders__reuse_canceled_client_id": (201, None)}

pytestmark = pytest.mark.skipif(not RECORDING.exists(), reason="the venue recordings are not beside this checkout")


def outcome(status, body):
    return status, body.get("error", body).get("code")


def counts(body):
    return [float(body[name]) for name in ("fill_count", "remaining_count", "reduced_by") if name in body]


def test_orders_and_cancels_get_the_same_answers(venues):
    calls = [json.loads(line) for line in gzip.decompress(RECORDING.read_bytes()).splitlines()]
    calls = [call for call in calls if call["case"].startswith("orders__")]
    book = {"bids": [("0.45", 100)], "asks": [("0.52", 100)]}
    market = venues.world.add_market(venues.event("kalshi"), calls[0]["request_body"]["ticker"], "A match", **book)
    order_ids, theirs, ours = {}, {}, {}
    with httpx.Client(base_url=venues.sandbox.url, trust_env=False) as http:
        trader = KalshiTrader(http, venues.world.open_account("kalshi"), market)
        for call in calls:
            case, path = call["case"], call["path"].removeprefix("/trade-api/v2")
            path = "/".join(order_ids.get(step, step) for step in path.split("/"))
            reply = trader.send(call["method"], path, call.get("request_body"))
            if call["status"] == reply.status_code == 201:
                order_ids[call["body"]["order_id"]] = reply.json()["order_id"]
            theirs[case] = NEWER.get(case) or (*outcome(call["status"], call["body"]), *counts(call["body"]))
            ours[case] = (*outcome(reply.status_code, reply.json()), *([] if case in NEWER else counts(reply.json())))
    assert len(calls) > 15
    assert ours == theirs
