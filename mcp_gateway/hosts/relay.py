"""Sends one MCP message to the server, without the SDK, which takes over a second to import."""

import json
from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import httpx

from core.errors import Refusal
from core.text import one_line, redacted
from mcp_gateway.hosts.profiles import KEY, URL

type Message = dict[str, Any]

VERSION_META = "io.modelcontextprotocol/protocolVersion"
NAMED_BY = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
SERVER_ERROR = -32000
MAY_HAVE_RUN = "An order may have gone through: look at your orders, or retry only with the same idempotency_key."


class Relay:
    def __init__(self, url: str, headers: Mapping[str, str], *, patience_seconds: float = 120) -> None:
        self.url = url
        self._handshake_version = ""
        self._client = httpx.Client(
            headers={"Accept": "application/json, text/event-stream", **headers},
            timeout=httpx.Timeout(patience_seconds, connect=5),
            # Under the server's five seconds, or an order could be sent down a connection as it closes.
            limits=httpx.Limits(keepalive_expiry=2),
        )

    def close(self) -> None:
        self._client.close()

    def send(self, message: Message) -> Message | None:
        """Send a message, never twice: it may be an order. A request always gets an answer, and nothing else does."""
        try:
            answer = self._post(message)
        except Refusal as refusal:
            answer = _failure(message, refusal)
        if "id" not in message or "method" not in message:
            return None
        if message["method"] == "initialize":
            self._handshake_version = str(_part(answer, "result").get("protocolVersion", ""))
        return answer | {"jsonrpc": "2.0", "id": message["id"]}

    def _post(self, message: Message) -> Message:
        headers = self._routing_headers(message) | {"Content-Type": "application/json"}
        try:
            # Stdio has no HTTP 402, so a demand for payment must come as a tool result.
            url = httpx.URL(self.url).copy_merge_params({"x402": "mcp"})
            response = self._client.post(url, content=json.dumps(message), headers=headers)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.InvalidURL, UnicodeError) as error:
            reason = f"Predmarket cannot be reached at {self.url} ({error}). Start the server, or correct {URL}."
            raise Refusal("server_unreachable", reason, retryable=True) from None
        except httpx.HTTPError as error:
            raise _lost(message, f"Predmarket at {self.url} did not answer ({type(error).__name__}).") from None
        try:
            body = response.json()
        except ValueError:
            body = None
        if isinstance(body, dict) and body.get("jsonrpc"):
            return body
        raise self._turned_away(message, response, body if isinstance(body, dict) else {})

    def _routing_headers(self, message: Message) -> dict[str, str]:
        """The headers that repeat a message's version and, from revision 2026-07-28, its method and name."""
        method, params = str(message.get("method", "")), _part(message, "params")
        if version := _part(params, "_meta").get(VERSION_META):
            named = {"Mcp-Name": params.get(NAMED_BY[method], "")} if method in NAMED_BY else {}
            headers = {"MCP-Protocol-Version": version, "Mcp-Method": method, **named}
        else:
            headers = {"MCP-Protocol-Version": "" if method == "initialize" else self._handshake_version}
        return {name: _header_text(str(value)) for name, value in headers.items() if value}

    def _turned_away(self, message: Message, response: httpx.Response, body: Message) -> Refusal:
        status, said = response.status_code, one_line(str(body.get("reason", "")))[:300]
        if status in (401, 403) and said:
            reason = f"Predmarket refused the key (HTTP {status}). {said} Check {KEY} and {URL}."
            return Refusal(str(body.get("error", "unauthorized")), reason)
        if said:
            return Refusal(str(body.get("error", "refused")), f"Predmarket answered HTTP {status}. {said}")
        if status >= 500:
            return _lost(message, f"Predmarket at {self.url} failed with HTTP {status}.")
        if status == 413:
            return Refusal("too_large", "The request is too large for the server.")
        if status == 421:
            reason = f"The server does not answer to the name in {self.url}. Use its PUBLIC_URL in {URL}."
        elif response.is_redirect:
            reason = f"{self.url} redirects to {response.headers.get('Location')}. Correct {URL}."
        else:
            reason = f"{self.url} is not an MCP endpoint (HTTP {status}). {URL} ends in /t/TENANT/mcp."
        return Refusal("wrong_url", reason)


def _part(message: Message, name: str) -> Message:
    return message[name] if isinstance(message.get(name), dict) else {}


def _header_text(text: str) -> str:
    plain = text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?")
    return text if plain else f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="


def _lost(message: Message, problem: str) -> Refusal:
    calls = message.get("method") == "tools/call"
    return Refusal("no_answer", f"{problem} {MAY_HAVE_RUN if calls else 'Try again.'}", retryable=not calls)


def _failure(request: Message, refusal: Refusal) -> Message:
    """The answer to a failed request. A tool's error goes to the model, since hosts hide protocol errors."""
    body = {"error": refusal.code, "reason": redacted(refusal.reason), "retryable": refusal.retryable}
    if request.get("method") != "tools/call":
        return {"error": {"code": SERVER_ERROR, "message": body["reason"], "data": body}}
    content = [{"type": "text", "text": json.dumps(body)}]
    return {"result": {"content": content, "structuredContent": body, "isError": True, "resultType": "complete"}}
