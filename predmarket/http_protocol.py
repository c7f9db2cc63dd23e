"""Closing connections whose request stalls. Uvicorn would wait for its headers or its body for ever."""

import asyncio
import json

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# For the whole of a request, from its first byte or from connecting.
ARRIVAL_SECONDS = 15.0


class TimedProtocol(HttpToolsProtocol):
    _arriving = False
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        # Blank lines begin no request, but they do stop Uvicorn's timer for idle connections.
        self._arriving = True
        super().data_received(data)
        if self._arriving:
            self._start_timer()

    def on_message_begin(self) -> None:
        self._arriving = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._stop_timer()
        super().on_message_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._timer = self._timer or self.loop.call_later(ARRIVAL_SECONDS, self._give_up)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._arriving, self._timer = False, None

    def _give_up(self) -> None:
        """Close the connection, with HTTP 408 where a body is awaited and nothing has been answered."""
        if self.cycle and self.cycle.more_body and not self.cycle.response_started and not self.pipeline:
            reason = f"The request did not arrive within {ARRIVAL_SECONDS:g} s."
            body = json.dumps({"error": "request_timeout", "reason": reason, "retryable": True})
            head = f"content-type: application/json\r\ncontent-length: {len(body)}\r\nconnection: close"
            self.transport.write(f"HTTP/1.1 408 Request Timeout\r\n{head}\r\n\r\n{body}".encode())
        self.transport.abort()
