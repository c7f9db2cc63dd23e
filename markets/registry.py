"""The venue registry: from a venue's name to its entry."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from core.vocabulary import Venue

if TYPE_CHECKING:
    from markets.venues.entry import Entry


@cache
def entry_of(venue: str) -> "Entry":
    """The venue's entry, loaded at its first use. Raises `ValueError` for an unknown name."""
    entry: Entry = import_module(f"{Venue(venue).package}.entry").ENTRY
    return entry
