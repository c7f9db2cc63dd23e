"""Exactly one usage record for each priced call that was served, committed together with its charge."""

from decimal import Decimal

from django.conf import settings
from django.db.models import Q, Sum
from django.utils import timezone

from accounts.auth.callers import Caller, Trader
from accounts.locks import tenant_lock
from accounts.models import Policy, Tenant
from billing import credits
from billing.models import Delivery, Rail, UsageRecord
from billing.plans import POSTPAID, is_charged, plan_of
from core.amounts import ZERO, plain
from core.concurrency.batching import Batcher
from core.db import rows
from core.db.transactions import write_transaction
from core.errors import Refusal, over_limit


def spent_today(policy: Policy) -> Decimal:
    """By the agent that the policy covers, or by all of its tenant's."""
    whose = Q(agent=policy.agent_id) if policy.agent_id else Q(tenant=policy.tenant_id, agent__isnull=False)
    today = UsageRecord.objects.filter(whose, at__gte=timezone.now().replace(hour=0, minute=0, second=0, microsecond=0))
    return today.aggregate(total=Sum("price_usd"))["total"] or ZERO


def rail_for(caller: Caller, price: Decimal) -> Rail:
    """How this call would be paid for, if it can be."""
    _check_budget(caller, price)
    if not is_charged(caller.tenant):
        return Rail.FREE
    if caller.tenant:
        return _tenants_rail(caller.tenant, price)
    if settings.CONFIG.payment_rail != "x402":
        reason = f"This tool costs ${plain(price)} a call and needs a key. See {settings.CONFIG.base_url}/pricing/."
        raise Refusal("unauthorized", reason)
    return Rail.X402


def meter(caller: Caller, tool: str, price: Decimal) -> None:
    """For every rail but x402. If this raises, the result must be withheld."""
    tenant = caller.tenant
    if not (tenant and (_budgets(caller) or is_charged(tenant))):
        _uncharged.add(_usage(caller, tool, price, rail_for(caller, price)))
        return
    with tenant_lock(tenant):
        # Again, because calls that ran side by side all saw the same room.
        rail = rail_for(caller, price)
        usage = record(_usage(caller, tool, price, rail))
        if rail == Rail.CREDIT:
            credits.charge(tenant, usage)


def waive(caller: Caller, tool: str) -> None:
    _uncharged.add(_usage(caller, tool, ZERO, Rail.WAIVED))


def record(usage: UsageRecord) -> UsageRecord:
    """Inside the transaction of the charge, so that the record, the charge and the outbox always agree."""
    rows.insert(usage)
    if _is_sent_on(usage):
        rows.insert(Delivery(usage=usage, backend=settings.CONFIG.metering_backend))
    return usage


def _is_sent_on(usage: UsageRecord) -> bool:
    backend = settings.CONFIG.metering_backend
    # Stripe invoices whatever it is sent, so it must not hear of a call that is already paid for.
    return backend == "moesif" or (backend == "stripe" and usage.rail == Rail.POSTPAID)


def _record_all(usages: list[UsageRecord]) -> None:
    with write_transaction():
        rows.append([usage for usage in usages if not _is_sent_on(usage)])
        for usage in filter(_is_sent_on, usages):
            record(usage)


_uncharged = Batcher(_record_all)


def _usage(caller: Caller, tool: str, price: Decimal, rail: Rail) -> UsageRecord:
    agent = caller.agent if isinstance(caller, Trader) else None
    return UsageRecord(tenant=caller.tenant, agent=agent, tool=tool, price_usd=price, rail=rail)


def _check_budget(caller: Caller, price: Decimal) -> None:
    for policy, limit in _budgets(caller):
        if (attempted := spent_today(policy) + price) > limit:
            what = f"Today's paid calls would come to ${plain(attempted)}"
            raise over_limit("daily_spend_usd", limit, attempted, what, scope=policy.scope)


def _budgets(caller: Caller) -> list[tuple[Policy, Decimal]]:
    policies = caller.policies if isinstance(caller, Trader) else ()
    return [(policy, policy.daily_spend_usd) for policy in policies if policy.daily_spend_usd is not None]


def _tenants_rail(tenant: Tenant, price: Decimal) -> Rail:
    if (balance := credits.balance_of(tenant)) >= price:
        return Rail.CREDIT
    if plan_of(tenant) == POSTPAID:
        return Rail.POSTPAID
    reason = (
        f"This call costs ${plain(price)} and the team has ${plain(balance)} of credit. "
        f"An owner can add more at {settings.CONFIG.base_url}/t/{tenant.slug}/billing/."
    )
    raise Refusal("insufficient_credit", reason, price_usd=price, balance_usd=balance)
