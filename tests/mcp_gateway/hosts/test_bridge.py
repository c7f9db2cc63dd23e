import asyncio
import io
import json
import os
import socket
import subprocess
import sys
import threading

import pytest
from mcp import Client, MCPError, StdioServerParameters

from mcp_gateway.hosts import bridge
from mcp_gateway.hosts.profiles import BRIDGE, KEY, URL
from mcp_gateway.hosts.relay import Relay
from tests.helpers import ROOT
from tests.mcp_gateway.hosts.conftest import set_up
from tests.system.deployment import free_port

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def relayed(url, key, *messages):
    lines = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
    bridge.serve(Relay(url, {"Authorization": f"Bearer {key}"}), lines, output := io.BytesIO())
    return [json.loads(line) for line in output.getvalue().splitlines()]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_official_client_works_through_the_bridge(server, mode):
    env = {URL: server.url, KEY: server.keys["core"]}

    async def session():
        async with Client(StdioServerParameters(command=BRIDGE[0], args=BRIDGE[1:], env=env), mode=mode) as client:
            assert (client.protocol_version == "2026-07-28") == (mode == "auto")
            assert "get_position" in [tool.name for tool in (await client.list_tools()).tools]
            assert "Will it rain?" in (await client.read_resource("market://polymarket/123456")).contents[0].text
            with pytest.raises(MCPError, match="not one of this caller's tools"):
                await client.call_tool("né")
            return await client.call_tool("search_markets", {"query": "rain ☔"})

    assert asyncio.run(session()).structured_content["markets"][0]["market_id"] == "123456"


def test_it_reads_the_hosts_env_file_loads_no_django_and_writes_only_protocol(server):
    set_up("--host", "hermes", "--url", server.url, "--key", server.keys["intent"])
    lines = "".join(f"{json.dumps(line)}\r\n" for line in (request(1, "initialize", **HELLO), request(2, "tools/list")))
    command = [sys.executable, "-X", "importtime", *BRIDGE[1:]]
    done = subprocess.run(command, input=f"\ufeff{lines}\n", capture_output=True, text=True, check=True, timeout=60)
    _, listing = map(json.loads, done.stdout.splitlines())
    assert [tool["name"] for tool in listing["result"]["tools"]] == ["alpha_intent"]
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "httpx" in imported
    assert not imported & {"django", "mcp", "pydantic"}


@pytest.mark.parametrize(("fault", "told"), [("down", "cannot be reached"), ("key", "key is not known")])
def test_every_request_gets_a_readable_error(server, fault, told):
    url = f"http://127.0.0.1:{free_port()}/mcp" if fault == "down" else server.url
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    hello, call = relayed(url, "wrong", request(0, "initialize", **HELLO), notice, request("a", "tools/call", name="x"))
    assert (hello["id"], call["id"], call["result"]["isError"]) == (0, "a", True)
    assert told in hello["error"]["message"]
    assert told in call["result"]["content"][0]["text"]


def test_bad_lines_are_answered_and_the_next_is_served(server):
    odd = {"jsonrpc": "2.0", "id": 1, "method": ["x"], "params": 3}
    answers = relayed(server.url, server.keys["core"], b"{oops", b"\xff\xfe\xfd", b"[]", odd, request(2, "ping"))
    assert [answer["error"]["code"] for answer in answers[:3]] == [-32700, -32700, -32600]
    assert {answer["id"]: "error" in answer for answer in answers[3:]} == {1: True, 2: False}


def test_a_slow_call_holds_up_no_other_and_one_whose_reply_is_lost_is_not_sent_again():
    def take_both_then_hang_up():
        connections = [listener.accept()[0] for _ in range(2)]
        for connection in connections:
            with connection:
                connection.recv(65536)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=take_both_then_hang_up, daemon=True).start()
        calls = [request(number, "tools/call", name="place_paper_order") for number in (1, 2)]
        answers = relayed(f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", "key", *calls)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    bodies = [answer["result"]["structuredContent"] for answer in answers]
    assert [(body["retryable"], "same idempotency_key" in body["reason"]) for body in bodies] == [(False, True)] * 2


def test_the_example_agent_places_a_paper_order(server):
    env = os.environ | {URL: server.url, KEY: server.keys["core"]}
    command = [sys.executable, ROOT / "examples" / "agent.py", "rain"]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    assert "filled: 10 shares at 0.5" in done.stdout, done.stderr
