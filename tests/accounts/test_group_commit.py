"""Work that waits for a tenant's lock is committed together, and each caller hears the truth about its own."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import DatabaseError, connection
from django_scopes import scope, scopes_disabled

from accounts import group_commit
from accounts.actors import SYSTEM
from accounts.audit import heads, trail
from accounts.locks import tenant_lock
from accounts.models import AuditEntry
from core.concurrency.batching import Batcher
from core.db.transactions import LockTimeout, lock_wait
from tests.system.deployment import eventually

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def together(monkeypatch):
    """Runs pairs of a tenant and its work as one group, and gives their futures."""
    monkeypatch.setattr(group_commit, "GATHER_SECONDS", 60)

    def call(tenant, work):
        try:
            return group_commit.run_locked(tenant, work)
        finally:
            connection.close()

    def run(*calls):
        tenant, began, gathered = calls[0][0], threading.Event(), threading.Event()
        queue, futures = group_commit._queue_for(tenant), []
        with ThreadPoolExecutor(len(calls) + 1) as pool:
            pool.submit(call, tenant, lambda: began.set() or gathered.wait(60))
            assert began.wait(60)
            for each in calls:
                futures.append(pool.submit(call, *each))
                eventually(lambda: len(queue._items) == len(futures))
            gathered.set()
        return futures

    return run


def note(tenant, reason, then=threading.get_ident):
    trail.record(tenant, SYSTEM, "tenant.changed", reason=reason)
    return then()


def notes(tenant):
    with scope(tenant=tenant):
        return list(AuditEntry.objects.filter(action="tenant.changed").order_by("seq").values_list("reason", flat=True))


def fail():
    raise ValueError("mine")


def lose_the_transaction():
    with connection.cursor() as cursor:
        cursor.execute("ROLLBACK")
    raise DatabaseError("disk full")


def test_work_that_raises_is_undone_alone(tenant, together):
    first, second, third = together(
        (tenant, partial(note, tenant, "first")),
        (tenant, partial(note, tenant, "second", fail)),
        (tenant, partial(note, tenant, "third")),
    )
    assert first.result() == third.result(), "one thread ran them"
    assert str(second.exception()) == "mine"
    assert notes(tenant) == ["first", "third"]
    with scope(tenant=tenant):
        last = AuditEntry.objects.latest("seq")
    assert heads.read(tenant) == (last.seq, last.hash)


def test_nobody_hears_of_success_when_the_transaction_is_lost(tenant, together):
    futures = together(
        (tenant, partial(note, tenant, "before")),
        (tenant, lose_the_transaction),
        (tenant, partial(note, tenant, "after")),
    )
    assert [type(future.exception()) for future in futures] == [DatabaseError] * 3
    assert notes(tenant) == []


@pytest.mark.skipif(connection.vendor != "sqlite", reason="on PostgreSQL a group is one tenant's")
def test_each_runs_in_its_own_tenants_scope(tenant, other_tenant, together):
    def seen():
        return set(AuditEntry.objects.values_list("tenant", flat=True))

    futures = together(*((each, partial(note, each, each.slug, seen)) for each in (tenant, other_tenant)))
    assert [future.result() for future in futures] == [{tenant.pk}, {other_tenant.pk}]
    with scopes_disabled():
        for each in (tenant, other_tenant):
            assert heads.read(each).seq == AuditEntry.objects.filter(tenant=each).latest("seq").seq


def test_each_waits_for_the_lock_by_its_own_time_limit(tenant, monkeypatch):
    monkeypatch.setattr(group_commit, "GATHER_SECONDS", 60)
    joined, join = threading.Semaphore(0), Batcher._join
    monkeypatch.setattr(Batcher, "_join", lambda *arguments: (join(*arguments), joined.release())[0])

    def call(seconds, reason):
        try:
            with lock_wait(seconds):
                return group_commit.run_locked(tenant, partial(note, tenant, reason))
        finally:
            connection.close()

    with ThreadPoolExecutor(3) as pool, tenant_lock(tenant):
        futures = []
        for seconds, reason in ((1, "ahead"), (1, "an agent's"), (60, "a person's")):
            futures.append(pool.submit(call, seconds, reason))
            assert joined.acquire(timeout=60)
        assert [type(future.exception()) for future in futures[:2]] == [LockTimeout] * 2
    assert notes(tenant) == ["a person's"]
