"""Polymarket's dead-man switch, against a real server that is killed."""

from tests.system.deployment import eventually, over_mcp
from tests.system.test_live import GRANT, live, set_up


def test_an_order_rests_while_the_server_lives_and_no_longer(deployment, venues):
    market, matcher = venues.market("polymarket"), venues.world.matcher
    agent, truth = set_up(deployment, venues, "polymarket", GRANT)
    web = deployment.serve("--no-worker")
    assert over_mcp(agent, "place_live_order", **live(market, "rests", price="0.30"))["status"] == "open"
    (first,) = matcher.heartbeats.values()
    eventually(lambda: first not in matcher.heartbeats.values())
    assert truth.orders[0].working
    web.kill(), web.wait()
    eventually(lambda: truth.orders[0].ending == "no_heartbeat")
