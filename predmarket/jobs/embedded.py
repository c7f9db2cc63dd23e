"""The worker inside `serve`: it runs one queue's jobs as they fall due, with no broker in between."""

import logging
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NoReturn

from django.db import close_old_connections

from predmarket.jobs.schedule import Job
from predmarket.jobs.sole_task import SoleTask

logger = logging.getLogger(__name__)


class EmbeddedWorker:
    def __init__(self, tasks: Mapping[Job, SoleTask]) -> None:
        self._tasks = tasks
        self._due_at = dict.fromkeys(tasks, 0)
        self._running: dict[Job | None, Future[None]] = {}
        # No job runs twice at once, so one that hangs holds up no other. The spare thread shares the successes.
        self._threads = ThreadPoolExecutor(len(tasks) + 1, "job")

    def run(self) -> NoReturn:
        """Run one queue's jobs. They fall due on whole seconds from the start, so that they share one wake-up."""
        began = time.monotonic()
        while True:
            self.start_due(int(time.monotonic() - began))
            time.sleep(1 - (time.monotonic() - began) % 1)

    def start_due(self, second: int) -> None:
        for job, task in self._tasks.items():
            if self._due_at[job] <= second:
                self._due_at[job] = second - second % job.seconds + job.seconds
                if self._is_free(job) and self._is_needed(job):
                    self._running[job] = self._threads.submit(_run, job.name, partial(task.run_alone, *job.args))
        if SoleTask.successes.due and self._is_free(None):
            self._running[None] = self._threads.submit(_run, "Noting successes", SoleTask.share_successes)
        close_old_connections()

    def _is_free(self, job: Job | None) -> bool:
        return job not in self._running or self._running[job].done()

    def _is_needed(self, job: Job) -> bool:
        try:
            return self._tasks[job].is_needed(*job.args)
        except Exception:
            logger.exception("%s could not tell whether it has work, so it runs", job.name)
            return True


def _run(name: str, work: Callable[[], None]) -> None:
    try:
        work()
    except Exception:
        logger.exception("%s failed", name)
    finally:
        close_old_connections()
