"""Pausing a worker while a web process on its machine has the right of way, so that a halt gets the CPU.

A worker counts and times its own pauses, so however many web processes there are, and even if one hangs, they take no
more of its time than one process's holds.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from math import inf
from typing import Any

from django.db.backends.signals import connection_created

from core.concurrency import right_of_way
from core.concurrency.machine_flag import MachineFlag
from core.concurrency.right_of_way import HELD, HOLD_SECONDS, HOLDS_A_SECOND, URGENT

LOOK_EVERY_SECONDS = 0.005

_last_began = deque([-inf] * HOLDS_A_SECOND, HOLDS_A_SECOND)
_lock = threading.Lock()
_flags: dict[str, MachineFlag] = {}


def allow() -> None:
    """From now on, let other processes pause this one."""
    _flags.update({name: MachineFlag(name) for name in (HELD, URGENT)})
    connection_created.connect(_observe)


def give_way(**_: Any) -> None:
    """Wait out a halt, in any kind of process. Call it outside a transaction. Celery's signals pass keywords."""
    right_of_way.give_way()
    _wait_for(HELD)


def _observe(connection: Any, **_: Any) -> None:
    if _before_statement not in connection.execute_wrappers:
        # First, since Django takes a block's own wrapper off the end.
        connection.execute_wrappers.insert(0, _before_statement)


def _before_statement(execute: Callable[..., Any], sql: str, values: Any, many: bool, context: dict[str, Any]) -> Any:
    # Once its cancels are on their way, a halt may need the locks of a transaction that is under way.
    _wait_for(URGENT if _in_transaction(context["connection"]) else HELD)
    return execute(sql, values, many, context)


def _in_transaction(connection: Any) -> bool:
    """Ask the driver: on PostgreSQL, an atomic block's transaction begins only with its first statement."""
    session = connection.connection
    return bool(session.in_transaction if connection.vendor == "sqlite" else session.info.transaction_status)


def _wait_for(flag: str) -> None:
    if flag not in _flags or right_of_way.is_urgent():
        return
    while _flags[flag].is_up() and (left := _pause_left()) > 0:
        time.sleep(min(left, LOOK_EVERY_SECONDS))


def _pause_left() -> float:
    """The seconds left of this process's pause. If it is over, another begins, unless this second has had its share."""
    with _lock:
        now = time.monotonic()
        if now >= _last_began[-1] + HOLD_SECONDS and now - _last_began[0] >= 1:
            _last_began.append(now)
        return _last_began[-1] + HOLD_SECONDS - now
