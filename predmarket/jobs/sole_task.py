"""The base class of tasks, which keeps each from running twice at once."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from celery import Task
from django.db import OperationalError

from core.db.transactions import LockTimeout
from predmarket.jobs import schedule
from predmarket.jobs.successes import Successes

logger = logging.getLogger(__name__)


class SoleTask(Task):  # type: ignore[type-arg]
    """A task that is skipped while it runs anywhere with the same arguments, so workers poll each venue once.

    One made with `task_when` succeeds without running while it has no work.
    """

    has_work: Callable[..., object] | None = None
    successes = Successes()

    def __call__(self, *args: str) -> None:
        if self.is_needed(*args):
            self.run_alone(*args)
        self.share_successes()

    def is_needed(self, *args: str) -> bool:
        name, has_work = schedule.job_name(self.name, args), type(self).has_work
        with _outlasting_the_database(name):
            if has_work is None or has_work(*args):
                return True
            self.successes.note(name)
        return False

    def run_alone(self, *args: str) -> None:
        from accounts.leases import LeaseLost, exclusively  # Needs the apps loaded.

        name = schedule.job_name(self.name, args)
        with _outlasting_the_database(name), exclusively(name) as alone:
            try:
                if alone:
                    self.run(*args)
                    self.successes.note(name)
            except LeaseLost as loss:
                logger.warning("%s stopped: %s", name, loss)

    @classmethod
    def share_successes(cls) -> None:
        with _outlasting_the_database("Noting successes"):
            cls.successes.share_if_due()


@contextmanager
def _outlasting_the_database(name: str) -> Iterator[None]:
    try:
        yield
    except (OperationalError, LockTimeout) as error:
        logger.warning("%s waits for its next run: the database failed: %s", name, str(error).partition("\n")[0])
