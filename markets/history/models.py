"""What we saw ourselves, and what the venues told us of the rest."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Self

from django.db import models

from core.db.fields import AmountField
from markets.models import Market
from markets.pricing.points import Point, floor


class PricePoint(models.Model):
    """The first outcome's last best bid and ask within one slot of time."""

    market = models.ForeignKey(Market, models.CASCADE, related_name="+", db_index=False)
    slot = models.DateTimeField()
    slot_seconds = models.PositiveIntegerField()
    at = models.DateTimeField()
    bid = AmountField[Decimal | None, Decimal | None](null=True)
    ask = AmountField[Decimal | None, Decimal | None](null=True)

    class Meta:
        app_label = "markets"
        constraints = [models.UniqueConstraint(fields=["market", "slot", "slot_seconds"], name="one_point_per_slot")]
        indexes = [models.Index(fields=["slot_seconds", "slot"], name="price_point_by_age")]

    @classmethod
    def of(cls, market_pk: int, at: datetime, bid: Decimal | None, ask: Decimal | None, width: timedelta) -> Self:
        slot, seconds = floor(at, width), int(width.total_seconds())
        return cls(market_id=market_pk, slot=slot, slot_seconds=seconds, at=at, bid=bid, ask=ask)

    @classmethod
    def keep_last(cls, points: list[Self]) -> None:
        """Store points given oldest first. Each replaces whatever its slot held."""
        last = {(point.market_id, point.slot): point for point in points}
        cls._default_manager.bulk_create(
            last.values(),
            update_conflicts=True,
            unique_fields=["market", "slot", "slot_seconds"],
            update_fields=["at", "bid", "ask"],
        )


class FetchedWindow(models.Model):
    """A venue's own history of one aligned window. An empty one remembers that the venue had none."""

    market = models.ForeignKey(Market, models.CASCADE, related_name="+", db_index=False)
    bar_seconds = models.PositiveIntegerField()
    start = models.DateTimeField()
    since = models.DateTimeField(db_index=True, help_text="Later than the start where retention cuts the window.")
    until = models.DateTimeField(help_text="Earlier than the end while the window is still running.")
    rows = models.JSONField()
    fetched_at = models.DateTimeField()

    class Meta:
        app_label = "markets"
        constraints = [models.UniqueConstraint(fields=["market", "bar_seconds", "start"], name="one_fetch_per_window")]
        indexes = [models.Index(fields=["bar_seconds", "fetched_at"], name="fetched_window_by_age")]

    @property
    def points(self) -> list[Point]:
        return [
            Point(datetime.fromisoformat(at), Decimal(price), None if spread is None else Decimal(spread))
            for at, price, spread in self.rows
        ]
