"""The trading app."""

from django.apps import AppConfig


class TradingConfig(AppConfig):
    name = "trading"

    def ready(self) -> None:
        from accounts.teams.team import about_to_remove
        from markets.books.store import books_changed
        from trading.custody.credentials import about_to_lose, recognise
        from trading.live.balances import veto_loss
        from trading.live.recognition import recognise_by_orders
        from trading.paper.liquidity import shrink_to_shown
        from trading.paper.tape import note_changes
        from trading.webhooks.managing import pause_those_of

        books_changed.connect(shrink_to_shown)
        books_changed.connect(note_changes)
        about_to_remove.connect(pause_those_of)
        about_to_lose.connect(veto_loss)
        recognise.connect(recognise_by_orders)
