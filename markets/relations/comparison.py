"""Finding a market's match on the other venue."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.vocabulary import Venue
from markets import health
from markets.access import View
from markets.catalogue.lookup import stored_markets
from markets.catalogue.search import search, search_any_word
from markets.models import Link, Market, Reading
from markets.pricing.terms import Status
from markets.relations.graph import links_of, with_markets
from markets.relations.pairing import pair_among

CANDIDATES = 40


@dataclass(frozen=True)
class Comparison:
    # What the words led to, best first.
    markets: list[Market]
    matches: list[Link]
    # Pairs that look alike and are not known to be one bet.
    doubtful: list[Link]

    @property
    def why_unmatched(self) -> str:
        if not self.markets:
            return "No open market has all of those words."
        if not Reading.objects.filter(market__in=self.markets).exists():
            return "The matcher has not read these markets, because they are not open."
        if not all(health.state_of(venue).catalogue_at for venue in Venue):
            return "The matcher has not read the whole catalogue yet. Ask again in a few minutes."
        return "No market on the other venue is known to be the same bet."


def links_for(markets: Sequence[Market]) -> list[Link]:
    """In the order of the markets, those that agree on sides first."""
    rank = {market.pk: place for place, market in enumerate(markets)}
    links = with_markets(links_of(rank)).filter(polymarket__status=Status.OPEN, kalshi__status=Status.OPEN)

    def order(link: Link) -> tuple[int, bool, float]:
        return (
            min(rank.get(pk, len(rank)) for pk in (link.polymarket_id, link.kalshi_id)),
            link.standing != "same",
            -link.confidence,
        )

    return sorted(links, key=order)


def _look_alikes(market: Market) -> list[Market]:
    """The other venue's markets that share most words with this one, or with its event."""
    others = [venue for venue in Venue if venue != market.venue]
    return search_any_word(f"{market.title} {market.event.title}", others, CANDIDATES)


def compare_event(words: str, view: View) -> Comparison:
    """A search that lacks one of the words could be about another event, so it finds nothing here."""
    markets = stored_markets(words, view)
    if not markets and not (results := search(words, view.venues, None, CANDIDATES)).partial:
        markets = results.markets
    links = links_for(markets)
    if markets and not any(link.matched for link in links):
        # The bet may be dormant on either venue, and so not yet read.
        pair_among([*markets, *_look_alikes(markets[0])])
        links = links_for(markets)
    return Comparison(markets, [link for link in links if link.matched], [link for link in links if not link.matched])
