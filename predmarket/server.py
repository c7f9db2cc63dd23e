"""Runs the web server, with or without its embedded worker."""

import gc
import socket
import threading
from contextlib import closing, nullcontext, suppress

import uvicorn
from django.conf import settings
from django.db import DatabaseError, connection

from core.concurrency import right_of_way
from core.db.transactions import release_connection
from core.errors import Refusal
from core.process.open_files import allow_many_connections
from markets.search import index
from mcp_gateway.calls.registry import TOOLS
from mcp_gateway.calls.waiting import waiters
from predmarket.asgi import create_app
from predmarket.http_protocol import TimedProtocol
from predmarket.jobs.worker import embedded_worker
from trading.live import heartbeats, stored_cancels

# Enough for a live order whose venue does not answer: 10 s to send it, and 10 s to look for it.
DRAIN_SECONDS = 25
# A few calls in flight pass the usual 2,000, and a collection would age their objects just before they are freed.
COLLECT_AFTER_OBJECTS = 20_000


class Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Answer the calls that wait, or draining would last as long as they do."""
        waiters.release_all()
        await super().shutdown(sockets)


def listen() -> socket.socket:
    host, port = settings.CONFIG.host, settings.CONFIG.port
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        problem = (error.strerror or str(error)).partition(" (")[0]
        raise Refusal("cannot_listen", f"cannot listen on {host}:{port}: {problem}. Try --port or --host.") from None


def configure() -> uvicorn.Config:
    # Or a first cancel would wait for its imports.
    TOOLS.load_all()
    return uvicorn.Config(
        create_app(), http=TimedProtocol, log_config=None, access_log=False, timeout_graceful_shutdown=DRAIN_SECONDS
    )


def _load_search_index() -> None:
    """Or the first search would wait for it."""
    with suppress(DatabaseError), closing(connection), index.current():
        pass


def serve(listener: socket.socket, *, worker: bool) -> None:
    config = configure()
    release_connection()
    allow_many_connections()
    right_of_way.show_to_workers()
    # Or each full collection would stop all calls to walk through every loaded module.
    gc.freeze()
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    threading.Thread(target=_load_search_index, name="search index", daemon=True).start()
    workers = embedded_worker() if worker else nullcontext()
    with workers, heartbeats.sending(), stored_cancels.watching(), suppress(KeyboardInterrupt):
        Server(config).run([listener])
