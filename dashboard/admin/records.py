"""The admin's read-only lists: orders, positions, the ledger and the audit trail."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from accounts.models import AuditEntry
from dashboard.admin.agents import BY_TENANT
from dashboard.admin.base import ReadOnly
from dashboard.admin.site import site
from dashboard.templatetags.figures import gist, indented
from trading.models import TWIN, LedgerEntry, Order, Position

BY_ACCOUNTS_AGENT = ("account__agent", admin.RelatedOnlyFieldListFilter)


class OfAccounts(ReadOnly):
    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        rows: QuerySet[Any] = super().get_queryset(request)
        return rows.exclude(account__mode=TWIN)


@admin.register(Order, site=site)
class OrderAdmin(OfAccounts):
    icon = "receipt_long"
    list_display = (
        "uid",
        "created_at",
        "account",
        "market",
        "side",
        "outcome_name",
        "status",
        "filled_size",
        "avg_price",
    )
    fields = (
        *list_display,
        "size",
        "size_usd",
        "price",
        "time_in_force",
        "filled_usd",
        "fees_usd",
        "reason",
        "probability",
        "note",
        "simulated",
    )
    list_filter = (BY_TENANT, BY_ACCOUNTS_AGENT, "status", "account__mode")
    list_select_related = ("account__agent", "market")
    search_fields = ("uid", "market__title", "market__market_id", "account__agent__name")


@admin.register(Position, site=site)
class PositionAdmin(OfAccounts):
    icon = "inventory_2"
    list_display = fields = ("market", "account", "outcome_name", "size", "cost_usd", "realized_usd")
    list_filter = (BY_TENANT, BY_ACCOUNTS_AGENT, "account__mode")
    list_select_related = ("account__agent", "market")
    search_fields = ("market__title", "account__agent__name")

    def audit_subject(self, found: Position) -> str:
        return found.account.agent.uid


@admin.register(LedgerEntry, site=site)
class LedgerAdmin(OfAccounts):
    icon = "account_balance"
    list_display = fields = ("at", "account", "kind", "source", "target", "amount_usd", "order")
    list_filter = (BY_TENANT, BY_ACCOUNTS_AGENT, "kind")
    list_select_related = ("account__agent", "order")
    search_fields = ("order__uid", "account__agent__name")

    def audit_subject(self, found: LedgerEntry) -> str:
        return found.order.uid if found.order else found.account.agent.uid


@admin.register(AuditEntry, site=site)
class AuditAdmin(ReadOnly):
    icon = "verified_user"
    list_display = ("seq", "at", "tenant", "actor", "action", "subject", "summary")
    fields = (*list_display, "actor_kind", "agent_uid", "details", "previous_hash", "hash")
    list_filter = (BY_TENANT, "action", "actor_kind")
    search_fields = ("actor", "subject", "reason", "agent_uid")

    def summary(self, entry: AuditEntry) -> str:
        return " ".join([entry.agent_uid, gist(entry), entry.reason])

    def details(self, entry: AuditEntry) -> str:
        return format_html('<pre class="overflow-x-auto">{}</pre>', indented(entry.data))

    def audit_subject(self, found: AuditEntry) -> str:
        return found.subject or found.agent_uid
