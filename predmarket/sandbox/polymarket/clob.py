"""Where Polymarket's services are mounted, and the CLOB's public routes."""

import json
import time

from predmarket.sandbox.polymarket import rows
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row, found

GAMMA, CLOB, DATA = "/gamma", "/clob", "/data"
MAX_BOOKS = 500
LATEST = 10**10


def error_body(refusal: Refusal) -> Row:
    return {"error": refusal.message}


def book(call: Call) -> Row:
    if "token_id" not in call.query:
        raise Refusal(400, "Invalid token id")
    if row := _book(call, call.query["token_id"]):
        return row
    raise Refusal(404, "No orderbook exists for the requested token id")


def books(call: Call) -> list[Row]:
    try:
        asked = json.loads(call.body)
        tokens = [item["token_id"] for item in asked]
    except (ValueError, TypeError, KeyError):
        raise Refusal(400, "Invalid payload") from None
    if not isinstance(asked, list) or len(tokens) > MAX_BOOKS or not all(isinstance(token, str) for token in tokens):
        raise Refusal(400, "Invalid payload")
    # Reversed, so that a client which pairs replies with requests by position fails here too.
    return [row for token in reversed(tokens) if (row := _book(call, token))]


def clob_market(call: Call, condition_id: str) -> Row:
    return rows.clob_market_row(found(call.world.by_condition.get(condition_id), "market"))


def market_by_token(call: Call, token_id: str) -> Row:
    market = found(call.world.by_token.get(token_id), "market")
    first, second = market.token_ids
    return {"condition_id": market.condition_id, "primary_token_id": first, "secondary_token_id": second}


def server_time(call: Call) -> int:
    return int(time.time())


def _book(call: Call, token_id: str) -> Row | None:
    market = call.world.by_token.get(token_id)
    return rows.book_row(market, token_id) if market and market.has_book else None


ROUTES: Routes = {
    ("GET", CLOB + "/book"): book,
    ("POST", CLOB + "/books"): books,
    ("GET", CLOB + "/clob-markets/{condition_id}"): clob_market,
    ("GET", CLOB + "/markets-by-token/{token_id}"): market_by_token,
    ("GET", CLOB + "/time"): server_time,
}
