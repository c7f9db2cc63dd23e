"""Building blocks of the shapes that go out to callers."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated

from pydantic import PlainSerializer, WithJsonSchema

from core.amounts import plain

# The same prices and sizes go out again and again.
_plain = lru_cache(maxsize=8192)(plain)

Amount = Annotated[
    Decimal, PlainSerializer(_plain, when_used="json"), WithJsonSchema({"type": "string", "format": "decimal"})
]
