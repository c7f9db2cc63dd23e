"""The ASGI application: both venues' routes and sockets behind their faults, and the switch for those faults."""

import asyncio
import json
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import Message, Receive, Scope, Send
from starlette.websockets import WebSocket

from predmarket.sandbox.engine.listings import KALSHI, POLYMARKET
from predmarket.sandbox.kalshi import routes as kalshi
from predmarket.sandbox.kalshi.socket import KalshiSession
from predmarket.sandbox.polymarket import routes as polymarket
from predmarket.sandbox.polymarket.socket import PolymarketSession
from predmarket.sandbox.protocol.faults import Faults
from predmarket.sandbox.protocol.sockets import Session
from predmarket.sandbox.protocol.wire import Call, HangUp, Refusal, Row, json_response
from predmarket.sandbox.server.documented import as_documented
from predmarket.sandbox.server.format_faults import change_format
from predmarket.sandbox.services import x
from predmarket.sandbox.world import World

SIMULATED_HEADER = "X-Predmarket-Simulated"
FAILURES = {
    "down": (503, "service unavailable"),
    "error": (500, "internal server error"),
    "rate_limited": (429, "too many requests"),
}
GARBAGE = "<html><body><h1>Checking your browser</h1></body></html>"
FAULT_FIELDS = ("venue", "kind", "times", "seconds")
PROTOCOLS = (
    (POLYMARKET, polymarket.clob_error_body, polymarket.ROUTES),
    (POLYMARKET, polymarket.data_error_body, polymarket.DATA_ROUTES),
    ("x", x.error_body, (x.ROUTES,)),
    (KALSHI, kalshi.error_body, kalshi.ROUTES),
)


class App:
    def __init__(self, world: World, faults: Faults, requests: Counter[tuple[str, str]]) -> None:
        self.world = world
        self.faults = faults
        self.requests = requests
        self.stopping = asyncio.Event()
        self.connections: set[Any] = set()  # the server's, since ASGI has no way to drop one
        routes = [
            Route(path, self._endpoint(venue, handler, error_body), methods=[method])
            for venue, error_body, tables in PROTOCOLS
            for table in tables
            for (method, path), handler in table.items()
        ]
        sockets = [WebSocketRoute(kind.path, self._socket(kind)) for kind in (PolymarketSession, KalshiSession)]
        switch = Route("/faults", self._switch, methods=["GET", "POST", "DELETE"])
        self._router = Starlette(routes=[*routes, *sockets, switch])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_labelled(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)[SIMULATED_HEADER] = "true"
            await send(message)

        self.requests[scope.get("method", "GET"), scope["path"]] += 1
        with suppress(ClientDisconnect):
            await self._router(scope, receive, send_labelled)

    async def pause(self, seconds: float) -> None:
        """Sleep, but never hold up a stop."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.stopping.wait(), seconds)

    def _endpoint(
        self, venue: str, handler: Callable[..., object], error_body: Callable[[Refusal], Row]
    ) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            faults = self.faults.take(venue)
            if "slow" in faults:
                await self.pause(faults["slow"].seconds)
            try:
                for kind, failure in FAILURES.items():
                    if kind in faults:
                        raise Refusal(*failure)
                if "garbage" in faults:
                    return HTMLResponse(GARBAGE)
                call = Call(
                    self.world,
                    request.method,
                    request.url.path,
                    request.headers,
                    request.query_params,
                    body,
                    faults,
                    partial(self.faults.take, venue),
                )
                # Run on the loop that also steps the world, so that one reply never spans two steps.
                with self.world.matcher.current():
                    reply = handler(call, **request.path_params)
                    if self.world.as_documented:
                        reply = as_documented(call, reply)
                change_format(reply, venue, self.faults)
                return reply if isinstance(reply, Response) else json_response(reply)
            except Refusal as refusal:
                problem = error_body(refusal)
                if self.world.as_documented and venue == KALSHI:
                    problem = problem.get("error", problem)
                return json_response(problem, refusal.status, refusal.headers)
            except HangUp:
                await self._hang_up(request)
                return Response()

        return endpoint

    async def _hang_up(self, request: Request) -> None:
        for connection in self.connections:
            if connection.client == request.client:
                connection.transport.abort()
        # Once the server has seen the loss, it discards whatever is sent.
        await request.receive()

    def _socket(self, kind: type[Session]) -> Callable[[WebSocket], Awaitable[None]]:
        async def endpoint(socket: WebSocket) -> None:
            await kind(self.world, self.faults, socket).serve()

        return endpoint

    async def _switch(self, request: Request) -> Response:
        if request.method == "DELETE":
            self.faults.clear()
        elif request.method == "POST":
            try:
                self.faults.set(**_fault_fields(await request.body()))
            except ValueError as error:
                return json_response({"error": str(error)}, 400)
        return json_response({"faults": [asdict(fault) for fault in self.faults.active()]})


def _fault_fields(body: bytes) -> Row:
    try:
        fields = json.loads(body)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError('send a JSON object such as {"venue": "kalshi", "kind": "down"}')
    if unknown := sorted(fields.keys() - FAULT_FIELDS):
        raise ValueError(f"unknown field {unknown[0]!r}; the fields are {', '.join(FAULT_FIELDS)}")
    return {name: fields.get(name) for name in FAULT_FIELDS}
