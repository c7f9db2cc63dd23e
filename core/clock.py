"""The time, as trading, markets and tools know it. Keys, billing and leases keep real time."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime: ...

    def sleep_until(self, moment: datetime) -> None: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def sleep_until(self, moment: datetime) -> None:
        while (remaining := (moment - self.now()).total_seconds()) > 0:
            time.sleep(remaining)


_clock: Clock = SystemClock()


def now() -> datetime:
    return _clock.now()


def sleep_until(moment: datetime) -> None:
    _clock.sleep_until(moment)


@contextmanager
def using(clock: Clock) -> Iterator[None]:
    """Replace the clock for every thread of this process."""
    global _clock
    before, _clock = _clock, clock
    try:
        yield
    finally:
        _clock = before
