"""Price history in Polymarket's Data API v2."""

import time
from decimal import Decimal

from predmarket.sandbox.engine.listings import DAY, Market
from predmarket.sandbox.generate.history import past_quotes
from predmarket.sandbox.polymarket.clob import DATA, LATEST
from predmarket.sandbox.polymarket.data.public import paginated
from predmarket.sandbox.protocol.wire import Call, Refusal, Routes, Row

MAX_ROWS = 10_000
MAX_RANGE = 15 * DAY
USUAL_ROWS = 2500
# How long the venue keeps buckets of each width. Other widths are built from a finer one.
KEPT = {60: 7 * DAY, 300: 60 * DAY, 1800: 90 * DAY, 10_800: LATEST, 43_200: LATEST}
# How far back each reaches, its narrowest bucket and its usual one.
INTERVALS = {
    "1h": (3600, 60, 60),
    "6h": (6 * 3600, 60, 60),
    "1d": (DAY, 60, 60),
    "1w": (7 * DAY, 300, 300),
    "1m": (30 * DAY, 600, 1800),
    "max": (LATEST, 600, 43_200),
    "all": (LATEST, 600, 43_200),
}


def prices_history(call: Call) -> Row:
    if "token_id" not in call.query or sum(name in call.query for name in ("interval", "start", "as_of")) != 1:
        raise Refusal(400, "give token_id and exactly one of interval, start and as_of")
    window = _interval(call) if "interval" in call.query else _range(call)
    market = call.world.by_token.get(call.query["token_id"])
    series = _series(call, market, *window) if market else []
    limit = min(call.integer("limit", MAX_ROWS, least=1), MAX_ROWS)
    page, cursor = call.page(series[-1:] if "as_of" in call.query else series, bool, "cursor", limit)
    return paginated(page, cursor, limit, series.index(page[0]) if page and "cursor" in call.query else 0)


def _series(call: Call, market: Market, start: int, end: int, bucket: int) -> list[Row]:
    """A token's prices. A bucket is dated at its start, and has the price at its end.

    The last row has no width. It repeats the latest price or, in a resolved market, is the payout, however long
    before the result the window ends.
    """
    outcome = market.token_ids.index(call.query["token_id"])

    def row(at: int, first_price: Decimal, width: int) -> Row:
        return {"timestamp": at, "price": abs(outcome - first_price), "resolution_seconds": width}

    kept = max((kept for width, kept in KEPT.items() if bucket % width == 0), default=KEPT[60])
    start = max(start, int(time.time()) - kept)
    quotes = list(past_quotes(call.world.seed, market, start + bucket, end + bucket - 1, bucket))
    series = [row(at - bucket, (bid + ask) / 2, bucket) for at, bid, ask in quotes]
    if quotes:
        at, bid, ask = quotes[-1]
        series.append(row(min(at, end) - 1, (bid + ask) / 2, 0))
        if market.result is not None and "as_of" not in call.query:
            series[-1] = row(min(at, end), market.result, 0)
    return series


def _interval(call: Call) -> tuple[int, int, int]:
    """The start, the end and the bucket's width."""
    if call.query["interval"] not in INTERVALS:
        raise Refusal(400, f"interval must be one of {', '.join(INTERVALS)}")
    now, (reach, narrowest, usual) = int(time.time()), INTERVALS[call.query["interval"]]
    bucket = call.integer("bucket_seconds", usual, least=narrowest, most=DAY)
    return now - (reach if KEPT.get(bucket) == LATEST else min(reach, 30 * DAY)), now, bucket


def _range(call: Call) -> tuple[int, int, int]:
    now = int(time.time())
    end = call.integer("as_of" if "as_of" in call.query else "end", now, least=1, most=LATEST)
    start = call.integer("start", end - DAY, least=1, most=LATEST)
    if not 0 < end - start <= MAX_RANGE:
        raise Refusal(400, "end must be after start, by at most 15 days")
    finest = 60 if end - start <= DAY // 2 else max(300, (end - start) // USUAL_ROWS)
    usual = next(width for width, kept in KEPT.items() if width >= finest and start >= now - kept)
    return start, end, call.integer("bucket_seconds", usual, least=60, most=DAY)


ROUTES: Routes = {("GET", DATA + "/v2/prices-history"): prices_history}
