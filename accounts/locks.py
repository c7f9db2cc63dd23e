"""The lock under which a tenant's orders, limits and audit trail change."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from django.db import connection
from django.db.models import QuerySet
from django_scopes import scope

from accounts.models import Tenant
from core.db.prepared import prepared
from core.db.transactions import holding, write_transaction

_held: ContextVar[int | None] = ContextVar("locked_tenant", default=None)
_local_locks: dict[int, threading.RLock] = {}


@contextmanager
def tenant_lock(tenant: Tenant) -> Iterator[None]:
    """Open a transaction, scoped to the tenant, in which no other of its audited writes can run.

    The audit chain puts those in sequence anyway, and one lock for them all cannot deadlock. Raises `LockTimeout`.
    """
    if _held.get() == tenant.pk:
        yield
        return
    with _local_lock(tenant.pk), write_transaction(), already_locked(tenant):
        if connection.features.has_select_for_update:
            _lock(tenant.pk)
        yield


@contextmanager
def already_locked(tenant: Tenant) -> Iterator[None]:
    """Enter the scope of a tenant whose lock this thread's transaction holds."""
    token = _held.set(tenant.pk)
    try:
        with scope(tenant=tenant):
            yield
    finally:
        _held.reset(token)


def _local_lock(pk: int) -> AbstractContextManager[None]:
    """Threads queue here without a connection, or one tenant's waiting orders would hold the whole pool."""
    if connection.vendor == "sqlite" or connection.in_atomic_block:
        return nullcontext()
    return holding(_local_locks.setdefault(pk, threading.RLock()))


@prepared
def _lock(pk: int) -> QuerySet[Tenant, int]:
    return Tenant.objects.select_for_update(no_key=True).filter(pk=pk).values_list("pk", flat=True)
