"""Serves a world on loopback from a background thread."""

import asyncio
import logging
import socket
import threading
from collections import Counter
from concurrent.futures import Future
from typing import Self

import uvicorn

from predmarket.sandbox.kalshi.public import API as KALSHI_API
from predmarket.sandbox.kalshi.socket import KalshiSession
from predmarket.sandbox.polymarket.clob import CLOB, DATA, GAMMA
from predmarket.sandbox.polymarket.socket import PolymarketSession
from predmarket.sandbox.polymarket.trading.portfolio import GEOBLOCK
from predmarket.sandbox.polymarket.wallet import polygon
from predmarket.sandbox.protocol.faults import Faults
from predmarket.sandbox.server.app import App
from predmarket.sandbox.services import x
from predmarket.sandbox.world import World

HOST = "127.0.0.1"
STEP_SECONDS = 1.0
THREAD_NAME = "predmarket-sandbox"


class Sandbox:
    def __init__(self, world: World, port: int = 0, moving: bool = False) -> None:
        self.world = world
        self.port = port
        self.moving = moving
        self.faults = Faults()
        self.requests: Counter[tuple[str, str]] = Counter()
        self._server: _Server | None = None

    @property
    def url(self) -> str:
        if not self.port:
            raise RuntimeError("the sandbox has no port until it is started")
        return f"http://{HOST}:{self.port}"

    def settings(self) -> dict[str, str]:
        """The environment that points Predmarket at this sandbox."""
        sockets = self.url.replace("http", "ws", 1)
        return {
            "POLYMARKET_GAMMA_URL": self.url + GAMMA,
            "POLYMARKET_CLOB_URL": self.url + CLOB,
            "POLYMARKET_DATA_URL": self.url + DATA,
            "POLYMARKET_GEOBLOCK_URL": self.url + GEOBLOCK,
            "POLYMARKET_WS_URL": sockets + PolymarketSession.path,
            "POLYGON_RPC_URL": self.url + polygon.RPC,
            "X_API_URL": self.url + x.API,
            "KALSHI_API_URL": self.url + KALSHI_API,
            "KALSHI_WS_URL": sockets + KalshiSession.path,
            "POLYMARKET_READS_PER_SECOND": "1000",
            "KALSHI_READS_PER_SECOND": "1000",
        }

    def start(self) -> Self:
        """Start serving, and return once requests are answered. Raises OSError if the port is taken."""
        if self._server is None:
            listener = socket.create_server((HOST, self.port))
            # Connections inherit this. Without it each reply on a kept connection waits 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.port = listener.getsockname()[1]
            self._server = _Server(App(self.world, self.faults, self.requests), listener, self.moving)
        return self

    def stop(self) -> None:
        if self._server is not None:
            self._server.stop()
            self._server = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()


class _Server(uvicorn.Server):
    """Uvicorn, running from the moment it is made, with the world's clock as its main loop."""

    def __init__(self, app: App, listener: socket.socket, moving: bool) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            lifespan="off",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
            ws="websockets-sansio",
            ws_ping_interval=10,
            ws_per_message_deflate=False,
        )
        super().__init__(config)
        # Uvicorn's own log options are process-wide, and would also silence a product server running beside this one.
        for name in ("uvicorn.error", "uvicorn.access"):
            logging.getLogger(name).addFilter(_is_not_sandbox_chatter)
        app.connections = self.server_state.connections
        self._app = app
        self._moving = moving
        self._ready: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=self._serve_on, args=[listener], name=THREAD_NAME, daemon=True)
        self._thread.start()
        self._loop = self._ready.result()

    def stop(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._app.stopping.set)
            self._thread.join()

    async def main_loop(self) -> None:
        self._ready.set_result(asyncio.get_running_loop())
        while not self._app.stopping.is_set():
            await self._app.pause(STEP_SECONDS)
            if self._moving:
                self._app.world.step()

    def _serve_on(self, listener: socket.socket) -> None:
        try:
            with listener:
                asyncio.run(self.serve([listener]))
        finally:
            if not self._ready.done():
                self._ready.set_exception(RuntimeError("the sandbox failed to start"))


def _is_not_sandbox_chatter(record: logging.LogRecord) -> bool:
    return record.threadName != THREAD_NAME or record.levelno >= logging.ERROR
