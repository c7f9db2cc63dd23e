"""Switchable failures of a venue."""

import threading
from dataclasses import dataclass, replace

from predmarket.sandbox.engine.listings import POLYMARKET, VENUES, require_choice

REQUEST_FAULTS = ("down", "error", "rate_limited", "slow", "garbage", "malformed_record", "repeat_cursor")
# These strike only replies that hold what they change.
FORMAT_FAULTS = ("changed_book", "changed_result", "changed_trade", "unknown_version")
SOCKET_FAULTS = ("drop_message", "malformed_frame", "disconnect")
# States of a feed, which last until cleared.
FEED_FAULTS = ("silent", "unsequenced")
# These strike only requests to place an order.
ORDER_FAULTS = (
    "lost_request",
    "lost_reply",
    "late_fill",
    "duplicate",
    "too_early",
    "order_rate_limited",
    "order_unavailable",
    "order_error_after_accepting",
    "failed_trade",
)
CANCEL_FAULTS = ("cancel_fails",)
FAULT_KINDS = REQUEST_FAULTS + FORMAT_FAULTS + SOCKET_FAULTS + FEED_FAULTS + ORDER_FAULTS + CANCEL_FAULTS
DEFAULT_SECONDS = {"slow": 2.0, "late_fill": 45.0, "failed_trade": 30.0}
MAX_DELAY_SECONDS = 3600


@dataclass(frozen=True)
class Fault:
    venue: str
    kind: str
    times: int | None  # requests or socket messages left; None lasts until cleared
    seconds: float


class Faults:
    """The faults that are switched on. A venue can have several kinds at once."""

    def __init__(self) -> None:
        self._faults: dict[tuple[str, str], Fault] = {}
        self._lock = threading.Lock()

    def set(self, venue: str, kind: str, times: int | None = None, *, seconds: float | None = None) -> None:
        require_choice("venue", venue, VENUES)
        require_choice("kind", kind, FAULT_KINDS)
        if kind == "unknown_version" and venue != POLYMARKET:
            raise ValueError(f"the kind {kind} applies only to {POLYMARKET}")
        if times is not None and (type(times) is not int or times < 1):
            raise ValueError(f"times must be a whole number of at least 1, not {times!r}")
        if times is not None and kind in FEED_FAULTS:
            raise ValueError(f"times does not apply to the kind {kind}")
        if seconds is None:
            seconds = DEFAULT_SECONDS.get(kind, 0)
        elif kind not in DEFAULT_SECONDS:
            raise ValueError(f"seconds applies only to the kinds {', '.join(DEFAULT_SECONDS)}")
        elif type(seconds) not in (int, float) or not 0 <= seconds <= MAX_DELAY_SECONDS:
            raise ValueError(f"seconds must be a number from 0 to {MAX_DELAY_SECONDS}, not {seconds!r}")
        with self._lock:
            self._faults[venue, kind] = Fault(venue, kind, times, seconds)

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()

    def active(self) -> list[Fault]:
        with self._lock:
            return list(self._faults.values())

    def is_on(self, venue: str, kind: str) -> bool:
        return (venue, kind) in self._faults

    def take(self, venue: str, kinds: tuple[str, ...] = REQUEST_FAULTS) -> dict[str, Fault]:
        """The faults of these kinds that strike one request or message, by kind. It counts against each."""
        with self._lock:
            striking = {kind: fault for (at, kind), fault in self._faults.items() if at == venue and kind in kinds}
            for kind, fault in striking.items():
                if fault.times == 1:
                    del self._faults[venue, kind]
                elif fault.times is not None:
                    self._faults[venue, kind] = replace(fault, times=fault.times - 1)
            return striking
