"""The dashboard's app, which connects its signals."""

from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        import dashboard.auth.account_changes  # noqa: F401
