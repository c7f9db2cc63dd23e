"""Signed requests to a venue. Reads and cancels are tried again; an order is sent once."""

import json
import re
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from email.utils import parsedate_to_datetime
from functools import cache, partial
from math import inf
from typing import Any

import httpx
from django.utils.crypto import salted_hmac
from pydantic import ValidationError

from core import keep_alive
from core.concurrency import worker_pauses
from core.db.transactions import release_connection
from core.text import one_line, without_markup
from core.vocabulary import Venue
from markets.venues.broker import Declined, OutcomeUnknown, Unreadable
from markets.venues.parsing.wire import Wire, identity
from markets.venues.transport import http
from markets.venues.transport.allowances import Allowance, Cost
from markets.venues.transport.http import Urgency, VenueBusy, VenueError, VenueHttp

SEND_TIMEOUT_SECONDS = 10
THROTTLED_CANCEL_ATTEMPTS = 6
# A reply's date is in whole seconds, and can be a second old.
SKEW_SECONDS = 3
MAX_PAGES = 200
# Polymarket ends a listing with the second.
LAST_CURSORS = ("", "LTE=")
ACCOUNT_RECORDS = ("order", "fill", "position", "balance", "reward")
ID_FIELDS = ("fill_id", "id", "order_id", "ticker", "condition_id")
# These all come before the first byte of a request is written.
NEVER_LEFT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)

# Headers, from the method, the path, the exact body and the time in seconds since 1970.
type Signer = Callable[[str, str, str, float], dict[str, str]]


class Rejected(VenueError):
    """The venue understood a read or a cancel, and said no."""

    def __init__(self, venue: Venue, status: int, complaint: str) -> None:
        super().__init__(f"{venue} answered HTTP {status}: {complaint or 'no reason given'}")
        self.status, self.complaint = status, complaint


@dataclass(frozen=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: Any
    readable: bool

    @property
    def fields(self) -> dict[str, Any]:
        return self.body if isinstance(self.body, dict) else {}

    def amount(self, name: str) -> Decimal | None:
        """A field that is a plain decimal number."""
        text = str(self.fields.get(name))
        return Decimal(text) if re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,18})?", text) else None

    @property
    def wait_seconds(self) -> int:
        """As the venue asks, or 0."""
        asked = str(self.fields.get("retry_after_seconds") or self.headers.get("Retry-After", ""))
        return int(asked) if asked.isdecimal() and len(asked) < 6 else 0

    @property
    def skew(self) -> float | None:
        """How many seconds the venue's clock is ahead of ours, if it gives the date."""
        try:
            return parsedate_to_datetime(self.headers.get("Date", "")).timestamp() - _real_time()
        except ValueError:
            return None


@cache
def _client() -> httpx.Client:
    # With a limit on connections, one account's hung requests could keep another's cancel waiting.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=keep_alive.IDLE_SECONDS)
    return httpx.Client(headers={"User-Agent": "predmarket"}, limits=limits)


def _real_time() -> float:
    return time.time()  # noqa: TID251 (a venue checks signatures against real time)


def _backoff(attempt: int) -> float:
    return float(min(http.FIRST_BACKOFF_SECONDS * 2**attempt, 1))


def unsigned(method: str, path: str, body: str, at: float) -> dict[str, str]:
    return {}


