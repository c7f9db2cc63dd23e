"""Building blocks of the shapes that go out to callers."""

from decimal import Decimal
from typing import Annotated

from pydantic import PlainSerializer, WithJsonSchema

from core.amounts import plain

Amount = Annotated[
    Decimal, PlainSerializer(plain, when_used="json"), WithJsonSchema({"type": "string", "format": "decimal"})
]
