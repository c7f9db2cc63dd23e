"""Checking that usage, charges and payments agree."""

from collections.abc import Iterator

from django.db.models import F, Q
from django_scopes import scope, scopes_disabled

from accounts.models import Tenant
from billing.models import CreditEntry, Payment, Rail, UsageRecord
from core.amounts import ZERO


def credit_problems(tenant: Tenant) -> list[str]:
    with scope(tenant=tenant):
        problems = list(_ledger_problems())
        uncharged = UsageRecord.objects.filter(rail=Rail.CREDIT, charge=None)
        problems += [f"call {usage.uid} was served on credit and never charged" for usage in uncharged]
        agrees = Q(usage__rail=Rail.CREDIT, usage__tenant=tenant, usage__price_usd=F("amount_usd") * -1)
        charges = CreditEntry.objects.filter(kind=CreditEntry.Kind.CHARGE)
        return problems + [f"credit entry {entry.seq} does not match its call" for entry in charges.exclude(agrees)]


def payment_problems() -> list[str]:
    settled, recorded = Q(state=Payment.State.SETTLED), Q(usage__price_usd=F("price_usd"))
    with scopes_disabled():
        odd = Payment.objects.filter((settled & ~recorded) | (~settled & Q(usage__isnull=False)))
        unpaid = UsageRecord.objects.filter(rail=Rail.X402, payment=None)
        return [f"payment {payment.uid} does not match its call" for payment in odd] + [
            f"call {usage.uid} was served for x402 and has no payment" for usage in unpaid
        ]


def _ledger_problems() -> Iterator[str]:
    seq, balance = 0, ZERO
    for entry in CreditEntry.objects.order_by("seq").iterator():
        if (entry.seq, entry.balance_usd) != (seq + 1, balance + entry.amount_usd):
            yield f"credit entry {entry.seq} does not follow from the one before"
        seq, balance = entry.seq, entry.balance_usd
