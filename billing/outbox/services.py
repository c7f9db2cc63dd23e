"""Sending usage to Stripe and Moesif. Both know a repeat by the usage record's id."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

import httpx
from django.conf import settings
from django.utils import timezone

from billing.models import Rail, UsageRecord
from billing.plans import terms_of
from billing.stripe.api import stripe_client
from core.amounts import CENT
from core.encoding import timestamp

# Stripe refuses an event from over 35 days ago.
OLDEST_FOR_STRIPE = timedelta(days=34)


@dataclass
class NotDelivered(Exception):
    problem: str
    status: int | None = None

    @property
    def may_have_arrived(self) -> bool:
        return self.status is None or self.status >= 500

    @property
    def is_about_the_event(self) -> bool:
        """Whether the event is at fault, not the service or the operator's key, so others may get through."""
        return self.status in (400, 413, 422)


def _send_to_stripe(records: list[UsageRecord]) -> None:
    import stripe  # Slow to import.

    (usage,) = records
    if not (customer := usage.tenant and terms_of(usage.tenant).stripe_customer):
        raise NotDelivered("The team has no Stripe customer.", 400)
    try:
        # No idempotency key of ours: Stripe would answer it with its first 500 for a day.
        stripe_client().v1.billing.meter_events.create(
            {
                "event_name": settings.CONFIG.stripe_meter_event,
                "identifier": str(usage.uid),
                "timestamp": int(max(usage.at, timezone.now() - OLDEST_FOR_STRIPE).timestamp()),
                "payload": {"stripe_customer_id": customer, "value": str(int(usage.price_usd / CENT))},
            }
        )
    except stripe.StripeError as error:
        if error.code == "duplicate_meter_event" or f"already exists with identifier {usage.uid}" in str(error):
            return
        # Only this message is kept: another may quote part of the key.
        detail = f" {error.user_message}" if error.http_status == 400 else ""
        raise NotDelivered(f"{_answered('Stripe', error.http_status)}{detail}", error.http_status) from None


def _send_to_moesif(records: list[UsageRecord]) -> None:
    try:
        response = _http().post(
            f"{settings.CONFIG.moesif_api_url}/v1/actions/batch",
            headers={"X-Moesif-Application-Id": settings.CONFIG.moesif_application_id},
            json=[_action(usage) for usage in records],
        )
    except httpx.HTTPError:
        raise NotDelivered(_answered("Moesif", None)) from None
    if not response.is_success:
        raise NotDelivered(_answered("Moesif", response.status_code), response.status_code)


@cache
def _http() -> httpx.Client:
    return httpx.Client(timeout=20)


def _action(usage: UsageRecord) -> dict[str, Any]:
    keyless = usage.payment.payer if usage.payment else "anonymous"
    company = usage.tenant.slug if usage.tenant else keyless
    return {
        "action_name": usage.tool,
        "transaction_id": str(usage.uid),
        # No slug has a colon, so no team is ever billed for a caller without a key.
        "company_id": company if usage.tenant else f"keyless:{company}",
        "user_id": usage.agent.uid if usage.agent else company,
        "request": {"uri": f"{settings.CONFIG.base_url}/api/v1/tools/{usage.tool}", "time": timestamp(usage.at)},
        # Numbers, because Moesif's meters add them up.
        "metadata": {
            "rail": usage.rail,
            "price_cents": float(usage.price_usd / CENT),
            "invoice_cents": float(usage.price_usd / CENT) if usage.rail == Rail.POSTPAID else 0,
        },
    }


def _answered(service: str, status: int | None) -> str:
    return f"{service} answered {status}." if status else f"{service} did not answer."


@dataclass(frozen=True)
class Service:
    send: Callable[[list[UsageRecord]], None]
    batch_size: int


SERVICES = {"stripe": Service(_send_to_stripe, 1), "moesif": Service(_send_to_moesif, 100)}
