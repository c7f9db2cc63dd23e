"""The client of Stripe's API."""

from typing import TYPE_CHECKING

from django.conf import settings

if TYPE_CHECKING:
    from stripe import StripeClient

TIMEOUT_SECONDS = 20


def stripe_client() -> "StripeClient":
    """A Stripe client that never retries by itself, so each failure is known to be of one request."""
    import stripe  # Slow to import.

    stripe.enable_telemetry = False
    url = settings.CONFIG.stripe_api_url
    return stripe.StripeClient(
        settings.CONFIG.stripe_api_key,
        base_addresses={"api": url, "connect": url, "files": url, "meter_events": url},
        max_network_retries=0,
        http_client=stripe.RequestsClient(timeout=TIMEOUT_SECONDS),
    )
