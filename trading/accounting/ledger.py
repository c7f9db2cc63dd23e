"""The one writer of balances. Money moves only by appended entries, each from one bucket to another."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from django.db.models import QuerySet

from core.amounts import round_down
from core.db import rows
from core.db.prepared import first, prepared
from markets.pricing.book import Side
from trading.models import Account, Cluster, LedgerEntry, Order, Position
from trading.risk.exposure import Holding, Trade

Bucket = LedgerEntry.Bucket


class Move(NamedTuple):
    kind: str
    source: Bucket
    target: Bucket
    amount: Decimal


def fund(account: Account, amount: Decimal, now: datetime) -> None:
    account.funded_usd += amount
    account.peak_equity_usd += amount
    _post(account, [Move("funding", Bucket.FUNDING, Bucket.CASH, amount)], None, now)


def owe(account: Account, amount: Decimal, now: datetime) -> None:
    """Take winnings out of the cash until the venue pays them."""
    _post(account, [Move("receivable", Bucket.CASH, Bucket.OWED, amount)], None, now)


def collect(account: Account, amount: Decimal, now: datetime) -> None:
    _post(account, [Move("redemption", Bucket.OWED, Bucket.CASH, amount)], None, now)


def book_trade(account: Account, position: Position, trade: Trade, now: datetime, order: Order | None = None) -> None:
    """Without an order it is a settlement: a sale to the venue at the final payout."""
    if reverses := trade.size < 0:
        opposite = Side.SELL if trade.side == Side.BUY else Side.BUY
        trade = replace(trade, side=opposite, size=-trade.size, cash=-trade.cash)
    before = Holding(trade.event, position.size, position.cost_usd, position.realized_usd)
    after = before.after(trade)
    if trade.side == Side.BUY:
        moves = [
            Move("purchase", Bucket.CASH, Bucket.POSITIONS, trade.cash),
            Move("fee", Bucket.CASH, Bucket.POSITIONS, trade.fee),
            Move("reversal", Bucket.PROFIT, Bucket.POSITIONS, after.realized - before.realized),
        ]
    else:
        moves = [
            Move("cost_of_sale", Bucket.POSITIONS, Bucket.PROFIT, before.cost - after.cost),
            Move("sale" if order else "settlement", Bucket.PROFIT, Bucket.CASH, trade.cash),
            Move("fee", Bucket.CASH, Bucket.PROFIT, trade.fee),
        ]
    position.size, position.cost_usd, position.realized_usd = after.size, after.cost, after.realized
    # Stands only until the book is next read.
    kept = round_down(position.last_value_usd * after.size / before.size) if after.size < before.size else None
    position.last_value_usd, position.last_valued_at = (
        position.last_value_usd + trade.cash if kept is None else kept,
        now,
    )
    rows.save(position)
    account.fees_usd += trade.fee
    account.realized_usd += after.realized - before.realized
    _post(account, [move._replace(kind="reversal") for move in moves] if reverses else moves, order, now)
    if cluster := first(_open_cluster(account, trade.event)):
        cluster.realized_usd, cluster.traded = cluster.realized_usd + after.realized - before.realized, True
        rows.save(cluster, "realized_usd", "traded")


@prepared
def _open_cluster(account: Account, event_pk: int) -> QuerySet[Cluster]:
    return Cluster.objects.filter(account=account, ended_at=None, events=event_pk).order_by("pk")


def _post(account: Account, moves: Iterable[Move], order: Order | None, now: datetime) -> None:
    entries = []
    for kind, source, target, amount in moves:
        if amount < 0:
            source, target, amount = target, source, -amount
        if amount:
            account.cash_usd += amount * ((target == Bucket.CASH) - (source == Bucket.CASH))
            account.owed_usd += amount * ((target == Bucket.OWED) - (source == Bucket.OWED))
            fields = {"kind": kind, "source": source, "target": target, "amount_usd": amount, "at": now}
            entries.append(LedgerEntry(tenant_id=account.tenant_id, account=account, order=order, **fields))
    rows.append(entries)
    rows.save(account, "cash_usd", "owed_usd", "funded_usd", "fees_usd", "realized_usd", "peak_equity_usd")
