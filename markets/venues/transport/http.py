"""Reading from a venue: within its rate limit, with two retries, and noting its health."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from math import inf
from typing import Any
from urllib.parse import quote, urlsplit

import httpx
from msgspec import ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from core.concurrency import worker_pauses
from core.vocabulary import Venue
from markets import health, registry
from markets.venues.parsing.skips import Skips
from markets.venues.transport.breaker import Breaker
from markets.venues.transport.read_queue import Urgency as Urgency
from markets.venues.transport.read_queue import read_queue

ATTEMPTS = 3
FIRST_BACKOFF_SECONDS = 0.2
NO_ANSWER = "it did not answer in time"
# The sandbox sends it with every reply.
SIMULATED_HEADER = "X-Predmarket-Simulated"

# By venue and host. Only public reads consult them: nothing signed is held back, be it a cancel or reconciliation.
_breakers: defaultdict[tuple[Venue, str], Breaker] = defaultdict(Breaker)

type Decode = Callable[[bytes], Any]
_json: Decode = partial(json.loads, parse_float=Decimal)


class VenueError(Exception):
    """The venue gave no usable answer."""

    retryable = True


class VenueBusy(VenueError):
    """Our own share of the venue's rate limit is used up."""

    def __init__(self, whose: str) -> None:
        super().__init__(f"{whose}'s rate limit is used up for the moment")


class FormatChanged(VenueError):
    """The venue answered, but not in a shape that is known."""

    retryable = False


class NotRecorded(VenueError):
    retryable = False


class _Transient(VenueError):
    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


LIVE_ORDER = Urgency(yields_slots=0, behind_slots=inf, queue_seconds=8, timeout_seconds=3, bursts=True)
ORDER = Urgency(yields_slots=1, behind_slots=inf, queue_seconds=8, timeout_seconds=3)
# Dry runs and browsing.
REQUEST = Urgency(yields_slots=4, behind_slots=1, queue_seconds=5, timeout_seconds=3)
BACKGROUND = Urgency(yields_slots=8, behind_slots=0, queue_seconds=8, timeout_seconds=15, keeps_trying=True)


@cache
def _client() -> httpx.Client:
    return httpx.Client(headers={"User-Agent": "predmarket"})


def segment(text: str) -> str:
    """Text as one part of a path, whatever it holds."""
    return quote(text, safe="").replace(".", "%2E") if not text.strip(".") else quote(text, safe="")


def _send(breaker: Breaker, method: str, url: str, **request: Any) -> httpx.Response:
    sent_at = time.monotonic()
    try:
        response = _client().request(method, url, **request)
    except httpx.TimeoutException as error:
        breaker.note_timeout(sent_at)
        raise _Transient(NO_ANSWER) from error
    except httpx.HTTPError as error:
        breaker.note_return()
        raise _Transient("it could not be reached") from error
    breaker.note_return()
    # The spent stream refers back to its response, which would keep pages of megabytes until the collector ran.
    response.stream = httpx.ByteStream(b"")
    return response


def _probe(send: Callable[[], httpx.Response]) -> None:
    with suppress(_Transient):
        send()


class VenueHttp:
    def __init__(self, venue: Venue, urgency: Urgency) -> None:
        self.venue = venue
        self.urgency = urgency
        self.skips = Skips(partial(health.note_skipped, venue))

    def get(self, url: str, decode: Decode = _json, /, **params: Any) -> Any:
        """The reply's JSON, or None where the venue has no such thing."""
        return self._read("GET", url, decode, params=params or None)

    def post(self, url: str, body: Any) -> Any:
        return self._read("POST", url, _json, json=body)

    def field(self, reply: Any, key: str | None, kind: type[Any]) -> Any:
        """Part of a reply's envelope. Without it nothing can be read, which is not the same as nothing there."""
        value = reply if key is None else reply.get(key) if isinstance(reply, dict) else None
        if reply is None:
            raise self.failed("it refused the request, or has no such route")
        if not isinstance(value, kind):
            raise self._changed(f"a reply lacks its {key or 'contents'}")
        return value

    def _read(self, method: str, url: str, decode: Decode, **request: Any) -> Any:
        if registry.has_stand_ins():
            raise NotRecorded(f"{self.venue} is replayed from a recording that does not hold this")
        breaker = _breakers[self.venue, urlsplit(url).netloc]
        send = partial(self._request, breaker, method, url, timeout=self.urgency.timeout_seconds, **request)
        if self._held_back(breaker, send):
            raise VenueError(f"{self.venue} is unavailable: {NO_ANSWER}")
        retrying = Retrying(
            retry=retry_if_exception_type(_Transient),
            stop=stop_after_attempt(ATTEMPTS),
            wait=self._backoff,
            reraise=True,
        )
        try:
            return retrying(self._attempt, breaker, send, decode)
        except _Transient as error:
            raise self.failed(str(error)) from error

    def _held_back(self, breaker: Breaker, send: Callable[[], httpx.Response]) -> bool:
        """Background work has threads of its own, and can wait."""
        if self.urgency.keeps_trying or not breaker.is_open:
            return False
        if breaker.take_probe():
            self._wait_for_rate_limit()
            # Not in the caller's thread: others who want the same book would be waiting behind it.
            threading.Thread(target=_probe, args=[send], daemon=True).start()
        return True

    def _attempt(self, breaker: Breaker, send: Callable[[], httpx.Response], decode: Decode) -> Any:
        if self._held_back(breaker, send):
            raise _Transient(NO_ANSWER)
        self._wait_for_rate_limit()
        worker_pauses.give_way()
        response = send()
        status = response.status_code
        if status == 429 or status >= 500:
            retry_after = response.headers.get("Retry-After", "")
            raise _Transient(f"it answered HTTP {status}", int(retry_after) if retry_after.isdecimal() else 0)
        if status not in (200, 400, 404, 422):
            raise self.failed(f"it answered HTTP {status}")
        try:
            # A venue answers an id of the wrong form with 400 or 422: it has no such thing either.
            reply = decode(response.content) if status == 200 else None
        except ValidationError as error:
            raise self._changed(str(error)) from error
        except ValueError as error:
            raise _Transient("its reply was not JSON") from error
        self._answered(response)
        return reply

    def _request(self, breaker: Breaker, method: str, url: str, **request: Any) -> httpx.Response:
        return _send(breaker, method, url, **request)

    def _answered(self, response: httpx.Response) -> None:
        health.note_answer(self.venue, simulated=SIMULATED_HEADER in response.headers)

    def _wait_for_rate_limit(self) -> None:
        if not read_queue(self.venue).wait_turn(self.urgency):
            raise VenueBusy(self.venue)

    def _backoff(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = min(getattr(error, "retry_after", 0), self.urgency.timeout_seconds)
        return float(max(asked, FIRST_BACKOFF_SECONDS * 2 ** (state.attempt_number - 1)))

    def _changed(self, problem: str) -> FormatChanged:
        return FormatChanged(str(self.failed(f"its format has changed: {problem}")))

    def failed(self, problem: str) -> VenueError:
        health.note_failure(self.venue, problem)
        return VenueError(f"{self.venue} is unavailable: {problem}")
