"""The billing app."""

from django.apps import AppConfig

from billing.prices import check_prices


class BillingConfig(AppConfig):
    name = "billing"

    def ready(self) -> None:
        check_prices()
