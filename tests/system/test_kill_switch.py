"""The kill switch in real processes, with no worker and no room to write."""

import os
import resource
import subprocess
import sys

import httpx
import pytest

from tests.system.deployment import eventually, over_mcp
from tests.system.test_live import GRANT, live, set_up

only_on_sqlite = pytest.mark.skipif(bool(os.environ["DATABASE_URL"]), reason="the disk is the database server's")

STORE_AN_OLD_CANCEL = """
from datetime import timedelta
from core import clock
from trading.accounting.queries import unscoped
from trading.models import Order
unscoped(Order).update(cancel_requested_at=clock.now() - timedelta(minutes=1))
"""


def fill_the_disk(pid=0):
    """From now on, the process can write to no file."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))


@pytest.fixture
def resting(deployment, venues):
    """A server without a worker, and the venue's account with an order resting."""
    market = venues.market("kalshi")
    agent, truth = set_up(deployment, venues, "kalshi", GRANT)
    web = deployment.serve("--no-worker")
    assert over_mcp(agent, "place_live_order", **live(market, "rests", price="0.30"))["status"] == "open"
    return web, truth


def test_the_command_cancels_and_confirms_by_itself_even_at_a_venue_that_is_off(deployment, resting):
    done = deployment.run("halt", KALSHI_USE="off", LIVE_TRADING_ENABLED="false")
    assert "Cancels confirmed: 1 of 1" in done.stdout, done.stderr
    assert not resting[1].orders[0].working


def test_a_server_that_starts_sends_the_cancels_that_were_failing_when_it_stopped(deployment, resting):
    web, truth = resting
    web.kill(), web.wait()
    deployment.script(STORE_AN_OLD_CANCEL)
    assert truth.orders[0].working
    deployment.serve("--no-worker")
    eventually(lambda: not truth.orders[0].working)


@only_on_sqlite
@pytest.mark.skipif(sys.platform != "linux", reason="it limits a running process")
def test_with_a_full_disk_readiness_fails_and_the_command_still_cancels(deployment, resting):
    web, truth = resting
    fill_the_disk(web.pid)
    eventually(lambda: httpx.get(f"{deployment.url}/health/ready").status_code == 503)
    web.kill(), web.wait()
    command = [sys.executable, "-m", "predmarket", "halt"]
    done = subprocess.run(command, env=deployment.env, preexec_fn=fill_the_disk, capture_output=True, text=True)
    assert (done.returncode, truth.orders[0].working) == (1, False), done.stderr
    assert "could not be stored" in done.stderr
    assert "cancelled at the venues: 1 of 1" in done.stderr
