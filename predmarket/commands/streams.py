from argparse import Namespace

from core.db.transactions import release_connection
from core.errors import Refusal
from markets.books.streams.owner import streamed_venues, streaming
from predmarket.commands.database import migrate
from predmarket.jobs.worker import wait_until_stopped


def run(options: Namespace) -> None:
    if not (venues := streamed_venues()):
        reason = (
            "no venue can be streamed. Set POLYMARKET_WS_URL, "
            "or KALSHI_WS_URL with KALSHI_KEY_ID and KALSHI_PRIVATE_KEY_PATH."
        )
        raise Refusal("nothing_to_stream", reason)
    migrate()
    release_connection()
    with streaming():
        print(f"Streaming the watched books of {' and '.join(venues)}", flush=True)
        wait_until_stopped()
