"""Posting to a stranger's server: only at addresses that are allowed, and within limits of time and size."""

import socket
import ssl
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpcore
import httpx
from django.conf import settings

from trading.webhooks.addresses import objection

# For all of an attempt: looking up the name, connecting, any redirects and the reply.
TIMEOUT_SECONDS = 15.0
MOST_REPLY_BYTES = 64 * 1024
MOST_REDIRECTS = 3
REDIRECTS = (301, 302, 307, 308)


@dataclass(frozen=True)
class Outcome:
    """How an attempt ended. It holds nothing that the endpoint wrote, which could quote the secret URL."""

    status: int | None = None
    error: str = ""
    retry_after_seconds: int = 0


class _Refused(Exception):
    """We would not go on. The message says why."""


class _Budget:
    """What one attempt has left. A timeout for each read would let a server drip its reply for ever."""

    def renew(self) -> None:
        self._deadline, self.bytes = time.monotonic() + TIMEOUT_SECONDS, MOST_REPLY_BYTES

    def seconds(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise httpcore.TimeoutException
        return left


class _BoundedStream(httpcore.NetworkStream):
    def __init__(self, stream: httpcore.NetworkStream, budget: _Budget) -> None:
        self._stream, self._budget = stream, budget

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        if self._budget.bytes <= 0:
            raise _Refused("The reply's headers are too large.")
        data = self._stream.read(min(max_bytes, self._budget.bytes), self._budget.seconds())
        self._budget.bytes -= len(data)
        return data

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._budget.seconds())

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        return _BoundedStream(
            self._stream.start_tls(ssl_context, server_hostname, self._budget.seconds()), self._budget
        )

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)


def resolve(host: str) -> list[str]:
    return list(dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)))


def connect(address: str, port: int, seconds: float) -> httpcore.NetworkStream:
    return httpcore.SyncBackend().connect_tcp(address, port, seconds)


class _GuardedNetwork(httpcore.NetworkBackend):
    """Looks a name up once, and connects to the very addresses that it checked, so a second answer cannot differ."""

    def __init__(self, budget: _Budget, *, encrypted: bool) -> None:
        self._budget, self._encrypted = budget, encrypted

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        try:
            addresses = _within(self._budget.seconds(), lambda: resolve(host))
        except (OSError, UnicodeError):
            raise _Refused("Its host's name could not be looked up.") from None
        objections = {address: objection(address, encrypted=self._encrypted) for address in addresses}
        if not (allowed := [address for address in addresses if not objections[address]]):
            raise _Refused(f"The URL {objections[addresses[0]]}.")
        while True:
            seconds = self._budget.seconds() / min(len(allowed), 3)
            try:
                return _BoundedStream(connect(allowed.pop(0), port, seconds), self._budget)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                if not allowed:
                    raise


def _within[Result](seconds: float, work: Callable[[], Result]) -> Result:
    """Wait only so long for a call that cannot be interrupted. Raises `TimeoutError`."""
    future = Future[Result]()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future.result(seconds)


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


class Client:
    """For one thread. It keeps its connection between posts, and uses no proxy, which would look names up itself."""

    def __init__(self) -> None:
        self._budget = _Budget()
        self._pools = {
            "https": httpcore.ConnectionPool(_tls(), network_backend=_GuardedNetwork(self._budget, encrypted=True)),
            "http": httpcore.ConnectionPool(network_backend=_GuardedNetwork(self._budget, encrypted=False)),
        }

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()

    def post(self, url: str, headers: dict[str, str], body: bytes) -> Outcome:
        self._budget.renew()
        try:
            return self._follow(httpx.URL(url), headers, body)
        except _Refused as refusal:
            return Outcome(error=str(refusal))
        except httpcore.TimeoutException:
            return Outcome(error=f"It did not answer within {TIMEOUT_SECONDS:g} s.")
        except httpcore.ConnectError as error:
            if any(isinstance(cause, ssl.SSLError) for cause in error.args):
                return Outcome(error="No secure connection could be made. Check its certificate.")
            return Outcome(error="No connection could be made.")
        except (httpcore.NetworkError, httpcore.ProtocolError):
            return Outcome(error="It closed the connection, or did not answer in HTTP.")

    def _follow(self, url: httpx.URL, headers: dict[str, str], body: bytes) -> Outcome:
        for _ in range(MOST_REDIRECTS + 1):
            status, reply = self._exchange(url, headers, body)
            if 200 <= status < 300:
                return Outcome(status)
            if status not in REDIRECTS:
                wait = reply.get("Retry-After", "")
                return Outcome(status, f"It answered {status}.", int(wait[:9]) if wait.isdecimal() else 0)
            if not settings.CONFIG.webhook_follow_redirects:
                return Outcome(status, "It redirected, which the operator has not allowed. Enter the final URL.")
            try:
                url = url.join(reply["Location"])
            except (KeyError, ValueError, httpx.InvalidURL):
                break
            if url.scheme not in self._pools or not url.raw_host or not 0 < (url.port or 1) < 2**16:
                break
        return Outcome(status, f"It redirected over {MOST_REDIRECTS} times, or not to a web address.")

    def _exchange(self, url: httpx.URL, headers: dict[str, str], body: bytes) -> tuple[int, httpx.Headers]:
        target = httpcore.URL(scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        sent = [("Host", url.netloc.decode()), *headers.items()]
        with self._pools[url.scheme].stream("POST", target, headers=[*sent], content=body) as response:
            # The status is the answer. The body is read only so that the connection can be used again.
            with suppress(_Refused, httpcore.TimeoutException, httpcore.NetworkError, httpcore.ProtocolError):
                response.read()
            return response.status, httpx.Headers(response.headers)
