"""The product's ASGI app on a loopback port, in this process, so that a test shares its settings and database."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import uvicorn
from django.db import connection

from predmarket.server import configure
from tests.system.deployment import eventually


@contextmanager
def serving():
    server = uvicorn.Server(configure())
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        thread.join()


def at_once(count, work):
    """`work()` from so many threads, all let go together."""
    gate = threading.Barrier(count)

    def run(_):
        gate.wait()
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
