"""`predmarket beat`: queue the workers' tasks when they are due."""

from argparse import Namespace
from contextlib import suppress

from celery.beat import Service

from core.concurrency import worker_pauses
from predmarket.cli.servers.worker import require_broker


def run(options: Namespace) -> None:
    from predmarket.celery import app

    require_broker()
    worker_pauses.allow()
    with suppress(KeyboardInterrupt):
        print("Queueing tasks for the workers", flush=True)
        Service(app, scheduler_cls=app.conf.beat_scheduler).start()
