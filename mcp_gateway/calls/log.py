"""Writing the log of agents' calls, many rows to a statement."""

import logging
from datetime import datetime
from typing import NamedTuple

from django.db import connection

from accounts.auth.callers import Trader
from core import clock
from core.amounts import MICRO
from core.concurrency.batching import Batcher
from core.db.sql import write_rows
from core.db.transactions import writing
from core.errors import Refusal
from core.text import one_line, redacted
from mcp_gateway.calls.registry import TOOLS
from mcp_gateway.calls.tool import Reply

logger = logging.getLogger(__name__)


class Row(NamedTuple):
    """The columns of a `Call`. Making the model's instance is a large part of a cached read's cost."""

    at: datetime
    tenant_id: int
    agent_id: int
    tool: str
    transport: str
    duration_ms: int
    # In millionths.
    price_usd: int
    error: str
    reason: str


def row(trader: Trader, name: str, transport: str, started: datetime, outcome: Reply | Refusal) -> Row:
    refusal = outcome if isinstance(outcome, Refusal) else None
    return Row(
        at=started,
        tenant_id=trader.agent.tenant_id,
        agent_id=trader.agent.pk,
        tool=name if name in TOOLS else redacted(one_line(name))[:64],
        transport=transport,
        duration_ms=max(round((clock.now() - started).total_seconds() * 1000), 0),
        price_usd=0 if isinstance(outcome, Refusal) else int(outcome.price_usd / MICRO),
        error=refusal.code if refusal else "",
        reason=redacted(one_line(refusal.reason)) if refusal else "",
    )


def _write(rows: list[Row]) -> None:
    moment, sql = connection.ops.adapt_datetimefield_value, f"INSERT INTO mcp_gateway_call ({', '.join(Row._fields)})"
    try:
        with writing():
            write_rows(sql + " {values}", [(moment(at), *rest) for at, *rest in rows])
    except Exception:
        # The calls have had their effect, and their callers must still hear of it.
        logger.exception("%d calls could not be logged", len(rows))


# A thread waits for its row. The event loop does not, so its rows can gather for longer.
from_threads, from_loop = Batcher(_write), Batcher(_write, gather_seconds=0.2)
