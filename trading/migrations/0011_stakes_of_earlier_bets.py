"""Give stored bets their stakes, and mark them as unchecked: the books that their fills met were not kept."""

from typing import Any

from django.db import migrations
from django.db.models import ExpressionWrapper, F, OuterRef, Q, Subquery, Sum, Value
from django.db.models.functions import Coalesce, Least

from core.amounts import ZERO
from core.db.fields import AmountField


def mark_earlier_bets(apps: Any, _: object) -> None:
    cluster, entered, fill = (apps.get_model("trading", name)._base_manager for name in ("Cluster", "Entered", "Fill"))
    events = entered.filter(cluster=OuterRef(OuterRef("pk"))).values("event")
    bought = fill.filter(
        order__account=OuterRef("account"),
        order__market__event__in=events,
        order__side="buy",
        at__gte=OuterRef("opened_at"),
    )
    cost = ExpressionWrapper(F("cash_usd") + F("fee_usd"), AmountField())
    for which, fills in ((Q(ended_at=None), bought), (~Q(ended_at=None), bought.filter(at__lte=OuterRef("ended_at")))):
        paid = fills.order_by().values("order__account").annotate(paid=Sum(cost)).values("paid")
        # The peak risk counts orders that never filled, and what was paid can have been the same dollars many times.
        stake = Least("peak_risk_usd", Coalesce(Subquery(paid), Value(ZERO, AmountField())))
        cluster.filter(which).update(unchecked=True, stake_usd=stake)


class Migration(migrations.Migration):
    dependencies = [("trading", "0010_doubts")]

    operations = [migrations.RunPython(mark_earlier_bets, elidable=True)]
