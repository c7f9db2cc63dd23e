"""The dashboard's app, which connects its signals."""

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from allauth.account.signals import email_changed

        from dashboard.auth.sign_in import record_new_address

        email_changed.connect(record_new_address)
