"""Celery's scheduler, for `predmarket beat`."""

import logging
import time
from typing import Any

from celery.beat import Scheduler

from predmarket.jobs import schedule

logger = logging.getLogger(__name__)

LONGEST_QUEUE = 100


class Beat(Scheduler):
    """Feeds the queues of `predmarket worker`."""

    _failing = False

    def setup_schedule(self) -> None:
        self._due_at: dict[schedule.Job, float] = {}
        for queue in schedule.QUEUES:
            for job in schedule.jobs(queue):
                options = {"queue": queue, "expires": 2 * job.seconds, "retry": False}
                self.add(name=job.name, task=job.task, args=job.args, schedule=job.seconds, options=options)
                self._due_at[job] = 0

    def tick(self, *_: Any, **__: Any) -> float:
        """Queue what is due by the monotonic clock. Celery's own would wait out a step back of the system's."""
        now = time.monotonic()
        for job, due_at in self._due_at.items():
            if due_at <= now:
                self._due_at[job] = now - now % job.seconds + job.seconds
                self.apply_entry(self.schedule[job.name], self.producer)
        return max(min(self._due_at.values()) - time.monotonic(), 0)

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        try:
            # Or workers that had been away for an hour would have to discard an hour of messages before any cancel.
            if producer.channel.queue_declare(entry.options["queue"]).message_count < LONGEST_QUEUE:
                self.apply_async(entry, producer=producer, advance=False)
        except Exception as error:
            if not self._failing:
                logger.error("No task can be queued: %s", error)
            self._failing = True
        else:
            self._failing = False
