from argparse import Namespace

from django.conf import settings

from core.db.transactions import release_connection
from core.errors import Refusal
from predmarket.commands.database import migrate
from predmarket.jobs.schedule import QUEUES
from predmarket.jobs.worker import children, wait_until_stopped, work


def run(options: Namespace) -> None:
    require_broker()
    migrate()
    release_connection()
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
