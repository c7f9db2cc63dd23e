"""The Celery app, as `predmarket worker` and `predmarket beat` run it."""

import os
from typing import Any

from celery import Celery
from celery.signals import before_task_publish, setup_logging, task_postrun, task_prerun, task_received
from kombu import Queue

from core.concurrency import worker_pauses
from predmarket.jobs import schedule
from predmarket.jobs.sole_task import SoleTask

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "predmarket.settings")
# Django's checks would load every page and tool, while a kill switch may be waiting for this worker to start.
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")


@setup_logging.connect
def leave_logging_to_django(**_: Any) -> None:
    pass


# Tasks fall due together, and passing them around can keep the cores as long as a halt takes.
for step in (before_task_publish, task_received, task_prerun, task_postrun):
    step.connect(worker_pauses.give_way)

app: "Celery[Any]" = Celery("predmarket", task_cls=SoleTask)
app.config_from_object("django.conf:settings", namespace="CELERY")
queues = [Queue(name, routing_key=name) for name in schedule.QUEUES]
app.add_defaults(lambda: {"task_queues": queues, "task_default_queue": schedule.BACKGROUND})
app.autodiscover_tasks()
app.autodiscover_tasks(["predmarket.jobs"])
