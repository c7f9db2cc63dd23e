"""Sending cancels to the venues: at once, in batches, and in a thread for each venue account.

It takes no lock and writes nothing, so neither a busy tenant nor a full disk holds a cancel back. What became of each
order is read and booked afterwards, by `live.tracking`.
"""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime
from itertools import batched

from django.db import connection
from django.db.models import QuerySet
from django_scopes import scopes_disabled

from core.background.isolation import isolated
from core.concurrency import right_of_way
from core.concurrency.caches import Cache
from core.db.prepared import prepared
from core.errors import Refusal
from markets.venues.broker import Broker, SentOrder
from markets.venues.transport.http import VenueError
from trading.custody.models import VenueAccount
from trading.custody.vault import broker_for
from trading.models import Order

logger = logging.getLogger(__name__)

RETRY_EVERY_SECONDS, RETRY_FOR_SECONDS = 1.0, 60.0
# How long a caller waits for the venues' first answers. The cancels go on without it.
WAIT_SECONDS = 5.0


@dataclass(eq=False)
class Cancel:
    # The order's reference, and when its account's credential was entered: a new one need not wait for the old to fail.
    key: tuple[str, datetime]
    order: SentOrder
    began: float = field(default_factory=time.monotonic)
    tried: threading.Event = field(default_factory=threading.Event)
    # It is acknowledged, or is tried no more.
    finished: threading.Event = field(default_factory=threading.Event)
    # The venue has said that the order no longer works.
    acknowledged: bool = False

    def finish(self) -> None:
        self.tried.set()
        self.finished.set()


@dataclass(frozen=True)
class Sending:
    """Cancels that are on their way."""

    cancels: list[Cancel]

    @property
    def acknowledged(self) -> int:
        return sum(cancel.acknowledged for cancel in self.cancels)

    def unacknowledged(self) -> Counter[str]:
        """How many of the orders may still fill, by venue. One that has ended here is not counted."""
        references = [cancel.order.reference for cancel in self.cancels if not cancel.acknowledged]
        with scopes_disabled():
            working = Order.objects.filter(closed_at=None, submission__reference__in=references)
            return Counter(working.filter(submission__check_at__isnull=False).values_list("market__venue", flat=True))

    def wait(self, seconds: float = WAIT_SECONDS) -> None:
        """Wait, but not for long, until each has been tried once. Hold no lock meanwhile."""
        _wait_for([cancel.tried for cancel in self.cancels], seconds)

    def wait_until_finished(self, seconds: float) -> None:
        _wait_for([cancel.finished for cancel in self.cancels], seconds)


_unacknowledged: dict[tuple[str, datetime], Cancel] = {}
# If one that was acknowledged has not ended when its entry goes, it is cancelled again.
_acknowledged = Cache[tuple[str, datetime], Cancel](100_000, seconds=5)
# The same for a standby, but longer: with no worker nothing is confirmed, and resending spends the account's allowance.
_acknowledged_lately = Cache[tuple[str, datetime], Cancel](100_000, seconds=3600)
# It is notified when an order's id at its venue becomes known.
_lock = threading.Condition()
_withheld = ContextVar("cancels_withheld", default=False)


@right_of_way.exempt()
def send(orders: QuerySet[Order], *, newest_first: bool = False, standby: bool = False) -> Sending:
    """Start cancelling those that may be at a venue, and return at once. One that is on its way is not sent again.

    A `standby` only backs up other senders, so it tries each once.
    """
    if _withheld.get():
        return Sending([])
    at_venue = orders.filter(
        submission__check_at__isnull=False, submission__sent_at__isnull=False, submission__ended=False
    )
    columns = ("market__market_id", "submission__reference", "submission__venue_id", "submission__sent_at")
    rows = list(at_venue.order_by("-pk" if newest_first else "pk").values_list("submission__venue_account", *columns))
    with scopes_disabled():
        accounts = {account.pk: account for account in _accounts({row[0] for row in rows})}
    cancels, unsent = [], defaultdict[int, list[Cancel]](list)
    acknowledged = _acknowledged_lately if standby else _acknowledged
    with _lock:
        for account, *fields in rows:
            order = SentOrder(*fields)
            key = order.reference, accounts[account].entered_at
            if not (cancel := _unacknowledged.get(key) or acknowledged.get(key)):
                cancel = _unacknowledged[key] = Cancel(key, order)
                unsent[account].append(cancel)
            if order.venue_id and not cancel.order.venue_id:
                cancel.order = order
                _lock.notify_all()
            cancels.append(cancel)
    for account, its_own in unsent.items():
        _start(accounts[account], its_own, 0 if standby else RETRY_FOR_SECONDS)
    return Sending(cancels)


