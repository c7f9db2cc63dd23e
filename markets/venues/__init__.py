from core.vocabulary import Venue
from markets.venues.adapter import Adapter
from markets.venues.http import Urgency, VenueHttp
from markets.venues.kalshi import Kalshi
from markets.venues.polymarket import Polymarket


def adapter_for(venue: str, urgency: Urgency) -> Adapter:
    http = VenueHttp(Venue(venue), urgency)
    return Polymarket(http) if venue == Venue.POLYMARKET else Kalshi(http)
