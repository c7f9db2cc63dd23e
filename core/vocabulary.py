"""Words that limits, markets and tools all use."""

import os
from enum import StrEnum

# By name, the packages of venues that are not in `markets/venues/`. A venue is named after its package.
_EXTRA_VENUES = {
    package.rpartition(".")[2]: package for package in os.environ.get("PREDMARKET_EXTRA_VENUES", "").split()
}


class Venue(StrEnum):
    POLYMARKET = "polymarket"
    KALSHI = "kalshi"
    vars().update({name.upper(): name for name in _EXTRA_VENUES})

    @property
    def package(self) -> str:
        """The package that holds the venue's `settings` and its `entry`."""
        return _EXTRA_VENUES.get(self, f"markets.venues.{self}")


class Category(StrEnum):
    POLITICS = "politics"
    ECONOMICS = "economics"
    CRYPTO = "crypto"
    SPORTS = "sports"
    WEATHER = "weather"
    CULTURE = "culture"
    TECH = "tech"
    OTHER = "other"
