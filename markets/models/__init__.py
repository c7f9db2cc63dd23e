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
from markets.models.findings import (
    Episode,
    Group,
    Match,
    Mispricing,
    Reading,
    ScanCursor,
    Screening,
    in_match_order,
    venue_label,
    venue_labels,
)

__all__ = [
    "Book",
    "Episode",
    "Event",
    "Group",
    "Listing",
    "Market",
    "Match",
    "Mispricing",
    "PastBook",
    "Reading",
    "Resolution",
    "ScanCursor",
    "Screening",
    "SkippedRecord",
    "StoredBook",
    "VenueState",
    "Watch",
    "in_match_order",
    "venue_label",
    "venue_labels",
]
