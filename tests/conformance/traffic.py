"""Records what the sandbox is sent and what it answers, over HTTP and sockets."""

import json
from dataclasses import dataclass, field

from starlette.datastructures import Headers, QueryParams

from predmarket.sandbox.server.app import PROTOCOLS, App


@dataclass
class Exchange:
    method: str
    url: str
    body: object = None
    status: int | None = None
    reply: object = None
    headers: Headers = field(default_factory=Headers)
    # The sandbox's own name for the route, if it has one.
    route: str | None = None

    @property
    def path(self):
        return self.url.partition("?")[0]

    @property
    def query(self):
        return QueryParams(self.url.partition("?")[2])


@dataclass
class Frame:
    path: str
    from_client: bool
    content: object


class Traffic:
    def __init__(self, monkeypatch):
        self.exchanges, self.frames = [], []
        serve = App.__call__

        async def tapped(app, scope, receive, send):
            tap = self._http if scope["type"] == "http" else self._socket
            await serve(app, scope, *tap(scope, receive, send))

        monkeypatch.setattr(App, "__call__", tapped)

    def unused_routes(self, venue):
        served = {route for of, _, tables in PROTOCOLS if of == venue for table in tables for route in table}
        return sorted(served - {(exchange.method, exchange.route) for exchange in self.exchanges})

    def _http(self, scope, receive, send):
        url = f"{scope['path']}?{scope['query_string'].decode()}"
        exchange, sent = Exchange(scope["method"], url, headers=Headers(scope=scope)), bytearray()

        async def receiving():
            message = await receive()
            sent.extend(message.get("body", b""))
            return message

        async def sending(message):
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
            else:
                exchange.body, exchange.reply = _decoded(sent), _decoded(message["body"])
                exchange.route = getattr(scope.get("route"), "path", None)
                self.exchanges.append(exchange)
            await send(message)

        return receiving, sending

    def _socket(self, scope, receive, send):
        def note(message, from_client):
            if text := message.get("text"):
                self.frames.append(Frame(scope["path"], from_client, _decoded(text.encode())))
            return message

        async def receiving():
            return note(await receive(), from_client=True)

        async def sending(message):
            await send(note(message, from_client=False))

        return receiving, sending


def _decoded(content):
    try:
        return json.loads(content) if content else None
    except ValueError:
        return content.decode()
