"""Skimming a catalogue's pages: telling what changed in an event without parsing it in full.

Parsing an event costs some fifty times as much as skimming it, and between two passes most change only in their quotes.
"""

import dataclasses
import hashlib
import json
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypedDict

from django.utils import timezone
from msgspec import DecodeError, Raw, Struct, defstruct, field
from msgspec.json import Decoder, encode
from pydantic import BaseModel

from markets.venues.records import EventRecord, Quote
from markets.venues.wire import LARGEST_VOLUME, quoted
from predmarket.base.amounts import LARGEST, ONE, ZERO

# Raise it when the adapters change what they make of a listing, and every event is parsed again.
PARSER_VERSION = 1
NULL = Raw(b"null")


@dataclasses.dataclass(frozen=True, slots=True)
class ListedEvent:
    """An event as a page of the catalogue lists it. One that cannot be skimmed has no digest, and must be parsed."""

    row: Raw
    parser: Callable[[Any], EventRecord | None]
    event_id: str = ""
    # Of all that is stored of it and its markets, but for their quotes.
    digest: str = ""
    quotes: tuple[tuple[str, Quote], ...] = ()
    read_at: datetime = dataclasses.field(default_factory=timezone.now)

    @property
    def volume_24h_usd(self) -> int:
        return sum(quote.volume_24h_usd for _, quote in self.quotes)

    def parse(self) -> EventRecord | None:
        return self.parser(json.loads(bytes(self.row).decode(errors="ignore"), parse_float=Decimal))


@cache
def page_decoder(rows_in: str, cursor_in: str) -> Callable[[bytes], Any]:
    """A decoder that leaves a page's rows as they came."""
    decoder = Decoder(TypedDict("Page", {rows_in: list[Raw], cursor_in: Any}, total=False))  # type: ignore[operator]

    def decode(content: bytes) -> Any:
        try:
            return decoder.decode(content)
        except DecodeError:
            # Half an emoji or a bare NaN in one row, which msgspec refuses, must not cost the whole catalogue.
            lenient = json.dumps(json.loads(content, parse_constant=str), ensure_ascii=False)
            return decoder.decode(lenient.encode(errors="ignore"))

    return decode


def skimmed_fields(model: type[BaseModel], *, typed: dict[str, Any]) -> type[Struct]:
    """A struct with every field that the model reads, left undecoded but for the `typed` ones."""
    fields = [
        (name, typed[name], field(default=None, name=about.alias or name))
        if name in typed
        else (name, Raw, field(default=NULL, name=about.alias or name))
        for name, about in model.model_fields.items()
    ]
    return defstruct(f"Skimmed{model.__name__}", fields, gc=False)


def skimmed_quote(
    bid: Decimal | None, ask: Decimal | None, volume: Decimal | None, volume_24h: Decimal | None
) -> Quote:
    """Raises ArithmeticError for a number that parsing would refuse."""
    bid, ask, volume, volume_24h = bid or ZERO, ask or ZERO, volume or ZERO, volume_24h or ZERO
    if not (ZERO <= bid <= ONE and ZERO <= ask <= ONE):
        raise ArithmeticError("a price is out of range")
    if not (-LARGEST <= volume <= LARGEST_VOLUME and -LARGEST <= volume_24h <= LARGEST_VOLUME):
        raise ArithmeticError("a volume is out of range")
    return Quote(quoted(bid), quoted(ask), int(volume), int(volume_24h))


def digest_of(*parts: object) -> str:
    return hashlib.blake2b(encode((PARSER_VERSION, *parts)), digest_size=16).hexdigest()
