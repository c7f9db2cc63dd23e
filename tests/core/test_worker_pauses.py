"""A halt pauses the workers on its machine, and no web process can stall them."""

import os
import subprocess
import sys
import tempfile
import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor, wait
from math import inf
from types import SimpleNamespace

import pytest
from celery import signals
from django.db import connection, transaction
from django.db.backends.signals import connection_created

from accounts.locks import tenant_lock
from core.concurrency import right_of_way, worker_pauses
from core.concurrency.machine_flag import MachineFlag
from predmarket.celery import app
from tests.helpers import ROOT
from trading.live import stored_cancels
from trading.risk import halts

HALTING = """
from core.concurrency import right_of_way
right_of_way.show_to_workers()
with right_of_way.claimed():
    print(flush=True)
    input()
    right_of_way.urgency_over()
    print(flush=True)
    input()
print(flush=True)
input()
"""


class WebProcess(subprocess.Popen):
    """It has a halt come in. Its first `step` sends the cancels, and its second answers."""

    def __init__(self):
        super().__init__([sys.executable, "-c", HALTING], cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.stdout.readline()

    def step(self):
        os.write(self.stdin.fileno(), b"\n")
        assert self.stdout.readline()

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)


@pytest.fixture(autouse=True)
def flag(monkeypatch, tmp_path):
    """One that no other test raises."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    count = right_of_way.HOLDS_A_SECOND
    monkeypatch.setattr(worker_pauses, "_flags", {})
    monkeypatch.setattr(worker_pauses, "_last_began", deque([-inf] * count, count))
    yield MachineFlag(right_of_way.HELD)
    connection_created.disconnect(worker_pauses._observe)


def query():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


@pytest.fixture
def worker(transactional_db, monkeypatch):
    """Runs work in a thread whose pauses are long."""
    monkeypatch.setattr(worker_pauses, "HOLD_SECONDS", 60)
    worker_pauses.allow()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(query).result()
        yield thread.submit
        thread.submit(lambda: connection.close())


WORK = {"statement": query, "transaction": transaction.atomic(query)}
for step in (signals.before_task_publish, signals.task_received, signals.task_prerun, signals.task_postrun):
    # Only our receiver, since Celery's own need a real task.
    WORK[step.name] = lambda step=step: [each() for each in step._live_receivers(app) if each is worker_pauses.give_way]


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("end", [WebProcess.step, WebProcess.kill])
def test_a_worker_waits_until_the_halt_is_answered_or_its_process_dies(worker, work, end):
    with WebProcess() as web:
        working = worker(WORK[work])
        web.step()
        assert not wait([working], 0.2).done
        end(web)
        working.result(30)


def test_a_transaction_waits_only_for_the_cancels_since_the_halt_may_then_need_its_locks(worker):
    step = threading.Barrier(2, timeout=30)

    @transaction.atomic
    def work():
        query(), step.wait(), step.wait(), query()

    working = worker(work)
    step.wait()
    with WebProcess() as web:
        step.wait()
        assert not wait([working], 0.2).done
        web.step()
        working.result(30)


def test_a_workers_own_halt_and_cancels_do_not_wait(worker, tenant):
    locked, step = threading.Event(), threading.Event()

    def halt():
        with tenant_lock(tenant):
            locked.set(), step.wait(30)
            halts.halt_venue_account(tenant, "kalshi", "The balances differ.")
        stored_cancels.send("kalshi")

    halting = worker(halt)
    assert locked.wait(30)
    with WebProcess():
        step.set()
        halting.result(30)


def test_the_flag_is_up_until_the_last_web_process_has_finished(flag):
    with WebProcess() as first, WebProcess() as second:
        first.step(), first.step()
        assert flag.is_up()
        second.step(), second.step()
        assert not flag.is_up()


def test_a_web_process_that_hangs_costs_a_worker_a_fifth_of_its_time(worker, monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(worker_pauses, "time", clock)
    monkeypatch.setattr(worker_pauses, "HOLD_SECONDS", right_of_way.HOLD_SECONDS)
    statements = 0
    with WebProcess():
        while clock.now < 3:
            worker(query).result(30)
            clock.sleep(0.01)
            statements += 1
    assert statements == pytest.approx(240, abs=3)


def test_another_users_file_is_ignored(flag, monkeypatch, tmp_path):
    with WebProcess():
        (file,) = tmp_path.glob(f"*{right_of_way.HELD}")
        file.rename(tmp_path / f"predmarket-{(victim := os.getuid() + 1)}-{right_of_way.HELD}")
        monkeypatch.setattr(os, "getuid", lambda: victim)
        assert (flag.is_up(), MachineFlag(right_of_way.HELD).is_up()) == (True, False)


def test_a_link_in_the_files_place_is_not_followed(tmp_path):
    (tmp_path / f"predmarket-{os.getuid()}-linked").symlink_to(target := tmp_path / "target")
    MachineFlag("linked").set(up=True)
    assert not target.exists()
