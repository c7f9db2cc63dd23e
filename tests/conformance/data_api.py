"""Checks Data API v2 traffic against the official client, which stands in for an OpenAPI file."""

from polymarket._internal.actions import data
from polymarket._internal.actions.relayer.approvals import build_get_trading_approvals_state_spec
from polymarket._internal.environment import PRODUCTION_CONFIG
from polymarket.errors import UnexpectedResponseError

CONDITION, WALLET = "0x01" + "0" * 62, "0x" + "1" * 40
# Between them, a route's requests use each parameter that the official client can send to it.
REQUESTS = [
    data.build_get_resolutions_spec(condition_ids=CONDITION),
    data.build_get_token_references_spec(condition_ids=CONDITION),
    data.build_get_token_references_spec(asset_ids="1"),
    data.list_trades_spec(user=WALLET, condition_id=CONDITION, side="BUY", taker_only=True, start=1, end=2),
    data.list_positions_spec(user=WALLET, condition_id=CONDITION, status="OPEN", filter_type="TOKENS", filter_amount=0),
    data.build_list_price_history_spec(asset_id="1", interval="max", bucket_seconds=600),
    data.build_list_price_history_spec(asset_id="1", start=1, end=2),
    data.build_list_price_history_spec(asset_id="1", as_of=1),
]
# The client uses both names, and the venue's conventions make them one.
ALIASES = {"condition_id": "condition"}


def problems(exchange):
    approvals = build_get_trading_approvals_state_spec(
        wallet=exchange.query.get("user", WALLET), config=PRODUCTION_CONFIG
    )
    requests = [request for request in (*REQUESTS, approvals) if "/data" + request.path == exchange.path]
    if not requests:
        yield "the route is unknown"
        return
    paged = hasattr(requests[0], "parse_page")
    known = {name for request in requests for name in (request.base_params if paged else request.params)}
    known = {ALIASES.get(name, name) for name in known} | ({"limit", "cursor"} if paged else set())
    yield from (f"query.{name} is unknown" for name in exchange.query if ALIASES.get(name, name) not in known)
    yield from (f"query.{name} is repeated" for name in exchange.query if len(exchange.query.getlist(name)) > 1)
    if paged and int(exchange.query.get("limit", 0)) > requests[0].max_page_size:
        yield "query.limit breaks maximum"
    if exchange.path == "/data/v2/trades" and "user" not in exchange.query:
        yield from (f"query.{name} is ignored without user" for name in ("start", "end") if name in exchange.query)
    if exchange.status == 200:
        try:
            (requests[0].parse_page if paged else requests[0].parse)(exchange.reply)
        except UnexpectedResponseError as error:
            causes = error.__cause__.errors() if hasattr(error.__cause__, "errors") else []
            yield from [f"reply.{'.'.join(map(str, cause['loc']))} breaks {cause['type']}" for cause in causes] or [
                f"reply cannot be read: {error}"
            ]
