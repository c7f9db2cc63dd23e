"""`wait` on a real server, over MCP and REST."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import httpx
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from accounts.actors import COMMAND_LINE
from accounts.auth.keys import revoke_key
from mcp_gateway.calls import waiting
from mcp_gateway.calls.waiting import waiters
from mcp_gateway.models import Call
from mcp_gateway.tools import activity
from tests.helpers import Api, Bot, Person, pick
from tests.system.deployment import eventually
from trading.activity import news, stream
from trading.risk import halts

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}


class Line:
    """One way of calling a tool."""

    def __init__(self, url, transport, stack, tool="wait"):
        self.url, self.transport, self.stack, self.tool = url, transport, stack, tool
        self.threads = stack.enter_context(ThreadPoolExecutor(4))

    def request(self, bot, arguments):
        headers = {"Authorization": f"Bearer {bot.secret}", "Accept": "application/json, text/event-stream"}
        if self.transport == "rest":
            return httpx.Request("POST", f"{self.url}/api/v1/tools/{self.tool}", json=arguments, headers=headers)
        params = {"name": self.tool, "arguments": arguments}
        if self.transport == "mcp":
            params["_meta"] = META
            headers |= {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": self.tool}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return httpx.Request("POST", f"{self.url}/mcp", json=message, headers=headers)

    def wait(self, bot, **arguments):
        with httpx.Client(verify=False, timeout=60) as client:
            reply = client.send(self.request(bot, arguments)).json()
        return reply if self.transport == "rest" else reply["result"]["structuredContent"]

    def begin(self, bot, **arguments):
        """A call that is now asleep, and would be for an hour."""
        before, call = len(waiters), self.threads.submit(self.wait, bot, seconds=3600, **arguments)
        eventually(lambda: len(waiters) > before or call.done())
        assert not call.done(), call.result()
        return call

    def open(self, bot, **arguments):
        """A bare connection that waits."""
        request, address = self.request(bot, arguments or {"seconds": 3600}), urlsplit(self.url)
        line = self.stack.enter_context(socket.create_connection((address.hostname, address.port)))
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        line.sendall(f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.content)
        return line


@pytest.fixture(params=["rest", "mcp"])
def line(request, live, monkeypatch):
    # So that no test passes by running out of time.
    monkeypatch.setattr(activity, "LONGEST_WAIT_SECONDS", 3600)
    monkeypatch.setattr(waiting, "POLL_SECONDS", 0.02)
    with ExitStack() as stack:
        yield Line(live, request.param, stack)
    eventually(lambda: not waiters)


@pytest.fixture
def desk(tenant):
    return Bot(tenant, toolset="desk")


def types(reply):
    return [row["type"] for row in reply["activity"]]


def test_a_fill_wakes_its_own_agent_and_a_halt_wakes_all(line, venues, tenant, desk):
    market, teammate = venues.market(), Bot(tenant, toolset="desk")
    desk.buy(market, size=5)
    own, other = line.begin(desk), line.begin(teammate)
    order = desk.buy(market, size=10)
    assert [(row["type"], row["order_id"]) for row in own.result()["activity"]] == [
        ("fill", order["order_id"]),
        ("order_ended", order["order_id"]),
    ]
    own = line.begin(desk, after=own.result()["cursor"])
    halts.halt(tenant, "full", actor=COMMAND_LINE)
    assert types(own.result()) == types(other.result()) == ["halt"]


def test_it_returns_at_its_time_and_its_cursor_misses_nothing(line, venues, desk):
    until = datetime.now(UTC) + timedelta(seconds=0.3)
    quiet = line.wait(desk, until=until.isoformat())
    assert pick(quiet, "activity", "more", "finished") == ([], False, False)
    assert datetime.fromisoformat(quiet["now"]) >= until
    desk.buy(venues.market(), size=10)
    assert types(line.wait(desk, seconds=3600, after=quiet["cursor"])) == ["fill", "order_ended"]
    eventually(lambda: Call.objects.filter(tool="wait", transport=line.transport).count() == 2)


def test_a_longer_wait_is_cut_to_the_longest(line, desk, monkeypatch):
    monkeypatch.setattr(activity, "LONGEST_WAIT_SECONDS", 0.05)
    assert line.wait(desk, seconds=10**9)["activity"] == line.wait(desk, until="9999-01-01")["activity"] == []


def test_a_revoked_key_ends_its_wait(line, desk):
    call = line.begin(desk)
    revoke_key(desk.key, actor=COMMAND_LINE)
    assert call.result()["error"] == "unauthorized"


@pytest.mark.parametrize("line", ["rest", "mcp", "older mcp"], indirect=True)
def test_waiters_hold_no_thread_and_go_when_they_hang_up(line, tenant):
    bots, threads = [Bot(tenant, toolset="desk") for _ in range(6)], threading.active_count()
    lines = [line.open(bot) for bot in bots for _ in range(8)]
    eventually(lambda: len(waiters) == 48)
    # At most the pools that check keys and read have started theirs.
    assert threading.active_count() <= threads + 12
    for each in lines:
        each.close()
    eventually(lambda: not waiters)


@pytest.mark.parametrize(
    ("scope", "bound"), [("agent", "MOST_FOR_AN_AGENT"), ("tenant", "MOST_FOR_A_TENANT"), ("server", "MOST_WAITERS")]
)
@pytest.mark.parametrize("line", ["rest"], indirect=True)
def test_waiters_are_bounded(line, tenant, other_tenant, desk, monkeypatch, scope, bound):
    monkeypatch.setattr(waiting, bound, 2)
    line.open(desk), line.open(desk)
    eventually(lambda: len(waiters) == 2)
    bots = {"agent": desk, "tenant": Bot(tenant, toolset="desk"), "server": Bot(other_tenant, toolset="desk")}
    refused = [line.wait(bot, seconds=0.2).get("scope") for bot in bots.values()]
    within = list(bots).index(scope) + 1
    assert refused == [scope] * within + [None] * (3 - within)
    assert line.wait(desk, seconds=0)["activity"] == []


@pytest.mark.parametrize("line", ["rest"], indirect=True)
def test_waiters_outlast_a_database_fault(line, venues, desk, monkeypatch):
    failures, since = [OSError("The database is away.")], news.since
    monkeypatch.setattr(waiting, "PAUSE_AFTER_FAILURE_SECONDS", 0)

    def failing_once(known):
        if failures:
            raise failures.pop()
        return since(known)

    monkeypatch.setattr(news, "since", failing_once)
    call = line.begin(desk)
    desk.buy(venues.market(), size=10)
    assert (types(call.result()), failures) == (["fill", "order_ended"], [])


def test_rest_refuses_as_at_any_tools_route(live, tenant, desk):
    def answer(secret, method="POST", body='{"seconds": 0}'):
        headers = {"Authorization": f"Bearer {secret}"} if secret else {}
        response = httpx.request(method, f"{live}/api/v1/tools/wait/", content=body, headers=headers, verify=False)
        by_django = getattr(Api(secret), method)("tools/wait", body)
        assert (response.status_code, response.json().keys()) == (by_django.status_code, by_django.json().keys())
        assert response.headers["Cache-Control"] == "no-store"
        return response.status_code

    assert [answer(secret) for secret in (desk.secret, None, "pm_nonsense")] == [200, 401, 401]
    assert [answer(each.secret) for each in (Bot(tenant), Person(tenant, "owner"))] == [403, 403]
    assert [answer(desk.secret, body=body) for body in ("{", "[]", '{"seconds": 1e99999}')] == [400] * 3
    assert answer(desk.secret, "GET") == 405


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({}, "seconds"),
        ({"seconds": 1, "until": "2030-01-01"}, "seconds"),
        *(({"seconds": bad}, "seconds") for bad in (-1, "NaN", "soon", True, [1])),
        ({"until": "soon"}, "until"),
        *(({"seconds": 0, "after": bad}, "after") for bad in (0, "cur_x", " ", {})),
    ],
)
def test_bad_arguments_are_named(desk, arguments, field):
    assert pick(desk.wait(**arguments), "error", "field") == ("invalid_argument", field)


def test_a_backlog_comes_in_parts(venues, desk, monkeypatch):
    monkeypatch.setattr(activity, "ROWS_PER_WAIT", 3)
    market = venues.market()
    desk.buy(market, size=10), desk.buy(market, size=10)
    first = desk.wait(seconds=0, after="start")
    rest = desk.wait(seconds=0, after=first["cursor"])
    assert (types(first), first["more"]) == (["fill", "order_ended", "fill"], True)
    assert (types(rest), rest["more"]) == (["order_ended"], False)


def test_one_query_finds_that_nothing_is_new_and_two_what_is(venues, tenant, other_tenant, desk):
    rival = Bot(other_tenant)
    known = stream.newest_entries([tenant.pk, other_tenant.pk])
    with CaptureQueriesContext(connection) as quiet:
        assert news.since(known) == {}
    market = venues.market()
    desk.buy(market, size=10), rival.buy(market, size=10, price="0.10")
    with CaptureQueriesContext(connection) as busy:
        found = news.since(known)
    assert (len(quiet), len(busy)) == (1, 2)
    assert {pk: list(new.by_agent) for pk, new in found.items()} == {tenant.pk: [desk.agent.uid], other_tenant.pk: []}


def test_rest_lists_an_agents_own_activity_and_a_persons_whole_team(venues, tenant, other_tenant, bot, desk):
    market, person = venues.market(), Person(tenant, "viewer").api
    bot.buy(market, size=10), desk.buy(market, size=10), Bot(other_tenant).buy(market, size=10)

    def agents(api, query=""):
        return [row["agent_id"] for row in api.get(f"activity?{query}").json()["activity"]]

    first, second = bot.agent.uid, desk.agent.uid
    assert agents(person) == [first, first, second, second]
    assert agents(person, "type=Fill,halt") == [first, second]
    assert agents(person, f"agent_id={second}") == agents(Api(desk.secret)) == [second, second]
    assert (agents(person, "after=Now"), agents(person, "after=START")) == ([], agents(person))
    for api, unknown in ((Api(bot.secret), second), (person, desk.agent.name)):
        refused = api.get(f"activity?agent_id={unknown}")
        assert (refused.status_code, refused.json()["field"]) == (404, "agent_id")
    cursor = person.get("activity?limit=3").json()["cursor"]
    assert agents(person, f"after={cursor}") == [second]
    for api in (Api(desk.secret), Person(other_tenant, "owner").api):
        refused = api.get(f"activity?after={cursor}")
        assert (refused.status_code, refused.json()["field"]) == (400, "after")
    assert "order_ended" in json.dumps(person.get("activity?type=fills").json())
    own = Api(desk.secret).get("activity?limit=1").json()["cursor"]
    assert types(desk.wait(seconds=0, after=own)) == ["order_ended"]
