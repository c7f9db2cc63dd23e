"""The routes that a sync reads. Events are rendered ahead into a temporary file, so a page costs only a copy."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import IO, Any
from urllib.parse import parse_qs, urlsplit

from msgspec import Raw
from msgspec.json import encode

from benchmarks.venues import rows
from benchmarks.venues.catalogue import KALSHI, POLYMARKET, Catalogue, Event, Market
from benchmarks.venues.rows import Row

KALSHI_API = "/kalshi/trade-api/v2"
TRADING = {"exchange_active": True, "trading_active": True}
NO_DATA = {"data": [], "pagination": {"has_more": False}}
RENDERERS = {POLYMARKET: (rows.gamma_event, rows.gamma_market), KALSHI: (rows.kalshi_event, rows.kalshi_market)}


class Query(dict[str, list[str]]):
    body: Any = None

    def one(self, name: str, default: str = "") -> str:
        return self.get(name, [default])[0]

    def many(self, name: str) -> list[str]:
        return [part for value in self.get(name, []) for part in value.split(",")]

    def page[Item](self, items: Sequence[Item], cursor: str, most: int) -> tuple[Sequence[Item], str]:
        """The items asked for, and the next page's cursor."""
        start = int(self.one(cursor) or 0)
        end = start + min(int(self.one("limit", "100")), most)
        return items[start:end], str(end) if end < len(items) else ""

    @property
    def excludes_everything(self) -> bool:
        """Every market is open, and none has been reworded since it was listed."""
        unchanged = int(self.one("min_updated_ts", "0")) > datetime.fromisoformat(rows.LISTED).timestamp()
        return unchanged or self.one("closed").lower() == "true" or self.one("status", "open") != "open"


