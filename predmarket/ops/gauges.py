"""The state of the whole deployment, read from the database at each scrape. No label names a tenant."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django_scopes import scopes_disabled
from prometheus_client.core import GaugeMetricFamily, Metric

from billing.models import Delivery
from billing.x402.payments import undecided
from core.vocabulary import Venue
from markets import health
from markets.access import enabled_venues
from markets.books.polling import watched_markets
from markets.models import SkippedRecord
from predmarket.jobs import schedule
from predmarket.jobs.successes import last_successes
from trading.models import DeploymentHalt, Halt, HaltKind, Submission


@dataclass
class DatabaseUp:
    up: bool

    def collect(self) -> Iterable[Metric]:
        return [GaugeMetricFamily("predmarket_database_up", "Whether the database answered in time.", int(self.up))]


class Deployment:
    def collect(self) -> Iterable[Metric]:
        with scopes_disabled():
            return [*_venues(), *_tasks(), *_live_orders(), *_halts(), *_billing()]


def _gauge(name: str, meaning: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    family = GaugeMetricFamily(f"predmarket_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        family.add_metric(label_values, value)
    return family


def _by_venue(name: str, meaning: str, values: Iterable[float], venues: Iterable[Venue] | None = None) -> Metric:
    labels = ((venue,) for venue in venues or enabled_venues())
    return _gauge(name, meaning, ["venue"], dict(zip(labels, values, strict=True)))


def _age(moment: datetime | None) -> float:
    """Seconds since `moment`. What has never happened is infinitely old, so that an alert on its age fires."""
    return (timezone.now() - moment).total_seconds() if moment else math.inf


def _age_of_oldest(rows: QuerySet[Any], field: str) -> float:
    oldest = rows.aggregate(oldest=Min(field))["oldest"]
    return _age(oldest) if oldest else 0


def _venues() -> Iterator[Metric]:
    states = [health.state_of(venue) for venue in enabled_venues()]
    yield _by_venue("venue_up", "0 if the last read failed.", (int(not health.is_down(state)) for state in states))
    yield _by_venue(
        "catalogue_age_seconds",
        "Since the last catalogue pass began, whole or quick.",
        (_age(state.refreshed_at) for state in states),
    )
    skipped = Counter({(venue.value, "market"): 0 for venue in enabled_venues()})
    for venue, kind, count in SkippedRecord.objects.values_list("venue", "kind").annotate(Count("pk")):
        skipped[venue, kind] = count
    yield _gauge("skipped_records", "Sent by the venue lately, and unreadable.", ["venue", "kind"], skipped)
    yield _by_venue(
        "oldest_watched_book_age_seconds",
        "Of the books that are held, asked for or near an edge.",
        (_age_of_oldest(watched_markets(venue, timezone.now()), "book__as_of") for venue in enabled_venues()),
    )


def _tasks() -> Iterator[Metric]:
    jobs = {(queue, job.name): job for queue in schedule.QUEUES for job in schedule.jobs(queue)}
    now, succeeded = time.time(), last_successes()
    ages = {labels: now - succeeded.get(job.name, -math.inf) for labels, job in jobs.items()}
    meaning = "Since the task last ran to its end, or found that it had nothing to do."
    yield _gauge("task_success_age_seconds", meaning, ["queue", "task"], ages)
    intervals = {labels: job.seconds for labels, job in jobs.items()}
    yield _gauge("task_interval_seconds", "How often the task is due.", ["queue", "task"], intervals)


def _live_orders() -> Iterator[Metric]:
    followed = Submission.objects.filter(check_at__isnull=False, order__closed_at=None)
    # They are followed also at a venue that is off.
    at_venues = [followed.filter(venue_account__venue=venue) for venue in Venue]
    yield _by_venue(
        "unknown_live_orders",
        "Sent, with no word from the venue of what came of them.",
        (rows.filter(in_doubt=True).count() for rows in at_venues),
        Venue,
    )
    yield _by_venue(
        "oldest_live_cancel_age_seconds",
        "Of the cancels that the venue has yet to confirm.",
        (_age_of_oldest(rows, "order__cancel_requested_at") for rows in at_venues),
        Venue,
    )


def _halts() -> Iterator[Metric]:
    active = Counter({(scope, kind): 0 for scope in ("deployment", "tenant", "agent") for kind in HaltKind.values})
    for model in (DeploymentHalt, Halt):
        active.update((halt.scope, halt.kind) for halt in model.objects.filter(lifted_at=None))
    yield _gauge("halts", "Active halts.", ["scope", "kind"], active)


def _billing() -> Iterator[Metric]:
    waiting = Delivery.objects.filter(delivered_at=None).values_list("backend").annotate(Count("pk"))
    backlog = {("stripe",): 0, ("moesif",): 0} | {(backend,): count for backend, count in waiting}
    yield _gauge("outbox_backlog", "Usage records not yet delivered.", ["backend"], backlog)
    yield _gauge("unknown_payments", "x402 payments that may or may not have settled.", [], {(): undecided().count()})
