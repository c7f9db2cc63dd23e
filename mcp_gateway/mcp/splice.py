"""Putting a tool's JSON into the SDK's response as bytes. The SDK would walk the whole of it four times."""

import secrets
from typing import Any

from pydantic_core import to_json
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Send

# No caller ever sees it, so none can put it in a request's id.
_MARK = secrets.token_hex(16)
_TEXT, _STRUCTURED = to_json(f"text {_MARK}"), to_json({_MARK: 0})


class ResultSplice:
    """For one request, which the SDK answers with one JSON body."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self._result: bytes | None = None
        self._start: Message = {}

    def stand_in_for(self, result: bytes) -> dict[str, Any]:
        """The content to give the SDK. `send` replaces it with this JSON object, as text and as structured content."""
        self._result = result
        return {"content": [{"type": "text", "text": f"text {_MARK}"}], "structuredContent": {_MARK: 0}}

    async def send(self, message: Message) -> None:
        if self._result is None:
            await self._send(message)
        elif message["type"] == "http.response.start":
            self._start = message
        else:
            body = message["body"].replace(_STRUCTURED, self._result).replace(_TEXT, to_json(self._result.decode()))
            MutableHeaders(scope=self._start)["content-length"] = str(len(body))
            await self._send(self._start)
            await self._send({**message, "body": body})
