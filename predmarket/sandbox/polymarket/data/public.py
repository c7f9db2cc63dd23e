"""Results, tokens and public trades in Polymarket's Data API v2."""

import re
from uuid import uuid4

from predmarket.sandbox.engine.listings import Market, tape
from predmarket.sandbox.polymarket.clob import DATA, LATEST
from predmarket.sandbox.polymarket.data import rows
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row

MAX_CONDITIONS = 20
MAX_TOKEN_CONDITIONS = 10
MAX_TOKENS = 50
MAX_TRADES = 1000
CONDITION_NAMES = ("condition", "condition_id", "conditionId")
ERROR_CODES = {400: "invalid_request", 429: "rate_limited", 503: "dependency_unavailable"}


def error_body(refusal: Refusal) -> Row:
    code = ERROR_CODES.get(refusal.status, "internal")
    return {"error": refusal.message, "code": code, "retryable": refusal.status in (429, 503), "trace_id": uuid4().hex}


def resolutions(call: Call) -> Row:
    asked = conditions(call)
    if not asked:
        raise Refusal(400, "condition is required")
    for condition in asked:
        if not re.fullmatch(r"0x[0-9a-f]{64}", condition):
            raise Refusal(400, f"invalid resolution condition id: {condition}")
    return {"data": [rows.resolution_row(market) for market in _markets(call, sorted(asked))]}


def tokens(call: Call) -> Row:
    asked, token_ids = conditions(call, MAX_TOKEN_CONDITIONS), _joined(call, ("token_id",), MAX_TOKENS)
    if bool(asked) == bool(token_ids):
        raise Refusal(400, "give exactly one of token_id and condition")
    markets = _markets(call, [condition.ljust(66, "0") for condition in asked])
    token_ids += [token for market in markets for token in market.token_ids]
    known = call.world.by_token
    return {"data": [rows.token_row(known[token], token) for token in token_ids if token in known]}


def trades(call: Call) -> Row:
    """Public trades, newest first. `start` and `end` count only with `user`; all trades have one trader."""
    listed = tape(_markets(call, conditions(call)))
    if "user" in call.query:
        start, end = call.integer("start", 0, most=LATEST), call.integer("end", LATEST, most=LATEST)
        theirs = call.query["user"].lower() == rows.TRADER
        listed = [(market, trade) for market, trade in listed if theirs and start <= int(trade.at) <= end]
    limit = min(call.integer("limit", 100, least=1), MAX_TRADES)
    page, cursor = call.page(listed, bool, "cursor", limit, key=lambda item: item[1].id)
    offset = listed.index(page[0]) if page else 0
    return paginated([rows.trade_row(*item) for item in page], cursor, limit, offset)


def conditions(call: Call, most: int = MAX_CONDITIONS) -> list[str]:
    return _joined(call, CONDITION_NAMES, most)


def paginated(page: list[Row], cursor: str, limit: int, offset: int) -> Row:
    pagination = {"limit": limit, "offset": offset, "has_more": bool(cursor), "next_cursor": cursor or None}
    return {"data": page, "pagination": pagination}


def _joined(call: Call, names: tuple[str, ...], most: int) -> list[str]:
    """The distinct values of a comma-joined parameter, under any of its names."""
    values = {value: None for name in names for value in call.query.get(name, "").lower().split(",") if value}
    if len(values) > most:
        raise Refusal(400, f"{names[0]} takes at most {most} ids")
    return list(values)


def _markets(call: Call, condition_ids: list[str]) -> list[Market]:
    return list(filter(None, map(call.world.by_condition.get, condition_ids)))


ROUTES: Routes = {
    ("GET", DATA + "/v2/resolutions"): resolutions,
    ("GET", DATA + "/v2/tokens"): tokens,
    ("GET", DATA + "/v2/trades"): trades,
}
