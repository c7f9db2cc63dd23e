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
    Link,
    Mispricing,
    Reading,
    ScanCursor,
    Screening,
    venue_label,
    venue_labels,
)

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
    "ScanCursor",
    "Screening",
    "SkippedRecord",
    "StoredBook",
    "VenueState",
    "Watch",
    "venue_label",
    "venue_labels",
]
