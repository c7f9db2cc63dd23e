"""Background work. No task runs twice at once, even where one calls another: see `predmarket.sole_task`."""

from celery import shared_task
from django.core.cache import cache
from django.db.models import Max
from django.utils import timezone

from accounts import turns
from markets import books, polling, refresh
from markets.grouping import regroup
from markets.history.thinning import horizon, thin_history
from markets.mispricing.scan import scan_events, scan_groups
from markets.models import Episode, Link, VenueState
from markets.pairing import pair_markets
from predmarket.base.retention import forget
from predmarket.base.vocabulary import Venue


@shared_task
def refresh_catalogue(venue: str) -> None:
    """Runs often and does nothing until a pass is due, so that a restart or an outage is made good at once."""
    refresh.make_due_passes(Venue(venue))


@shared_task
def poll_watched_books(venue: str) -> None:
    polling.poll_watched(Venue(venue))


@shared_task
def poll_busy_books(venue: str) -> None:
    polling.poll_busy(Venue(venue))


@shared_task
def scan_for_mispricing(venue: str) -> None:
    scan_events(Venue(venue))


@shared_task
def relate_markets() -> None:
    """Runs often and does nothing until there has been a catalogue pass or a person's decision."""
    news = (
        *VenueState.objects.order_by("venue").values_list("catalogue_at", "refreshed_at"),
        Link.objects.aggregate(last=Max("decided_at")),
    )
    if cache.get("related-up-to") != news:
        pair_markets()
        regroup()
        cache.set("related-up-to", news, timeout=None)
        scan_related()


@shared_task
def scan_related() -> None:
    scan_groups()


@shared_task
def thin_price_history() -> None:
    thin_history()


@shared_task
def forget_old_data() -> None:
    forget(Episode.objects.filter(ended_at__lt=horizon(timezone.now())))
    books.forget_old_books()
    turns.forget_idle()
