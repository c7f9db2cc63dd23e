"""A halt pauses the other threads of its process, and no stream of them can pause it for long."""

import asyncio
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from contextvars import Context

import httpx
import pytest
from django.db import connection
from django.urls import reverse

from core.concurrency import right_of_way
from predmarket.asgi import HALT_PATHS, Urgent
from tests.helpers import Person
from trading.risk import halts

pytestmark = pytest.mark.usefixtures("long_holds")


def query():
    right_of_way.observe(connection)
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    connection.close()


@pytest.mark.django_db(transaction=True)
def test_another_threads_statement_waits_until_the_hold_ends():
    with ThreadPoolExecutor(1) as pool:
        with right_of_way.claimed():
            other = pool.submit(Context().run, query)
            query()
            assert not wait([other], 0.2).done
        other.result(30)


def test_a_paused_thread_also_waits_for_a_halt_that_came_meanwhile():
    with ThreadPoolExecutor(1) as pool, right_of_way.claimed() as end_first:
        other = pool.submit(Context().run, right_of_way.give_way)
        assert not wait([other], 0.2).done
        with right_of_way.claimed():
            end_first()
            assert not wait([other], 0.2).done
        other.result(30)


def test_no_collection_or_long_turn_comes_until_the_last_hold_ends():
    def interpreter():
        return gc.isenabled(), round(sys.getswitchinterval(), 4)

    usual = interpreter()
    with right_of_way.claimed():
        with right_of_way.claimed():
            pass
        assert interpreter() == (False, right_of_way.SHORT_TURN_SECONDS)
    assert interpreter() == usual == (True, 0.005)


def test_a_slow_request_does_not_keep_collection_off(monkeypatch):
    monkeypatch.setattr(right_of_way, "HOLD_SECONDS", 0.01)
    collecting = []

    async def slow(*_):
        collecting.append(gc.isenabled())
        await asyncio.sleep(0.02)
        collecting.append(gc.isenabled())

    asyncio.run(Urgent(slow)({}, None, None))
    assert collecting == [False, True]


def test_a_hold_ends_by_itself(monkeypatch):
    monkeypatch.setattr(right_of_way, "HOLD_SECONDS", 0.01)
    with ThreadPoolExecutor(1) as pool, right_of_way.claimed():
        assert wait([pool.submit(Context().run, right_of_way.give_way)], 30).done


def test_a_halt_whose_cancels_are_sent_gives_way_to_the_next():
    was_urgent = threading.Event()

    def earlier_halt():
        with right_of_way.claimed():
            right_of_way.give_way()
            was_urgent.set()
            right_of_way.urgency_over()
            right_of_way.give_way()

    with ThreadPoolExecutor(1) as pool:
        with right_of_way.claimed():
            earlier = pool.submit(Context().run, earlier_halt)
            assert (was_urgent.wait(30), wait([earlier], 0.2).done) == (True, set())
        earlier.result(30)


def test_only_a_few_holds_begin_in_a_second(monkeypatch):
    monkeypatch.setattr(right_of_way.time, "monotonic", lambda: 5.0)
    with ExitStack() as requests:
        for _ in range(20):
            requests.enter_context(right_of_way.claimed())
        assert len(right_of_way._holds) == right_of_way.HOLDS_A_SECOND


@pytest.mark.parametrize("route", ["halts", "halts/"])
def test_making_a_halt_has_it_and_listing_them_does_not(live, tenant, monkeypatch, route):
    held, progress = [], halts.progress
    monkeypatch.setattr(halts, "progress", lambda halt: held.append(len(right_of_way._holds)) or progress(halt))
    url, headers = f"{live}/api/v1/{route}", {"Authorization": f"Bearer {Person(tenant, 'owner').secret}"}
    assert [httpx.request(method, url, headers=headers).status_code for method in ("POST", "GET")] == [201, 200]
    assert held == [1, 0]


def test_the_pages_that_halt_have_it():
    assert {
        reverse("halt", args=["acme"]).replace("acme", "{tenant}"),
        reverse("admin:trading_deploymenthalt_add"),
    } <= {*HALT_PATHS}