class Venues(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, catalogue: Catalogue, file: IO[bytes], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.catalogue, self.file, self.sent_bytes = catalogue, file, 0
        self.events = {venue: {event.id: event for event in events} for venue, events in catalogue.events.items()}
        self.markets = {
            venue: {market.id: market for event in events for market in event.markets}
            for venue, events in catalogue.events.items()
        }
        self.conditions = {rows.condition_id(market): market for market in self.markets[POLYMARKET].values()}
        self.tokens = {token: market for market in self.conditions.values() for token in rows.tokens(market)}
        self.series = {key: rows.kalshi_series(key, name) for name, keys in catalogue.series.items() for key in keys}
        self.spans: dict[Event, tuple[int, int]] = {}
        self.listings: dict[object, Sequence[Any]] = {}
        self.render(event for events in catalogue.events.values() for event in events)
        self.routes: dict[str, Callable[..., object]] = {
            "GET /gamma/events/keyset": lambda q: self.keyset(q, "events", self.events[POLYMARKET], self.nested, 500),
            "GET /gamma/markets/keyset": lambda q: self.keyset(
                q, "markets", self.markets[POLYMARKET], _with_event, 100
            ),
            r"GET /gamma/events/(\d+)": lambda q, key: self.nested(self.events[POLYMARKET][key]),
            r"GET /gamma/markets/(\d+)": lambda q, key: _with_event(self.markets[POLYMARKET][key]),
            "POST /clob/books": self.clob_books,
            "GET /clob/clob-markets/(.+)": lambda q, key: rows.clob_market(self.conditions[key]),
            "GET /data/v2/(?:resolutions|trades|prices-history)": lambda q: NO_DATA,
            f"GET {KALSHI_API}/exchange/status": lambda q: TRADING | {"exchange_index_statuses": []},
            f"GET {KALSHI_API}/series/fee_changes": lambda q: {"series_fee_change_arr": []},
            f"GET {KALSHI_API}/events/fee_changes": lambda q: {"event_fee_changes": [], "cursor": ""},
            f"GET {KALSHI_API}/series": lambda q: {"series": [] if q.excludes_everything else [*self.series.values()]},
            f"GET {KALSHI_API}/series/([^/]+)": lambda q, key: {"series": self.series[key]},
            f"GET {KALSHI_API}/series/.+/([^/]+)/candlesticks": lambda q, key: {"ticker": key, "candlesticks": []},
            f"GET {KALSHI_API}/events": self.kalshi_events,
            f"GET {KALSHI_API}/events/([^/]+)": self.kalshi_event,
            f"GET {KALSHI_API}/markets": self.kalshi_markets,
            f"GET {KALSHI_API}/markets/trades": lambda q: {"trades": [], "cursor": ""},
            f"GET {KALSHI_API}/markets/orderbooks": self.kalshi_books,
            f"GET {KALSHI_API}/markets/([^/]+)": lambda q, key: {
                "market": rows.kalshi_market(self.markets[KALSHI][key])
            },
            "GET /control/answers": self.answers,
            "GET /control/sent-bytes": lambda q: self.sent_bytes,
            "POST /control/move": self.move,
        }

    def settings(self) -> dict[str, str]:
        """The environment that points Predmarket here, and at nothing else."""
        url = f"http://127.0.0.1:{self.server_port}"
        absent = ("POLYMARKET_GEOBLOCK_URL", "POLYGON_RPC_URL", "X_API_URL", "STRIPE_API_URL", "MOESIF_API_URL")
        return {
            **{f"POLYMARKET_{api.upper()}_URL": f"{url}/{api}" for api in ("gamma", "clob", "data")},
            "KALSHI_API_URL": url + KALSHI_API,
            **dict.fromkeys(("POLYMARKET_WS_URL", "KALSHI_WS_URL"), ""),
            **dict.fromkeys(absent, f"{url}/absent"),
            **dict.fromkeys(("POLYMARKET_READS_PER_SECOND", "KALSHI_READS_PER_SECOND"), "100000"),
        }

    def render(self, events: Iterable[Event]) -> None:
        spans = {}
        for event in events:
            event_row, market_row = RENDERERS[event.venue]
            start = self.file.tell()
            spans[event] = (
                self.file.write(encode(event_row(event) | {"markets": [*map(market_row, event.markets)]})),
                start,
            )
        self.file.flush()
        self.spans |= spans
        self.listings = {}

    def nested(self, event: Event) -> Raw:
        return Raw(os.pread(self.file.fileno(), *self.spans[event]))

    def move(self, query: Query) -> Row:
        moved = self.catalogue.move()
        self.render({market.event for market in moved})
        return {"moved": len(moved)}

    def answers(self, query: Query) -> Row:
        """What a sync should find."""
        most_traded = set(self.catalogue.most_traded)
        return {
            "markets": len(self.catalogue.markets),
            "most_traded": [(market.event.venue, market.id) for market in self.catalogue.most_traded],
            "planted": [
                {"kind": kind, "legs": [leg.id for leg in legs], "most_traded": most_traded.issuperset(legs)}
                for kind, legs in self.catalogue.planted
            ],
        }

    def keyset(self, query: Query, name: str, table: dict[str, Any], row: Callable[[Any], object], most: int) -> Row:
        versions, order = tuple(query.get("version", ["v1"])), query.one("order", "id")
        descending = query.one("ascending", "true").lower() == "false"
        if order not in ("id", "volume24hr"):
            raise ValueError(f"cannot order by {order}")

        def listing(items: Iterable[Any]) -> list[Any]:
            listed = (item for item in items if getattr(item, "event", item).version in versions)
            return sorted(listed, key=lambda item: item.id if order == "id" else item.volume_24h, reverse=descending)

        if query.excludes_everything:
            items: Sequence[Any] = []
        elif "id" in query or "condition_ids" in query:
            items = listing(_known(table, query.many("id")) + _known(self.conditions, query.many("condition_ids")))
        else:
            key = name, versions, order, descending
            items = self.listings[key] = self.listings.get(key) or listing(table.values())
        page, cursor = query.page(items, "after_cursor", most)
        return {name: [*map(row, page)]} | ({"next_cursor": cursor} if cursor else {})

    def clob_books(self, query: Query) -> list[Row]:
        asked = [item["token_id"] for item in query.body if item["token_id"] in self.tokens]
        return [rows.clob_book(self.tokens[token], rows.tokens(self.tokens[token]).index(token)) for token in asked]

    def kalshi_page(
        self, query: Query, name: str, table: dict[str, Any], row: Callable[[Any], object], most: int
    ) -> Row:
        if int(query.one("limit", "100")) > most:
            raise ValueError("limit too large")
        if "tickers" in query:
            items: Sequence[Any] = _known(table, query.many("tickers"))
        else:
            items = self.listings[name] = self.listings.get(name) or [*table.values()]
        page, cursor = query.page([] if query.excludes_everything else items, "cursor", most)
        return {name: [*map(row, page)], "cursor": cursor}

    def kalshi_events(self, query: Query) -> Row:
        row = self.nested if query.one("with_nested_markets").lower() == "true" else rows.kalshi_event
        return self.kalshi_page(query, "events", self.events[KALSHI], row, 200)

    def kalshi_markets(self, query: Query) -> Row:
        return self.kalshi_page(query, "markets", self.markets[KALSHI], rows.kalshi_market, 1000)

    def kalshi_event(self, query: Query, key: str) -> Row:
        event = self.events[KALSHI][key]
        if query.one("with_nested_markets").lower() == "true":
            return {"event": self.nested(event), "markets": []}
        return {"event": rows.kalshi_event(event), "markets": [*map(rows.kalshi_market, event.markets)]}

    def kalshi_books(self, query: Query) -> Row:
        return {"orderbooks": [*map(rows.kalshi_book, _known(self.markets[KALSHI], query.get("tickers", [])))]}


def _known[Item](table: dict[str, Item], keys: Iterable[str]) -> list[Item]:
    return [table[key] for key in keys if key in table]


def _with_event(market: Market) -> Row:
    return rows.gamma_market(market) | {"events": [rows.gamma_event(market.event)]}


class Handler(BaseHTTPRequestHandler):
    server: Venues
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> None:
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length") or 0))
        query = Query(parse_qs(url.query))
        try:
            query.body = json.loads(body or "null")
            status, payload = 200, encode(self.route(f"{self.command} {url.path}", query))
        except KeyError as error:
            status, payload = 404, encode({"error": f"not found: {error}"})
        except (ValueError, TypeError) as error:
            status, payload = 400, encode({"error": str(error)})
        self.server.sent_bytes += len(payload)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = answer

    def route(self, request: str, query: Query) -> object:
        for pattern, reply in self.server.routes.items():
            if match := re.fullmatch(pattern, request):
                return reply(query, *match.groups())
        raise KeyError(request)

    def log_message(self, *arguments: object) -> None:
        pass
