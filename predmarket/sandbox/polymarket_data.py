"""The public routes of Polymarket's Data API v2."""

import re
import time
from collections.abc import Callable, Sequence

from predmarket.sandbox import polymarket_data_rows as rows
from predmarket.sandbox.history import past_quotes
from predmarket.sandbox.listings import DAY, Market, tape
from predmarket.sandbox.polymarket import DATA, LATEST
from predmarket.sandbox.wire import Call, Refusal, Routes, Row

MAX_CONDITIONS = 20
MAX_TOKEN_CONDITIONS = 10
MAX_TOKENS = 50
MAX_TRADES = 1000
MAX_HISTORY_ROWS = 1000
MAX_HISTORY_RANGE = 15 * DAY
CONDITION_NAMES = ("condition", "condition_id", "conditionId")
# How far back each reaches, and its narrowest bucket.
INTERVALS = {
    "1h": (3600, 60),
    "6h": (6 * 3600, 60),
    "1d": (DAY, 60),
    "1w": (7 * DAY, 300),
    "1m": (30 * DAY, 600),
    "max": (LATEST, 600),
}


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


def prices_history(call: Call) -> Row:
    """A row is dated at its bucket's start, and has the price at its end."""
    start, end, narrowest = _history_range(call)
    bucket = call.integer("bucket_seconds", max(narrowest, 1800), least=narrowest, most=DAY)
    token, history = call.query.get("token_id", ""), []
    if market := call.world.by_token.get(token):
        for at, bid, ask in past_quotes(call.world.seed, market, start + bucket, end + bucket - 1, bucket):
            price = (bid + ask) / 2 if token == market.token_ids[0] else 1 - (bid + ask) / 2
            history.append({"timestamp": at - bucket, "price": price, "resolution_seconds": bucket})
    return paginated(call, history[-1:] if "as_of" in call.query else history, dict, MAX_HISTORY_ROWS)


def trades(call: Call) -> Row:
    """Newest first. `start` and `end` count only with `user`, and the sandbox's public trades have one trader."""
    prints = tape(_markets(call, conditions(call)))
    if "user" in call.query:
        start, end = call.integer("start", 0, most=LATEST), call.integer("end", LATEST, most=LATEST)
        theirs = call.query["user"].lower() == rows.TRADER
        prints = [(market, trade) for market, trade in prints if theirs and start <= int(trade.at) <= end]
    return paginated(call, prints, lambda item: rows.trade_row(*item), MAX_TRADES)


def conditions(call: Call, most: int = MAX_CONDITIONS) -> list[str]:
    return _joined(call, CONDITION_NAMES, most)


def paginated[T](call: Call, items: Sequence[T], row: Callable[[T], Row], most: int) -> Row:
    limit = min(call.integer("limit", 100, least=1), most)
    page, cursor = call.page(list(enumerate(items)), bool, "cursor", limit)
    pagination = {"limit": limit, "offset": page[0][0] if page else 0, "has_more": bool(cursor)}
    return {"data": [row(item) for _, item in page], "pagination": pagination | {"next_cursor": cursor or None}}


def _joined(call: Call, names: tuple[str, ...], most: int) -> list[str]:
    """The distinct values of a comma-joined parameter, under any of its names."""
    values = {value: None for name in names for value in call.query.get(name, "").lower().split(",") if value}
    if len(values) > most:
        raise Refusal(400, f"{names[0]} takes at most {most} ids")
    return list(values)


def _markets(call: Call, condition_ids: list[str]) -> list[Market]:
    return list(filter(None, map(call.world.by_condition.get, condition_ids)))


def _history_range(call: Call) -> tuple[int, int, int]:
    """Its start, its end and the narrowest bucket allowed."""
    now = int(time.time())
    if "token_id" not in call.query or sum(name in call.query for name in ("interval", "start", "as_of")) != 1:
        raise Refusal(400, "give token_id and exactly one of interval, start and as_of")
    if "interval" in call.query:
        if call.query["interval"] not in INTERVALS:
            raise Refusal(400, f"interval must be one of {', '.join(INTERVALS)}")
        reach, narrowest = INTERVALS[call.query["interval"]]
        return now - reach, now, narrowest
    end = call.integer("as_of" if "as_of" in call.query else "end", now, most=LATEST)
    start = call.integer("start", end - DAY, most=LATEST)
    if not 0 < end - start <= MAX_HISTORY_RANGE:
        raise Refusal(400, "end must be after start, by at most 15 days")
    return start, end, 60


ROUTES: Routes = {
    ("GET", DATA + "/v2/resolutions"): resolutions,
    ("GET", DATA + "/v2/tokens"): tokens,
    ("GET", DATA + "/v2/prices-history"): prices_history,
    ("GET", DATA + "/v2/trades"): trades,
}
