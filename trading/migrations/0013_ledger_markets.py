"""Name the market and outcome on each ledger entry, the stored ones too. No amount changes."""

from collections import defaultdict, deque
from typing import Any

from django.db import migrations, models
from django.db.models import OuterRef, Subquery

from core.db.append_only import append_only

TABLE = "trading_ledgerentry"


def name_markets(apps: Any, editor: Any) -> None:
    on_sqlite = editor.connection.vendor == "sqlite"
    editor.execute(f"DROP TRIGGER IF EXISTS {TABLE}_{'no_update' if on_sqlite else f'append_only ON {TABLE}'}")
    entries, orders, settlements = (
        apps.get_model("trading", name)._base_manager for name in ("LedgerEntry", "Order", "Settlement")
    )
    order = orders.filter(pk=OuterRef("order"))
    entries.exclude(order=None).update(**{name: Subquery(order.values(name)) for name in ("market", "outcome")})

    # Settlements made together share a time with their entries: for each in turn, its cost and then any payout.
    waiting = defaultdict[Any, deque[tuple[int, str]]](deque)
    unnamed = entries.filter(order=None, kind__in=("cost_of_sale", "settlement")).order_by("pk")
    for account, at, pk, kind in unnamed.values_list("account", "at", "pk", "kind"):
        waiting[account, at].append((pk, kind))
    for settled in settlements.order_by("pk"):
        queue = waiting[settled.account_id, settled.at]
        for kind in ("cost_of_sale", "settlement") if settled.cash_usd else ("cost_of_sale",):
            if queue and queue[0][1] == kind:
                entries.filter(pk=queue.popleft()[0]).update(market=settled.market_id, outcome=settled.outcome)


class Migration(migrations.Migration):
    dependencies = [("markets", "0007_outlines_of_claims"), ("trading", "0012_order_counts")]

    operations = [
        migrations.AddField(
            model_name="ledgerentry",
            name="market",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="markets.market",
            ),
        ),
        migrations.AddField(model_name="ledgerentry", name="outcome", field=models.SmallIntegerField(null=True)),
        migrations.RunPython(name_markets, elidable=True),
        append_only(TABLE),
    ]
