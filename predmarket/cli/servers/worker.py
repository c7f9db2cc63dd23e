"""`predmarket worker`: run background tasks from the broker."""

from argparse import ArgumentParser, Namespace

from django.conf import settings

from core.errors import Refusal


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--queue", type=str.lower, choices=["urgent", "background"], help="default: both, in a process each"
    )


def run(options: Namespace) -> None:
    from core.concurrency import worker_pauses
    from core.db.transactions import release_connection
    from predmarket.jobs.schedule import QUEUES
    from predmarket.jobs.worker import children, wait_until_stopped, work
    from predmarket.ops.database import migrate

    require_broker()
    migrate()
    release_connection()
    worker_pauses.allow()
    queues = [options.queue] if options.queue else QUEUES
    print(f"Running {' and '.join(queues)} tasks", flush=True)
    if options.queue:
        work(options.queue)
    else:
        with children(*([queue] for queue in queues)):
            wait_until_stopped()


def require_broker() -> None:
    if not settings.CONFIG.redis_url:
        reason = "REDIS_URL is not set, so tasks cannot pass between processes. `predmarket serve` runs them by itself."
        raise Refusal("no_broker", reason)
