"""Market data. It is the same for every tenant."""

from markets.models.catalogue import (
    Book,
    Event,
    Listing,
    Market,
    PastBook,
    Resolution,
    SkippedRecord,
    StoredBook,
    VenueState,
    Watch,
)
from markets.models.findings import Episode, Group, Link, Mispricing, Reading, venue_label, venue_labels

__all__ = [
    "Book",
    "Episode",
    "Event",
    "Group",
    "Link",
    "Listing",
    "Market",
    "Mispricing",
    "PastBook",
    "Reading",
    "Resolution",
    "SkippedRecord",
    "StoredBook",
    "VenueState",
    "Watch",
    "venue_label",
    "venue_labels",
]
