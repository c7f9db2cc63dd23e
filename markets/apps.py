"""The Django app of market data."""

from django.apps import AppConfig


class MarketsConfig(AppConfig):
    name = "markets"

    def ready(self) -> None:
        from markets.books.store import quotes_changed
        from markets.history.recording import record_tops  # Also registers the history models.

        quotes_changed.connect(record_tops)
