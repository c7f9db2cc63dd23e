"""The one writer of balances. Money moves only by appended entries, each from one bucket to another."""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal

from django.db.models import F, Value

from core.db import rows
from core.db.fields import AmountField
from trading.engine.trades import Bucket, Entry
from trading.models import Account, Baseline, LedgerEntry


def fund(account: Account, amount: Decimal, now: datetime) -> None:
    account.funded_usd += amount
    account.peak_equity_usd += amount
    post(account, [Entry("funding", Bucket.FUNDING, Bucket.CASH, amount)], now, "funded_usd", "peak_equity_usd")


def owe(account: Account, amount: Decimal, now: datetime) -> None:
    """Take winnings out of the cash until the venue pays them."""
    post(account, [Entry("receivable", Bucket.CASH, Bucket.OWED, amount)], now)


def collect(account: Account, amount: Decimal, now: datetime) -> None:
    post(account, [Entry("redemption", Bucket.OWED, Bucket.CASH, amount)], now)


def post(account: Account, entries: Iterable[Entry], now: datetime, *changed: str) -> None:
    """Append the entries, and save the account's balances with its other `changed` fields."""
    appended = []
    for entry in (entry for entry in entries if entry.amount):
        account.cash_usd += entry.change_in(Bucket.CASH)
        account.owed_usd += entry.change_in(Bucket.OWED)
        source, target = (entry.source, entry.target) if entry.amount > 0 else (entry.target, entry.source)
        move = {"kind": entry.kind, "source": source.value, "target": target.value, "amount_usd": abs(entry.amount)}
        whose = {"tenant_id": account.tenant_id, "account_id": account.pk, "order_id": entry.order}
        appended.append(LedgerEntry(**whose, **move, at=now))
    rows.append(appended)
    rows.save(account, "cash_usd", "owed_usd", *changed)


def expect_at_venue(venue: str, amount: Decimal) -> None:
    """Note that a live trade has moved the cash of the tenant's account there."""
    moved = F("cash_usd") + Value(amount, AmountField())
    Baseline.objects.filter(venue_account__venue=venue).update(cash_usd=moved)
