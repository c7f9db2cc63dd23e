"""Fill in the risk totals, counting no hedge. An account's next marking then lowers them to its true worst case."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.db import migrations
from django.db.models import Sum

from core.amounts import ZERO, plain, round_down, round_up
from core.db.append_only import append_only

TOTALS = ("value_usd", "at_risk_usd", "reserved_usd", "open_orders")


def count_risk_totals(apps: Any, _: object) -> None:
    for account in apps.get_model("trading", "Account")._base_manager.all():
        positions = _positions(apps, account)
        realized: dict[int, Decimal] = defaultdict(Decimal)
        for row in positions:
            realized[row.market.event_id] += row.realized_usd
        for row in positions:
            row.market_risk_usd = row.at_risk_usd
            row.event_risk_usd = row.at_risk_usd - min(realized.pop(row.market.event_id, ZERO), ZERO)
            row.save()
        for name in TOTALS:
            setattr(account, name, sum(getattr(row, name) for row in positions))
        account.save(update_fields=TOTALS)


def _positions(apps: Any, account: Any) -> list[Any]:
    position, order, submission = (apps.get_model("trading", name) for name in ("Position", "Order", "Submission"))
    stored = position._base_manager.filter(account=account).select_related("market")
    rows = {(row.market_id, row.outcome): row for row in stored}
    for row in (row for row in rows.values() if row.size):
        row.value_usd, row.at_risk_usd, row.in_play = row.last_value_usd, row.cost_usd, True
    for working in order._base_manager.filter(account=account, closed_at=None):
        which = {"tenant_id": account.tenant_id, "account": account, "market": working.market}
        new = position(**which, outcome=working.outcome, last_valued_at=working.created_at)
        row, cash = rows.setdefault((working.market_id, working.outcome), new), working.open_size * (working.price or 0)
        if working.side == "buy":
            row.reserved_usd += round_up(cash) + working.open_fee_usd
            row.at_risk_usd += round_up(cash) + working.open_fee_usd
        else:
            row.at_risk_usd += working.open_size - round_down(cash) + working.open_fee_usd
        row.open_orders, row.in_play = row.open_orders + 1, True
    unsure = submission._base_manager.filter(
        order__account=account, check_at__isnull=False, unconfirmed_basis_usd__gt=0
    )
    for sale in unsure:
        row = rows[sale.order.market_id, sale.order.outcome]
        row.at_risk_usd, row.in_play = row.at_risk_usd + sale.unconfirmed_basis_usd, True
    return [rows[key] for key in sorted(rows)]


def add_fills_to_baselines(apps: Any, _: object) -> None:
    """A baseline's cash now includes what the fills have moved, and the pairs that Kalshi has netted."""
    for baseline in apps.get_model("trading", "Baseline")._base_manager.all():
        fills = apps.get_model("trading", "Fill")._base_manager.filter(order__submission__venue_account=baseline.pk)
        for side, cash, fee in fills.order_by().values_list("order__side").annotate(Sum("cash_usd"), Sum("fee_usd")):
            baseline.cash_usd += (-cash if side == "buy" else cash) - fee
        for market, sizes in baseline.shares.items() if baseline.venue_account.venue == "kalshi" else ():
            pairs = min(map(Decimal, sizes))
            baseline.shares[market] = [plain(Decimal(size) - pairs) for size in sizes]
            baseline.cash_usd += pairs
        baseline.save(update_fields=["cash_usd", "shares"])


class Migration(migrations.Migration):
    dependencies = [("trading", "0005_risk_totals")]

    operations = [
        append_only("trading_netting"),
        migrations.RunPython(count_risk_totals, elidable=True),
        migrations.RunPython(add_fills_to_baselines, elidable=True),
    ]
