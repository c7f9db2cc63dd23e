"""What the two venues' renderers share: a request, a reply, a refusal and paging."""

import base64
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from starlette.datastructures import Headers, QueryParams
from starlette.responses import Response

from predmarket.sandbox.engine.state import State
from predmarket.sandbox.protocol.faults import Fault

type Row = dict[str, Any]
type Routes = Mapping[tuple[str, str], Callable[..., object]]


class Refusal(Exception):
    """A request that the venue turns down. Each venue words the body in its own way."""

    def __init__(
        self, status: int, message: str, *, code: str = "", details: str = "", headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.message = message
        self.code = code
        self.details = details
        self.headers = headers


class HangUp(Exception):
    """The venue drops the connection without a reply."""


@dataclass(frozen=True)
class Call:
    world: State
    method: str
    path: str
    headers: Headers
    query: QueryParams
    body: bytes
    faults: Collection[str]
    take_faults: Callable[[tuple[str, ...]], Mapping[str, Fault]]

    def signed_paths(self, mount: str) -> tuple[str, str]:
        """The paths that a client may sign: with the mount point, or without it as on the real venue."""
        return self.path, self.path.removeprefix(mount)

    def number_header(self, name: str) -> int | None:
        text = self.headers.get(name, "")
        return int(text) if re.fullmatch(r"[0-9]{1,20}", text) else None

    def matches(self, **values: str) -> bool:
        """Whether a record with these values passes the filters of the same names."""
        return all(self.query.get(name, "") in ("", value) for name, value in values.items())

    def flag(self, name: str) -> bool | None:
        if name not in self.query:
            return None
        word = self.query[name].lower()
        if word not in ("true", "false"):
            raise Refusal(400, f"{name} must be true or false")
        return word == "true"

    def integer(self, name: str, default: int, *, least: int = 0, most: int = 10**9) -> int:
        try:
            number = int(self.query.get(name, default))
        except ValueError:
            raise Refusal(400, f"{name} must be a whole number") from None
        if not least <= number <= most:
            raise Refusal(400, f"{name} must be from {least} to {most}")
        return number

    def page[T](
        self,
        items: Sequence[T],
        keep: Callable[[T], bool],
        cursor: str,
        limit: int,
        *,
        exact: bool = True,
        key: Callable[[T], str] | None = None,
    ) -> tuple[list[T], str]:
        """One page and the next cursor, empty at the end. Unless `exact`, a full last page has a cursor too.

        A cursor names the last item served, by its `key` or else by its place among all items, kept or not. So an item
        that closes between two pages shifts no other, and with a `key` neither does a new one.
        """
        stuck = "repeat_cursor" in self.faults
        names = [key(item) if key else str(place) for place, item in enumerate(items)]
        after = _decoded(self.query.get(cursor, ""))
        # A cursor that makes no sense starts again from the top, with no error.
        start = names.index(after) + 1 if after in names and not stuck else 0
        places = [place for place in range(start, len(items)) if keep(items[place])]
        served, more = places[:limit], len(places) > limit if exact else len(places) >= limit
        next_cursor = _encoded(names[served[-1]] if served else "") if stuck or more else ""
        return [items[place] for place in served], next_cursor

    def spoil(self, markets: list[Row], broken: Row) -> None:
        if "malformed_record" in self.faults:
            markets.insert(0, broken)


def found[T](item: T | None, what: str) -> T:
    if item is None:
        raise Refusal(404, f"{what} not found")
    return item


def iso(moment: datetime | float) -> str:
    if not isinstance(moment, datetime):
        moment = datetime.fromtimestamp(moment, UTC)
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def json_response(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content, default=_plain), status, headers, media_type="application/json")


def _plain(value: object) -> float | str:
    """Convert a value that JSON lacks."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime):
        return iso(value)
    raise TypeError(f"cannot write {value!r} as JSON")


def _encoded(name: str) -> str:
    return base64.urlsafe_b64encode(f"after:{name}".encode()).decode()


def _decoded(cursor: str) -> str | None:
    try:
        return base64.urlsafe_b64decode(cursor).decode().removeprefix("after:") or None
    except ValueError:
        return None
