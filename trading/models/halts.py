"""What stops trading."""

from functools import partial

from django.db import models
from django.db.models import Q

from accounts.models import Agent, Mode, TenantOwned
from core import clock
from core.ids import new_id
from trading.models.money import DailyLoss


class HaltKind(models.TextChoices):
    FULL = "full", "Full halt"
    REDUCE_ONLY = "reduce_only", "Reduce only"


class BaseHalt(models.Model):
    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "hlt"), editable=False)
    kind = models.CharField(max_length=16, choices=HaltKind)
    mode = models.CharField(max_length=8, choices=Mode, blank=True, help_text="Empty is both.")
    venue = models.CharField(max_length=16, blank=True, help_text="Empty is all.")
    reason = models.TextField(blank=True)
    made_by = models.CharField(max_length=254)
    made_at = models.DateTimeField(default=clock.now)
    lifted_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        what = " ".join(filter(None, (self.mode, "trading", self.venue and f"on {self.venue.title()}")))
        return f"{self.get_kind_display()}: {what} by {self.whom}"

    @property
    def whom(self) -> str:
        raise NotImplementedError


class Halt(BaseHalt, TenantOwned):
    """Of one agent or, with none, of the whole tenant."""

    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["tenant"], condition=Q(lifted_at=None), name="standing_halts")]

    @property
    def scope(self) -> str:
        return "agent" if self.agent_id else "tenant"

    @property
    def whom(self) -> str:
        return self.agent.name if self.agent else "all agents"


class DeploymentHalt(BaseHalt):
    scope = "deployment"
    agent = agent_id = None

    @property
    def whom(self) -> str:
        return "every team"


class SharedLoss(DailyLoss):
    """The day's deepest loss of a tenant's agents together."""

    mode = models.CharField(max_length=8, choices=Mode)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "mode"], name="one_shared_loss")]