class SignedHttp(VenueHttp):
    """Draws on its account's allowance alone, and keeps no record of health: one team's bad key is no outage.

    Sending a request takes no database.
    """

    def __init__(
        self, venue: Venue, urgency: Urgency, allowance: Allowance, url: str, signer: Signer, *secrets: str
    ) -> None:
        super().__init__(venue, urgency)
        self.url, self._signer, self._secrets = url, signer, [secret for secret in secrets if secret]
        self._allowance = allowance
        # How far the venue's clock is ahead of ours, once it has refused a signature for that.
        self._skew = 0.0

    def send_once(self, path: str, body: Any) -> Reply:
        """Send an order at once or not at all, and by our own clock, which set its expiry."""
        if self._allowance.has_queue(self._allowance.cost("POST", path, body).bucket):
            raise Declined(f"Cancels are waiting for {self.venue}'s rate limit, so nothing was sent.", retryable=True)
        self._skew = 0
        try:
            return self._exchange("POST", path, body, {}, SEND_TIMEOUT_SECONDS)
        except NEVER_LEFT:
            raise Declined(f"{self.venue} could not be reached, so nothing was sent.", retryable=True) from None
        except httpx.HTTPError:
            raise OutcomeUnknown(f"{self.venue} did not answer.") from None

    def post_now(self, path: str, body: Any) -> Reply:
        """Send a request that is of no use late: once, and ahead of any that wait for the allowance."""
        try:
            return self._by_venues_clock(partial(self._exchange, "POST", path, body, {}, self.urgency.timeout_seconds))
        except httpx.HTTPError:
            raise self.failed("it did not answer") from None

    def ask(self, method: str, path: str, body: Any = None, *, any_body: bool = False, **params: Any) -> Any:
        """Send what can safely be repeated. None is the venue's "no such thing".

        A cancel is any DELETE. With `any_body`, a reply need not be JSON.
        """
        send = partial(self._exchange, method, path, body, params, self.urgency.timeout_seconds)
        cost = self._allowance.cost(method, path, body)
        for attempt in range(http.ATTEMPTS):
            if attempt:
                time.sleep(_backoff(attempt - 1))
            try:
                reply = self._within_allowance(send, cost, cancels=method == "DELETE")
            except httpx.HTTPError:
                problem = "it did not answer"
                continue
            if reply.status in (200, 201) and (reply.readable or any_body):
                return reply.body
            if reply.status == 404:
                return None
            problem = "its reply was not JSON" if reply.status == 200 else f"it answered HTTP {reply.status}"
            if reply.status == 429:
                break
            if 400 <= reply.status < 500 and reply.status not in (408, 425):
                raise Rejected(self.venue, reply.status, self.complaint(reply))
        raise self.failed(problem)

    def _within_allowance(self, send: Callable[[], Reply], cost: Cost, *, cancels: bool) -> Reply:
        """Send a request in its turn, and again while the venue says that the allowance is used up."""
        pause = 0.0
        for attempt in range(THROTTLED_CANCEL_ATTEMPTS if cancels else http.ATTEMPTS):
            if attempt or cost.bucket.paced:
                if (wait := self._allowance.reserve(cost, inf if cancels else self.urgency.queue_seconds)) is None:
                    raise VenueBusy(f"the {self.venue} account")
                release_connection()
                time.sleep(max(wait, pause))
            worker_pauses.give_way()
            reply = self._by_venues_clock(send)
            if reply.status != 429:
                break
            self._allowance.note_empty(cost.bucket)
            pause = max(_backoff(attempt), min(reply.wait_seconds, self.urgency.timeout_seconds))
        return reply

    def _by_venues_clock(self, send: Callable[[], Reply]) -> Reply:
        """Send a request, and sign it again with the venue's time if it is refused while our clock is wrong."""
        signed_with, reply = self._skew, send()
        if reply.status == 401 and (skew := reply.skew) is not None and abs(skew - signed_with) > SKEW_SECONDS:
            self._skew = skew
            return send()
        return reply

    def rows(self, kind: str, path: str, key: str, cursor_name: str, **params: Any) -> Iterator[Any]:
        """A whole listing, or an error: part of one would pass for fills that are not there."""
        seen: set[str] = set()
        while len(seen) < MAX_PAGES:
            reply = self.ask("GET", path, **params)
            if reply is not None and not isinstance(identity(reply, key), list):
                raise self.unreadable(kind, None, f"is in a reply that lacks its {key}")
            yield from self.field(reply, key, list)
            cursor = params[cursor_name] = str(reply.get(cursor_name) or "")
            if cursor in LAST_CURSORS:
                return
            if cursor in seen:
                break
            seen.add(cursor)
        raise self.failed(f"paging of {key} does not end")

    def parse[Row: Wire](self, model: type[Row], row: Any) -> Row:
        """Unlike a catalogue's, an account's records are never skipped: the whole read fails."""
        try:
            return model.model_validate(row)
        except ValidationError as errors:
            fields = [part for part in map(str, errors.errors()[0]["loc"]) if re.fullmatch(r"[a-zA-Z_]{1,40}", part)]
        problem = f"has no readable {'.'.join(fields) or 'contents'}"
        if model.record_kind in ACCOUNT_RECORDS:
            raise self.unreadable(model.record_kind, row, problem)
        raise self._changed(f"a reply {problem}")

    def readable[Row: Wire](self, model: type[Row], rows: Iterable[Any]) -> Iterator[Row]:
        """The rows that can be read, for a caller that concludes nothing from the absence of one."""
        for row in rows:
            with suppress(ValidationError):
                yield model.model_validate(row)

    def unreadable(self, kind: str, row: Any, problem: str) -> Unreadable:
        """Count a record that cannot be read. Every tenant sees that, so its id is hashed and no value is given."""
        name = next(filter(None, (identity(row, field) for field in ID_FIELDS)), "")
        digest = salted_hmac("unreadable record", f"{self._secrets} {name}", algorithm="sha256").hexdigest()
        self.skips.note(kind, {digest[:12]: f"it {problem}"})
        return Unreadable(self.venue, kind, problem)

    def complaint(self, reply: Reply) -> str:
        """The venue's own words, from any of its shapes of error, made safe to keep. Empty where it has none."""
        inner = reply.fields.get("error")
        fields = inner if isinstance(inner, dict) else reply.fields
        parts = (fields.get(name) for name in ("code", "error", "errorMsg", "msg", "message", "details"))
        unique = {part.replace("_", " "): part for part in reversed(list(parts)) if isinstance(part, str) and part}
        text = ": ".join(reversed(unique.values()))
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return one_line(without_markup(text[:2000]))[:300]

    def _exchange(self, method: str, path: str, body: Any, params: dict[str, Any], timeout: float) -> Reply:
        text = "" if body is None else json.dumps(body, separators=(",", ":"))
        headers = self._signer(method, path, text, _real_time() + self._skew)
        headers |= {"Content-Type": "application/json"} if text else {}
        release_connection()
        response = _client().request(
            method, self.url + path, params=params or None, content=text or None, headers=headers, timeout=timeout
        )
        try:
            contents = response.json(parse_float=Decimal) if response.content else None
        except ValueError:
            return Reply(response.status_code, response.headers, None, readable=False)
        return Reply(response.status_code, response.headers, contents, readable=True)

    def failed(self, problem: str) -> VenueError:
        return VenueError(f"{self.venue} is unavailable: {problem}")
