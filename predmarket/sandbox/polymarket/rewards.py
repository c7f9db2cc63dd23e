"""Polymarket's public liquidity rewards. A market pays a dollar a day for each $10,000 of its volume."""

from decimal import Decimal

from predmarket.sandbox.engine.listings import POLYMARKET, Market
from predmarket.sandbox.polymarket.clob import CLOB
from predmarket.sandbox.protocol.wire import Call, Routes, Row, iso

PUSD = "0xC011a7E12a19f7B1f670d46F03B03f3342E82DFB"
VOLUME_PER_DOLLAR = 10_000
MIN_SIZE, MAX_SPREAD_CENTS = 20, 4.5
USUAL_PAGE, MAX_PAGE = 100, 500


def rewarded_markets(call: Call) -> Row:
    markets = call.world.markets_on(POLYMARKET)
    if call.query.get("order_by") == "rate_per_day":
        markets = sorted(markets, key=_daily_rate, reverse=call.query.get("position") == "DESC")
    size = call.integer("page_size", USUAL_PAGE, least=1, most=MAX_PAGE)
    page, cursor = call.page(markets, lambda market: bool(_daily_rate(market)), "next_cursor", size)
    return _listing(list(map(_listed_row, page)), cursor, size)


def market_rewards(call: Call, condition_id: str) -> Row:
    market = call.world.by_condition.get(condition_id)
    return _listing([_row(market)] if market and _daily_rate(market) else [], "", USUAL_PAGE)


def _daily_rate(market: Market) -> int:
    return int(market.volume // VOLUME_PER_DOLLAR) if market.state == "open" else 0


def _listing(rows: list[Row], cursor: str, limit: int) -> Row:
    return {"data": rows, "next_cursor": cursor or "LTE=", "limit": limit, "count": len(rows)}


def _row(market: Market) -> Row:
    middle = sum(_best_prices(market), Decimal(0)) / 2
    days = {"start_date": f"{market.event.opened_at:%Y-%m-%d}", "end_date": "2500-12-31"}
    return {
        "condition_id": market.condition_id,
        "market_slug": market.slug,
        "event_slug": market.event.slug,
        "question": market.title,
        "image": "",
        "market_competitiveness": 0,
        "tokens": [
            {"token_id": token, "outcome": outcome, "price": abs(index - middle)}
            for index, (token, outcome) in enumerate(zip(market.token_ids, market.outcomes, strict=True))
        ],
        "rewards_min_size": MIN_SIZE,
        "rewards_max_spread": MAX_SPREAD_CENTS,
        "rewards_config": [{"asset_address": PUSD, "rate_per_day": _daily_rate(market), "total_rewards": 0, **days}],
    }


def _listed_row(market: Market) -> Row:
    bid, ask = _best_prices(market)
    return _row(market) | {
        "market_id": market.id,
        "event_id": market.event.id,
        "group_item_title": market.label,
        "created_at": iso(market.event.opened_at),
        "end_date": iso(market.ends_at),
        "spread": ask - bid,
        "volume_24hr": market.recent_volume,
        "one_day_price_change": 0,
    }


def _best_prices(market: Market) -> tuple[Decimal, Decimal]:
    bids, asks = market.book.bids, market.book.asks
    return bids[0].price if bids else Decimal(0), asks[0].price if asks else Decimal(1)


ROUTES: Routes = {
    ("GET", CLOB + "/rewards/markets/multi"): rewarded_markets,
    ("GET", CLOB + "/rewards/markets/{condition_id}"): market_rewards,
}
