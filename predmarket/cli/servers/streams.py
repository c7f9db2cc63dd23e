"""`predmarket streams`: stream watched books in a process of their own."""

from argparse import Namespace

from core.errors import Refusal


def run(options: Namespace) -> None:
    from core.concurrency import worker_pauses
    from core.db.transactions import release_connection
    from markets.streams.owner import streamed_venues, streaming
    from predmarket.jobs.worker import wait_until_stopped
    from predmarket.ops.database import migrate

    if not (venues := streamed_venues()):
        reason = (
            "no venue can be streamed. Set POLYMARKET_WS_URL, "
            "or KALSHI_WS_URL with KALSHI_KEY_ID and KALSHI_PRIVATE_KEY_PATH."
        )
        raise Refusal("nothing_to_stream", reason)
    migrate()
    release_connection()
    worker_pauses.allow()
    with streaming():
        print(f"Streaming the watched books of {' and '.join(venues)}", flush=True)
        wait_until_stopped()
