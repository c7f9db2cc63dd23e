"""Running what blocks, such as a query, off a stream's event loop."""

import asyncio
from collections.abc import Callable

from core.db.transactions import release_connection


async def in_thread[**Arguments, Result](
    work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Database work, off the loop that reads the sockets."""

    def run() -> Result:
        try:
            return work(*args, **kwargs)
        finally:
            release_connection()

    return await asyncio.to_thread(run)
