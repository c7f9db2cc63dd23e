"""Running the work that waits for a tenant's lock in one thread, and committing it together."""

from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from contextvars import Context, copy_context
from functools import cache
from typing import Any, NamedTuple

from django.db import connection, transaction

from accounts.audit import heads
from accounts.locks import already_locked, tenant_lock
from accounts.models import Tenant
from core.concurrency.batching import Batcher
from core.db.transactions import lock_wait_seconds, write_transaction

# After this long behind another group, a group waits for the lock itself, and so within the lock's time limit.
GATHER_SECONDS = 1.0


class _Work(NamedTuple):
    tenant: Tenant
    run: Callable[[], Any]
    context: Context
    outcome: Future[Any]


def run_locked[Result](tenant: Tenant, work: Callable[[], Result]) -> Result:
    """Run the work as inside `tenant_lock`, and return once it has committed. If it raises, it alone is undone."""
    waiting = _Work(tenant, work, copy_context(), Future[Result]())
    _queue_for(tenant).add(waiting, overlap_after=GATHER_SECONDS)
    result: Result = waiting.outcome.result()
    return result


def _queue_for(tenant: Tenant) -> Batcher[_Work, None]:
    """A group shares one wait, so it shares the time limit too. SQLite has one write lock for all tenants."""
    return _queue(None if connection.vendor == "sqlite" else tenant.pk, lock_wait_seconds())


@cache
def _queue(tenant_pk: int | None, seconds: float) -> Batcher[_Work, None]:
    return Batcher(_commit)


def _commit(group: list[_Work]) -> None:
    first, alone = group[0], len(group) == 1
    with heads.advancing_once(), tenant_lock(first.tenant):
        for work in group:
            try:
                with nullcontext() if alone else write_transaction():
                    result = work.context.run(_as_its_caller, work)
            except Exception as error:
                # With the whole transaction lost, as on a full disk, none of the group may hear that it succeeded.
                if alone or transaction.get_rollback():
                    raise
                work.outcome.set_exception(error)
            else:
                work.outcome.set_result(result)


def _as_its_caller(work: _Work) -> Any:
    with already_locked(work.tenant):
        return work.run()
