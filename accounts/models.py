"""People, tenants, agents, limits, credentials, audit entries and alerts."""

import hashlib
import uuid
from decimal import Decimal
from functools import partial
from typing import ClassVar, Self

from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.models import PermissionsMixin
from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone
from django_scopes import ScopedManager

from core.db.fields import AmountField
from core.ids import new_id


class Mode(models.TextChoices):
    PAPER = "paper"
    LIVE = "live"


class Role(models.TextChoices):
    OWNER = "owner", "Owner"
    DEVELOPER = "developer", "Developer"
    RISK_OFFICER = "risk_officer", "Risk officer"
    VIEWER = "viewer", "Viewer"


class Toolset(models.TextChoices):
    CORE = "core"
    DESK = "desk"
    INTEL = "intel"
    POLYMARKET = "polymarket"
    ALPHA = "alpha"
    INTENT = "intent"


class UserManager(BaseUserManager["User"]):
    def create_user(self, email: str, password: str | None = None, *, is_superuser: bool = False) -> "User":
        user = User(email=email.strip().lower(), is_superuser=is_superuser)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None) -> "User":
        return self.create_user(email, password, is_superuser=True)


class User(AbstractBaseUser, PermissionsMixin):
    """A person. A superuser is the deployment's operator, and sees only the tenants they belong to."""

    email = models.EmailField(unique=True)
    is_active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "email"
    EMAIL_FIELD = "email"

    @property
    def password_digest(self) -> str:
        return hashlib.sha256(self.password.encode()).hexdigest()

    @property
    def is_staff(self) -> bool:
        """Whether Django's own pages let the person in. The admin decides by role, in each tenant."""
        return self.is_superuser


class Tenant(models.Model):
    class Plan(models.TextChoices):
        FREE = "free"
        PAID = "paid"

    uid = models.UUIDField(default=uuid.uuid4, unique=True, editable=False)
    slug = models.SlugField(unique=True)
    name = models.CharField(max_length=80)
    in_house = models.BooleanField(default=False, help_text="The operator's own: may see venues set to “own”.")
    plan = models.CharField(max_length=16, choices=Plan, default=Plan.FREE)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name

    @property
    def mcp_url(self) -> str:
        return f"{settings.CONFIG.base_url}/t/{self.slug}/mcp"


class TenantOwned(models.Model):
    """Querying one of these outside `scope(tenant=...)` raises."""

    tenant = models.ForeignKey(Tenant, models.PROTECT, related_name="+")

    objects: ClassVar[models.Manager[Self]] = ScopedManager(tenant="tenant")

    class Meta:
        abstract = True


class Membership(TenantOwned):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    role = models.CharField(max_length=16, choices=Role)
    created_at = models.DateTimeField(default=timezone.now)
    vouched_until = models.DateTimeField(
        null=True, help_text="A second factor that was added by then counts in this team."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "user"], name="one_membership")]

    def __str__(self) -> str:
        return self.user.email


class Agent(TenantOwned):
    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "agt"), editable=False)
    name = models.CharField(max_length=80)
    toolset = models.CharField(max_length=16, choices=Toolset, default=Toolset.CORE)
    created_at = models.DateTimeField(default=timezone.now)
    retired_at = models.DateTimeField(null=True, blank=True)
    graduated_at = models.DateTimeField(null=True, blank=True, help_text="When it was first granted live trading.")
    experiment = models.BooleanField(default=False, help_text="It can never be proven.")
    # Trades by hand go on a record of their own, so that they never count toward a program's.
    person = models.ForeignKey(User, models.PROTECT, null=True, blank=True, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint("tenant", Lower("name"), condition=Q(person=None), name="one_agent_per_name"),
            models.UniqueConstraint(fields=["tenant", "person"], name="one_desk_per_person"),
        ]

    def __str__(self) -> str:
        return self.name


