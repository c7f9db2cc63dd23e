"""Workers, and the child processes that run them. Each queue has its own, so that none waits for another's work."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from core.concurrency import worker_pauses
from predmarket.jobs import schedule

logger = logging.getLogger(__name__)

STREAMS, EMBEDDED = "streams", "--embedded"
RESTART_AFTER_SECONDS = 2
GRACE_SECONDS = 4
SPARE_THREADS = 2
# Or glibc gives each thread a heap of its own, and every one keeps the memory of the largest job that it has run.
CHILD_ENV = {"MALLOC_ARENA_MAX": "1"}


def embedded_worker() -> AbstractContextManager[None]:
    from markets.streams.owner import streamed_venues  # A child imports this module before Django is set up.

    workers = [(queue, EMBEDDED) for queue in schedule.QUEUES]
    return children(*workers, *([(STREAMS,)] if streamed_venues() else []))


@contextmanager
def children(*jobs: Sequence[str]) -> Iterator[None]:
    """A process for each job, which is started again if it dies, and lives no longer than this one."""
    stopping = threading.Event()

    def supervise(job: Sequence[str]) -> None:
        while not stopping.is_set():
            command = [sys.executable, "-P", "-m", __name__, *job]
            # Leaving this block closes the pipe, and so does the parent's death by any signal.
            with subprocess.Popen(
                command,
                env=CHILD_ENV | os.environ,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            ) as child:
                while child.poll() is None and not stopping.wait(1):
                    pass
            if not stopping.wait(RESTART_AFTER_SECONDS):
                logger.warning("The %s worker ended with status %s; starting another", job[0], child.returncode)

    supervisors = [threading.Thread(target=supervise, args=[job], daemon=True) for job in jobs]
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        for supervisor in supervisors:
            supervisor.join()


@contextmanager
def _until_stopped() -> Iterator[None]:
    """End this block on SIGTERM. Before it, that signal ends a child outright, and so cannot break into an import."""
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        yield


def wait_until_stopped() -> None:
    with _until_stopped():
        # A signal that arrives in another thread is handled only when this one wakes.
        while True:
            time.sleep(1)


def work(queue: str) -> None:
    """Runs the tasks that beat puts in one queue, until SIGTERM."""
    from celery.signals import worker_ready, worker_shutting_down

    from predmarket.celery import app
    from trading.live import heartbeats

    # It runs as whoever started it, and takes only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    worker_shutting_down.connect(lambda **_: _exit_after_grace(), weak=False)
    # Or each full collection would stop every task to walk through every loaded module.
    worker_ready.connect(lambda **_: gc.freeze(), weak=False)
    # No job runs twice at once, so with a thread for each, one that hangs holds up no other.
    threads = ["--pool", "threads", "--concurrency", str(len(schedule.jobs(queue)) + SPARE_THREADS)]
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    with heartbeats.sending() if queue == schedule.URGENT else nullcontext():
        app.worker_main(["--quiet", "worker", "--queues", queue, *threads, *quiet])


def _work_embedded(queue: str) -> None:
    """Runs one queue's tasks as they fall due, until SIGTERM."""
    from predmarket.celery import app
    from predmarket.jobs.embedded import EmbeddedWorker

    app.loader.import_default_modules()
    tasks: dict[schedule.Job, Any] = {job: app.tasks[job.task] for job in schedule.jobs(queue)}
    # Or each full collection would walk through every loaded module.
    gc.freeze()
    with _until_stopped():
        EmbeddedWorker(tasks).run()
    _exit_after_grace()


def _exit_after_grace() -> None:
    """Exit soon, even in the middle of a task: every task writes in transactions, and can be cut off."""
    timer = threading.Timer(GRACE_SECONDS, os._exit, [0])
    timer.daemon = True
    timer.start()


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    _exit_after_grace()
    os.kill(os.getpid(), signal.SIGTERM)


def _run_child(job: str, *flags: str) -> None:
    import django

    threading.Thread(target=_stop_with_parent, daemon=True).start()
    django.setup()
    worker_pauses.allow()
    if job == STREAMS:
        from markets.streams.owner import streaming

        with streaming():
            wait_until_stopped()
    elif EMBEDDED in flags:
        _work_embedded(job)
    else:
        work(job)


if __name__ == "__main__":
    _run_child(*sys.argv[1:])
