"""The probabilities that agents state."""

from decimal import Decimal
from functools import partial

from django.db import models
from django.db.models import Q

from accounts.models import Agent, TenantOwned
from core.db.fields import AmountField
from core.ids import new_id
from markets.models import Event, Market
from trading.models.orders import Order

SCORED = Q(unscored="")


class Forecast(TenantOwned):
    """An agent's probability of an outcome, beside the market's at that moment. It is never changed."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "fct"))
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    order = models.OneToOneField(Order, models.PROTECT, null=True, related_name="+")
    event = models.ForeignKey(Event, models.PROTECT, related_name="+")
    market = models.ForeignKey(Market, models.PROTECT, related_name="+")
    outcome = models.PositiveSmallIntegerField(help_text="0 is the market's first outcome, 1 its second.")
    probability = AmountField[Decimal, Decimal]()
    market_probability = AmountField[Decimal | None, Decimal | None](null=True, help_text="The outcome's midpoint.")
    note = models.TextField(blank=True)
    unscored = models.CharField(max_length=16, blank=True, help_text="Why it does not count, if it does not.")
    simulated = models.BooleanField(help_text="Made against the sandbox's data, not a venue's.")
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "event"], condition=SCORED, name="one_scored_forecast_per_event"),
            models.CheckConstraint(condition=Q(probability__gte=0, probability__lte=1), name="probability_in_range"),
            models.CheckConstraint(
                condition=~SCORED | Q(market_probability__isnull=False), name="scored_forecast_has_a_price"
            ),
        ]
        indexes = [models.Index(fields=["agent", "at"], name="forecast_by_time")]

    def __str__(self) -> str:
        return self.uid
