"""Ranked full-text search. Words are stemmed here, so that both databases find the same markets."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import snowballstemmer
from django.db import connection
from django.db.models import QuerySet

from core.db.prepared import prepared
from core.vocabulary import Venue
from markets.models import Market
from markets.pricing.terms import Status

MAX_TERMS = 12
FILLER = frozenset(
    {"a", "an", "the", "will", "be", "is", "of", "in", "on", "at", "to", "by", "for", "and", "or", "vs", "s"}
)
QUESTION_WORDS = frozenset({"who", "what", "which", "when", "how", "market", "odd"})
ALIASES = {"btc": "bitcoin", "eth": "ethereum", "sol": "solana", "nyc": "new york"}

# Relevance, lifted gently by volume: of two equal matches the one people trade comes first.
_RANKED = """
    SELECT m.id FROM {source} JOIN markets_listing l ON l.market_id = m.id
    WHERE {match} AND m.status = 'open' AND m.venue IN ({venues}) {category}
    ORDER BY {relevance} * (1 + LN(2 + ABS(l.volume_usd)) / 25) DESC, m.id LIMIT %s
"""
_MOST_ACTIVE = """
    SELECT m.id FROM markets_listing l CROSS JOIN markets_market m
    WHERE m.id = l.market_id AND m.status = 'open' AND m.venue IN ({venues}) {category}
    ORDER BY l.volume_24h_usd DESC, l.volume_usd DESC, m.id LIMIT %s
"""
_DIALECTS = {
    "sqlite": {
        "source": "markets_search CROSS JOIN markets_market m ON m.id = markets_search.rowid",
        "match": "markets_search MATCH %s",
        "relevance": "-bm25(markets_search)",
    },
    "postgresql": {
        "source": "CAST(%s AS tsquery) query CROSS JOIN markets_market m",
        "match": "m.search_vector @@ query",
        "relevance": "ts_rank(m.search_vector, query, 1)",
    },
}


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))


def _terms(text: str) -> list[str]:
    folded = re.sub("[\\u0300-\\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    folded = re.sub(r"(?<=\d),(?=\d{3})", "", folded)
    folded = re.sub(r"(?<![.\d])(\d+)k\b", r"\g<1>000", folded)
    words = (part for word in re.findall(r"[^\W_]+", folded) for part in ALIASES.get(word, word).split())
    return list(dict.fromkeys(_stem(word) for word in words if word not in FILLER))


# An event's markets are stored together.
_shared_terms = lru_cache(maxsize=64)(_terms)


def search_text(title: str, event_title: str, outcomes: Sequence[str], category: str) -> str:
    """Words of the market's own title are given twice, so that they outrank its event's."""
    named = [outcome for outcome in outcomes if outcome.lower() not in ("yes", "no")]
    own = _terms(title)
    return " ".join([*own, *dict.fromkeys([*own, *_shared_terms(" ".join([event_title, *named, category]))])])


@dataclass(frozen=True)
class Results:
    markets: list[Market]
    # No market had every word.
    partial: bool = False


def open_markets(venues: Sequence[Venue], category: str | None = None) -> QuerySet[Market]:
    """The most active first."""
    markets = Market.objects.filter(status=Status.OPEN, venue__in=venues, listing__isnull=False)
    markets = markets.select_related("listing").defer("rules", "search_text")
    if category:
        markets = markets.filter(category=category)
    return markets.order_by("-listing__volume_24h_usd", "-listing__volume_usd", "pk")


def most_active(venues: Sequence[Venue], category: str | None, limit: int) -> list[Market]:
    """The first of `open_markets`, read off the index of volumes. SQLite would rather sort all the markets."""
    pks = _select(_MOST_ACTIVE, [], venues, category, limit) if venues else []
    return list(open_markets(venues, category).filter(pk__in=pks))


def search(query: str, venues: Sequence[Venue], category: str | None, limit: int) -> Results:
    if not query.strip() or not venues:
        return Results(most_active(venues, category, limit))
    named = _named({query.strip(), query.strip().upper()})
    if named and (exact := list(open_markets(venues, category).filter(pk__in=named)[:limit])):
        return Results(exact)
    terms = _terms(query)
    terms = ([term for term in terms if term not in QUESTION_WORDS] or terms)[:MAX_TERMS]
    for expression, partial in _expressions(terms) if terms else ():
        if pks := _ranked(expression, venues, category, limit):
            found = {market.pk: market for market in _listed(pks)}
            return Results([found[pk] for pk in pks if pk in found], partial)
    return Results([])


def search_any_word(text: str, venues: Sequence[Venue], limit: int) -> list[Market]:
    """The markets that have the most, and the rarest, of the text's words."""
    quote, either = ('"', " OR ") if connection.vendor == "sqlite" else ("'", "|")
    words = [f"{quote}{term}{quote}" for term in _terms(text)[:MAX_TERMS]]
    return list(_listed(_ranked(either.join(words), venues, None, limit))) if words else []


@prepared
def _named(ids: set[str]) -> QuerySet[Market, int]:
    by_id, by_event = (Market.objects.filter(**{field: ids}) for field in ("market_id__in", "event__event_id__in"))
    return by_id.values_list("pk", flat=True).union(by_event.values_list("pk", flat=True))


@prepared
def _listed(pks: list[int]) -> QuerySet[Market]:
    shown = ("venue", "market_id", "event", "title", "category", "outcomes", "ends_at", "listing")
    return Market.objects.filter(pk__in=pks).select_related("listing").only(*shown)


def _expressions(terms: list[str]) -> Iterator[tuple[str, bool]]:
    """From strict to loose: every word, every word as the start of one, then all but one of the words."""
    quote, both, either, prefix = (
        ('"', " AND ", " OR ", "*") if connection.vendor == "sqlite" else ("'", "&", "|", ":*")
    )
    quoted = [f"{quote}{term}{quote}" for term in terms]
    yield both.join(quoted), False
    begun = [word + prefix * (len(term) > 2 and not term.isdecimal()) for word, term in zip(quoted, terms, strict=True)]
    yield both.join(begun), False
    if len(terms) > 2:
        yield either.join(f"({both.join(most)})" for most in combinations(begun, len(begun) - 1)), True


def _ranked(expression: str, venues: Sequence[Venue], category: str | None, limit: int) -> list[int]:
    return _select(_RANKED, [expression], venues, category, limit)


def _select(template: str, leading: list[str], venues: Sequence[Venue], category: str | None, limit: int) -> list[int]:
    sql = template.format(
        **_DIALECTS[connection.vendor],
        venues=", ".join("%s" for _ in venues),
        category="AND m.category = %s" if category else "",
    )
    with connection.cursor() as cursor:
        cursor.execute(sql, [*leading, *map(str, venues), *([str(category)] if category else []), limit])
        return [pk for (pk,) in cursor.fetchall()]
