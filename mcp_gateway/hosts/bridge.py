"""MCP on stdio, relayed to the server. It holds no policy, and writes nothing but protocol."""

import json
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

from mcp_gateway.hosts.relay import Message, Relay

PARSE_ERROR, INVALID_REQUEST = -32700, -32600
AT_ONCE = 32


def serve(relay: Relay, lines: Iterable[bytes], output: BinaryIO) -> None:
    """Relay messages until the input ends and all are answered. A slow order holds up no other call."""
    writing = threading.Lock()

    def write(answer: Message | None) -> None:
        if answer:
            with writing:
                output.write(json.dumps(answer, separators=(",", ":")).encode() + b"\n")
                output.flush()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        for line in filter(bytes.strip, lines):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                write(_error(PARSE_ERROR, "This line is not JSON."))
                continue
            if not isinstance(message, dict):
                write(_error(INVALID_REQUEST, "Send one JSON-RPC object on each line."))
            elif message.get("method") == "initialize":
                # What follows goes out under the version that this settles.
                write(relay.send(message))
            else:
                pool.submit(lambda message: write(relay.send(message)), message)


def _error(code: int, message: str) -> Message:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
