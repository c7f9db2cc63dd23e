"""When each job last succeeded, shared between processes through the cache."""

import threading
import time

from django.core.cache import cache

from core.db.transactions import write_transaction

KEY = "jobs-succeeded"
SHARE_EVERY_SECONDS = 5


class Successes:
    """When this process's jobs last succeeded. They are shared in one write, however many there are."""

    def __init__(self) -> None:
        self._times: dict[str, float] = {}
        self._shared_at = 0.0
        self._sharing = threading.Lock()

    def note(self, job_name: str) -> None:
        self._times[job_name] = time.time()

    def share_if_due(self) -> None:
        if not self.due or not self._sharing.acquire(blocking=False):
            return
        try:
            self._shared_at = time.time()
            with write_transaction():
                # If another process overwrites these, the next write restores them.
                shared, now = last_successes(), time.time()
                newer = {name: at for name, at in self._times.copy().items() if not at <= shared.get(name, 0) <= now}
                cache.set(KEY, shared | newer, timeout=None)
        finally:
            self._sharing.release()

    @property
    def due(self) -> bool:
        return bool(self._times) and abs(time.time() - self._shared_at) >= SHARE_EVERY_SECONDS


def last_successes() -> dict[str, float]:
    """When each job last succeeded in any process, by its name."""
    return dict(cache.get(KEY, {}))
