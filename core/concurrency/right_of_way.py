"""Letting one urgent request have the interpreter for a moment: other threads pause at `give_way` or any SQL.

Otherwise it would wait its turn after every query and hand-off, dozens of times over.
"""

import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

from core.concurrency.machine_flag import MachineFlag

HOLD_SECONDS = 0.05
# A request claims it before its key is checked, so a stranger's must not be able to pause the process for long.
HOLDS_A_SECOND = 4
# A thread that is computing keeps the interpreter for this long, each time that the urgent one wakes.
USUAL_TURN_SECONDS, SHORT_TURN_SECONDS = sys.getswitchinterval(), 0.0003
# One flag is up during any hold, and the other until each has called `urgency_over`.
HELD, URGENT = "right-of-way", "urgent"


@dataclass(eq=False)
class _Hold:
    until: float
    began: float = field(default_factory=time.monotonic)
    # Only `urgency_over` clears this, so a slow halt that outlasts its hold is still not paused.
    urgent: bool = True
    # Set by `urgency_over` or the hold's end, to wake `let_pass`.
    passed: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)


_own = ContextVar[_Hold | None]("right_of_way", default=None)
_holds: set[_Hold] = set()
_last_began = deque([-inf] * HOLDS_A_SECOND, HOLDS_A_SECOND)
_flags: dict[str, MachineFlag] = {}
_showing = threading.Lock()


def show_to_workers() -> None:
    """From now on, show the holds to `worker_pauses` in other processes."""
    _flags.update({name: MachineFlag(name) for name in (HELD, URGENT)})


def _show() -> None:
    with _showing:
        holds = _holds.copy()
        for name, flag in _flags.items():
            flag.set(up=any(hold.urgent or name == HELD for hold in holds))


@contextmanager
def claimed() -> Iterator[Callable[[], None]]:
    """Have the right of way until the block ends, or until what it yields is called. Use both on the event loop."""
    hold = _Hold((now := time.monotonic()) + HOLD_SECONDS)
    if now - _last_began[0] >= 1:
        _last_began.append(now)
        _holds.add(hold)
        # A collection would stop every thread, for as long as a halt takes.
        gc.disable()
        sys.setswitchinterval(SHORT_TURN_SECONDS)
        _show()
    token = _own.set(hold)
    try:
        yield partial(_end, hold)
    finally:
        _own.reset(token)
        _end(hold)


def _end(hold: _Hold) -> None:
    was_last = _holds == {hold}
    # Before it wakes the threads that wait, or they would find it again.
    _holds.discard(hold)
    _show()
    if was_last:
        gc.enable()
        sys.setswitchinterval(USUAL_TURN_SECONDS)
    hold.passed.set()
    hold.ended.set()


def urgency_over() -> None:
    """From here on, this request gives way to other urgent ones."""
    if own := _own.get():
        own.urgent = False
        own.passed.set()
        _show()


@contextmanager
def exempt() -> Iterator[None]:
    """Never give way in this block, which sends cancels or stores a halt. It pauses no other thread."""
    token = _own.set(_Hold(inf))
    try:
        yield
    finally:
        _own.reset(token)


def about_to_wait_for_lock() -> None:
    """A paused thread may have the lock that a halt needs, so end the pauses of the halts that are past urgency."""
    if _own.get():
        for hold in _holds.copy():
            if not hold.urgent:
                hold.until = -inf
                hold.ended.set()


def is_urgent() -> bool:
    return bool((own := _own.get()) and own.urgent)


def give_way() -> None:
    if is_urgent():
        return
    own = _own.get()
    # It looks again after each wait, since another may have begun meanwhile.
    while hold := next((each for each in _holds - {own} if each.until > time.monotonic()), None):
        hold.ended.wait(hold.until - time.monotonic())


def let_pass(since: float) -> None:
    """Wait, even if exempt, for the first cancels or the hold's end of each halt that came in after this time."""
    for hold in _holds.copy():
        if hold.began > since:
            hold.passed.wait(hold.until - time.monotonic())


def observe(connection: Any, **_: Any) -> None:
    """Make a new database connection give way. It receives `connection_created`."""
    if _before_statement not in connection.execute_wrappers:
        # First, since Django takes a block's own wrapper off the end.
        connection.execute_wrappers.insert(0, _before_statement)


def _before_statement(execute: Callable[..., Any], *statement: Any) -> Any:
    if _holds:
        give_way()
    return execute(*statement)