@contextmanager
def first(orders: QuerySet[Order]) -> Iterator[Sending]:
    """Send the cancels before the block that stores them, and wait for the venues after it, even if it fails."""
    sending = send(orders)
    try:
        yield sending
    finally:
        sending.wait()


@contextmanager
def withheld() -> Iterator[None]:
    """Send no cancel from this block. Those that it stores are left to the worker."""
    token = _withheld.set(True)
    try:
        yield
    finally:
        _withheld.reset(token)


@prepared
def _accounts(pks: set[int]) -> QuerySet[VenueAccount]:
    return VenueAccount.objects.filter(pk__in=pks).select_related("tenant")


def _start(account: VenueAccount, cancels: list[Cancel], retry_seconds: float) -> None:
    try:
        # Not a daemon, so that a command does not exit before its cancels have gone out.
        threading.Thread(target=_run, args=(account, cancels, retry_seconds), name="cancels", daemon=False).start()
    except RuntimeError as error:
        # The halt must still be stored. The worker then sends them.
        logger.error("The cancels of %s were not sent: %s", account.uid, error)
        _give_up(cancels)


@right_of_way.exempt()
def _run(account: VenueAccount, cancels: list[Cancel], retry_seconds: float) -> None:
    try:
        with isolated(f"Cancelling for {account.uid}"):
            _keep_trying(account, cancels, retry_seconds)
    finally:
        _give_up(cancels)
        connection.close()


def _give_up(cancels: list[Cancel]) -> None:
    """Stop waiting for them, so that any that is not acknowledged can be sent afresh."""
    with _lock:
        for cancel in cancels:
            if not cancel.acknowledged:
                del _unacknowledged[cancel.key]
            cancel.finish()


def _keep_trying(account: VenueAccount, cancels: list[Cancel], retry_seconds: float) -> None:
    try:
        broker = broker_for(account)
    except Refusal as refusal:
        logger.error("No order of %s can be cancelled: %s", account.uid, refusal)
        return
    until = time.monotonic() + retry_seconds
    while True:
        # An order whose id is unknown may have to be looked for, which must not delay the others.
        unknown = [cancel for cancel in cancels if not cancel.order.venue_id]
        groups = [cancel for cancel in cancels if cancel not in unknown], unknown
        batches = [batch for group in groups for batch in batched(group, broker.cancels_at_once, strict=False)]
        for batch in batches:
            if batch is not batches[0]:
                right_of_way.let_pass(since=batch[0].began)
            # Or a process that is stopping would wait out a venue that hangs, once for each batch.
            if not _try(account, broker, batch) and _exiting():
                return
        cancels = [cancel for cancel in cancels if not cancel.acknowledged]
        if not cancels or time.monotonic() >= until or _exiting():
            return
        for cancel in cancels:
            cancel.tried.set()
        _wait_to_retry([cancel for cancel in unknown if not cancel.acknowledged])


def _exiting() -> bool:
    return not threading.main_thread().is_alive()


def _wait_to_retry(unknown: list[Cancel]) -> None:
    """It ends early if one of these gets an id: its order reached the venue after its cancel, and now rests."""
    with _lock:
        _lock.wait_for(lambda: any(cancel.order.venue_id for cancel in unknown), RETRY_EVERY_SECONDS)


def _try(account: VenueAccount, broker: Broker, batch: tuple[Cancel, ...]) -> bool:
    """False if the venue failed."""
    try:
        ended = broker.cancel([cancel.order for cancel in batch])
    except VenueError as error:
        logger.warning("%d cancels of %s failed: %s", len(batch), account.uid, error)
        return False
    with _lock:
        for cancel in batch:
            if cancel.order.reference in ended:
                cancel.acknowledged = True
                _acknowledged.put(cancel.key, _unacknowledged.pop(cancel.key))
                _acknowledged_lately.put(cancel.key, cancel)
                cancel.finish()
    return True


def _wait_for(events: list[threading.Event], seconds: float) -> None:
    until = time.monotonic() + seconds
    for event in events:
        event.wait(max(until - time.monotonic(), 0))