class Policy(TenantOwned):
    """The limits in one mode of an agent or, with none, of the whole tenant. An empty limit is not enforced."""

    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    mode = models.CharField(max_length=8, choices=Mode)

    bankroll_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_order_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_market_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_event_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    daily_loss_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_open_orders = models.PositiveIntegerField(null=True, blank=True)
    price_collar = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_orders_per_minute = models.PositiveIntegerField(null=True, blank=True)
    max_orders_per_day = models.PositiveIntegerField(null=True, blank=True)
    max_order_hours = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    max_calls_per_minute = models.PositiveIntegerField(null=True, blank=True)
    daily_spend_usd = AmountField[Decimal | None, Decimal | None](null=True, blank=True)
    allowed_venues = models.JSONField(null=True, blank=True)
    allowed_categories = models.JSONField(null=True, blank=True)

    class Meta:
        verbose_name = verbose_name_plural = "limits"
        constraints = [
            models.UniqueConstraint(fields=["agent", "mode"], name="one_policy_per_mode"),
            models.UniqueConstraint(fields=["tenant", "mode"], condition=Q(agent=None), name="one_shared_policy"),
        ]

    def __str__(self) -> str:
        return f"{self.agent or 'All agents'} ({self.mode})"

    @property
    def scope(self) -> str:
        return "agent" if self.agent_id else "tenant"


class Credential(TenantOwned):
    """A bearer secret. Only its digest is kept."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "key"), editable=False)
    hint = models.CharField(max_length=16, editable=False)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.hint}…"

    @property
    def status(self) -> str:
        if self.revoked_at:
            return "revoked"
        return "expired" if self.expires_at and self.expires_at <= timezone.now() else "active"


class ApiKey(Credential):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+")

    class Meta:
        verbose_name = "key"


class PersonalToken(Credential):
    """A person's REST token, which has whatever role they have at the time."""

    membership = models.ForeignKey(Membership, models.CASCADE, related_name="+")
    name = models.CharField(max_length=80)
    password_digest = models.CharField(max_length=64, editable=False, help_text="A new password ends the token.")

    @property
    def status(self) -> str:
        return super().status if self.password_digest == self.membership.user.password_digest else "revoked"


class Invitation(Credential):
    email = models.EmailField()
    role = models.CharField(max_length=16, choices=Role)
    invited_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    emailed = models.BooleanField(default=False, help_text="Only its addressee saw the link, so it proves the address.")


class AuditEntry(TenantOwned):
    seq = models.PositiveBigIntegerField()
    at = models.DateTimeField()
    actor_kind = models.CharField(max_length=16)
    actor = models.CharField(max_length=254)
    action = models.CharField(max_length=40)
    agent_uid = models.CharField("agent id", max_length=24, blank=True)
    subject = models.CharField(max_length=254, blank=True)
    reason = models.TextField(blank=True)
    data = models.JSONField(default=dict)
    previous_hash = models.CharField(max_length=64, blank=True)
    hash = models.CharField(max_length=64)

    class Meta:
        verbose_name_plural = "audit entries"
        constraints = [
            models.UniqueConstraint(fields=["tenant", "seq"], name="one_entry_per_seq"),
            models.CheckConstraint(condition=Q(seq__gt=0), name="seq_counts_from_one"),
        ]
        indexes = [models.Index(fields=["agent_uid", "seq"], name="audit_by_agent")]

    def __str__(self) -> str:
        return f"#{self.seq} {self.action}"


class Alert(TenantOwned):
    """Something that a person should know of now."""

    uid = models.CharField("id", max_length=24, unique=True, default=partial(new_id, "alr"), editable=False)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    kind = models.CharField(max_length=40)
    title = models.TextField()
    detail = models.TextField()
    at = models.DateTimeField(default=timezone.now)
    awaits = models.CharField(max_length=24, blank=True, help_text="The id of what it asks a person to decide.")
    unmailed = models.BooleanField()
    dismissed_at = models.DateTimeField(null=True)
    dismissed_by = models.CharField(max_length=254, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["tenant"], condition=Q(dismissed_at=None), name="standing_alerts"),
            models.Index(fields=["at"], condition=Q(unmailed=True), name="unmailed_alerts"),
        ]


class RateLimit(models.Model):
    """When a rate limit is next free, in microseconds since 1970. Shared by all processes."""

    name = models.CharField(max_length=120, primary_key=True)
    free_at = models.BigIntegerField(db_index=True)
    reserved_at = models.BigIntegerField(db_default=0)


class Lease(models.Model):
    """Who is doing some work that must run in one place at a time."""

    name = models.CharField(max_length=120, primary_key=True)
    holder = models.CharField(max_length=32)
    expires_at = models.BigIntegerField(help_text="In microseconds since 1970.")
    renewed_at = models.BigIntegerField(db_default=0)
