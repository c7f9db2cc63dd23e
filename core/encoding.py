"""Writes values and times as JSON."""

from dataclasses import is_dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from pydantic_core import to_jsonable_python

from core.amounts import plain


def jsonable(value: Any) -> Any:
    """Plain JSON values, with amounts as decimal strings."""
    match value:
        case Decimal():
            return plain(value)
        case dict():
            return {key: jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return [jsonable(item) for item in value]
        case _ if is_dataclass(value):
            return jsonable(vars(value))
        case _:
            return to_jsonable_python(value)


def timestamp(moment: datetime) -> str:
    return str(to_jsonable_python(moment))
