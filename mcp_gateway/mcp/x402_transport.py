"""x402 around one MCP request. The SDK always answers 200, so its answer is amended on the way out."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import Message, Send

from billing.x402.exchange import PAYMENT_META, PaymentRequired, Tender
from mcp_gateway.calls.tool import error_body


class X402Transport:
    def __init__(self, request: Request, send: Send) -> None:
        self.tender = Tender.in_headers(request.headers)
        self._paid_in_band = False
        self._request, self._send = request, send
        self._demand: PaymentRequired | None = None

    def accept(self, meta: Mapping[str, Any] | None) -> None:
        """A client that pays in `_meta` expects to be answered there."""
        if meta and meta.get(PAYMENT_META) is not None:
            self.tender.payment, self._paid_in_band = meta[PAYMENT_META], True

    def demand(self, refusal: PaymentRequired) -> dict[str, Any]:
        """The in-band challenge. Unless the client asked for that, an HTTP 402 goes out in its place."""
        in_band = self._paid_in_band or self._request.query_params.get("x402", "").strip().lower() == "mcp"
        self._demand = None if in_band else refusal
        return refusal.challenge | {"reason": refusal.reason, "retryable": refusal.retryable}

    async def send(self, message: Message) -> None:
        starting = message["type"] == "http.response.start"
        if not self._demand:
            if starting and self.tender.receipt:
                MutableHeaders(scope=message).update(self.tender.receipt_headers)
            await self._send(message)
        elif starting:
            response = JSONResponse(error_body(self._demand), 402, self._demand.headers)
            await response(self._request.scope, self._request.receive, self._send)
