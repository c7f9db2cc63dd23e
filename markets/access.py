"""Which venues a caller may see, and how long ago."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings

from accounts.models import Tenant
from core.errors import Refusal
from core.vocabulary import Venue


def enabled_venues() -> list[Venue]:
    return [venue for venue in Venue if settings.CONFIG.use_of(venue) != "off"]


@dataclass(frozen=True)
class View:
    venues: list[Venue]
    delay: timedelta = timedelta()

    def cutoff(self, now: datetime) -> datetime | None:
        """Nothing seen after this moment may be shown."""
        return now - self.delay if self.delay else None

    def title(self, venue: str, title: str) -> str:
        """A record of one's own trading keeps its ids and amounts, but not the text of a venue that is now hidden."""
        return title if venue in self.venues else ""

    def narrowed(self, venue: Venue | None) -> list[Venue]:
        if venue and venue not in self.venues:
            reason = f"{venue} is not available to this caller. Available: {', '.join(self.venues) or 'none'}."
            raise Refusal("venue_not_available", reason, choices=self.venues)
        return [venue] if venue else self.venues


# For the platform's own work, such as filling and marking.
CURRENT = View(list(Venue))


def view_for(tenant: Tenant | None, *, paid_tool: bool = False) -> View:
    in_house = bool(tenant and tenant.in_house)
    venues = [venue for venue in enabled_venues() if in_house or settings.CONFIG.use_of(venue) == "public"]
    on_free_plan = tenant is None or (settings.CONFIG.paid_enabled and not in_house and tenant.plan == Tenant.Plan.FREE)
    delay = settings.CONFIG.free_tier_delay_seconds if on_free_plan and not paid_tool else 0
    return View(venues, timedelta(seconds=delay))
