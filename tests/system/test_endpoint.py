import asyncio
import json

import httpx
import pytest
from mcp import MCPError

from mcp_gateway.calls.registry import TOOLSETS
from tests.system.deployment import Deployment, connected

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("endpoint")) as site:
        site.keys = {name: site.agent(name)["key"] for name in ("own", "revoked")}
        site.keys |= {"other": site.agent(tenant="rival")["key"], "wrong": "pm_agent_" + "x" * 40}
        site.run("agent", "revoke", "revoked", "--tenant", "acme")
        site.serve("--no-worker")
        yield site


@pytest.mark.parametrize(
    ("path", "key", "headers", "status"),
    [
        ("/t/acme/mcp", "own", {}, 200),
        ("/t/ACME/mcp/", "own", {}, 200),
        ("/mcp", "own", {}, 200),
        ("/mcp", None, {}, 200),
        ("/t/acme/mcp", None, {}, 401),
        ("/t/acme/mcp", "wrong", {}, 401),
        ("/mcp", "wrong", {}, 401),
        ("/t/acme/mcp", "revoked", {}, 401),
        ("/t/acme/mcp", "other", {}, 403),
        ("/t/nobody/mcp", "other", {}, 403),
        ("/mcp?toolset=core", None, {}, 400),
        ("/mcp", None, {"Host": "rebound.example"}, 421),
        ("/mcp", None, {"Origin": "https://other.example"}, 403),
    ],
)
def test_who_gets_in(site, path, key, headers, status):
    headers = {"Accept": "application/json, text/event-stream", **headers}
    if key:
        headers["Authorization"] = f"Bearer {site.keys[key]}"
    response = httpx.post(site.url + path, json=PING, headers=headers)
    assert response.status_code == status
    assert ("WWW-Authenticate" in response.headers) is (status == 401)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_results_and_errors_are_both_structured_and_text(site, mode):
    async def session():
        async with connected(f"{site.url}/t/acme/mcp", site.keys["own"], mode=mode) as client:
            assert [tool.name for tool in (await client.list_tools()).tools] == list(TOOLSETS["core"])
            return await client.call_tool("get_position"), await client.call_tool("search_markets", {"limit": -1})

    result, error = asyncio.run(session())
    assert (result.is_error, error.is_error) == (False, True)
    assert json.loads(result.content[0].text) == result.structured_content
    assert json.loads(error.content[0].text).keys() >= {"error", "reason", "retryable"}


def test_without_a_key_trading_tools_are_neither_listed_nor_callable(site):
    async def session():
        async with connected(f"{site.url}/mcp") as client:
            with pytest.raises(MCPError, match="not one of this caller's tools"):
                await client.call_tool("get_position")
            return {tool.name for tool in (await client.list_tools()).tools}

    assert asyncio.run(session()) == set(TOOLSETS["intel"])


def test_the_resource_and_the_prompt_follow_the_toolset_and_the_delay(deployment, venues):
    market = venues.market(title="Will it rain?")
    deployment.env |= venues.sandbox.settings()
    agent, uri = deployment.agent(), f"market://polymarket/{market.id}"
    deployment.serve("--no-worker")

    async def session():
        async with connected(agent["mcp_url"], agent["key"]) as client:
            assert json.loads((await client.read_resource(uri)).contents[0].text)["market"]["title"] == "Will it rain?"
            with pytest.raises(MCPError, match="No market"):
                await client.read_resource("market://kalshi/NOTHING")
            prompt = await client.get_prompt("arbitrage_scan_workflow", {"min_edge": ".05"})
            assert "min_edge 0.05" in prompt.messages[0].content.text
            with pytest.raises(MCPError, match="min_edge"):
                await client.get_prompt("arbitrage_scan_workflow", {"min_edge": "buy everything"})
        async with connected(f"{deployment.url}/mcp?toolset=polymarket") as client:
            assert (await client.list_prompts()).prompts == []
            assert len((await client.list_resource_templates()).resource_templates) == 1
            with pytest.raises(MCPError, match="60 s late"):
                await client.read_resource(uri)

    asyncio.run(session())
