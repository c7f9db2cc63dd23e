"""Words that limits, markets and tools all use."""

from enum import StrEnum


class Venue(StrEnum):
    POLYMARKET = "polymarket"
    KALSHI = "kalshi"


class Category(StrEnum):
    POLITICS = "politics"
    ECONOMICS = "economics"
    CRYPTO = "crypto"
    SPORTS = "sports"
    WEATHER = "weather"
    CULTURE = "culture"
    TECH = "tech"
    OTHER = "other"
