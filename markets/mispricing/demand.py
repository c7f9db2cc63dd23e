"""Whether anyone has asked for opportunities lately. While someone has, they are kept confirmed and ready to serve."""

from accounts import rate_limits

NAME = "demand-for-opportunities"
LASTS_SECONDS = 60


def note_demand() -> None:
    """It lasts for one to two such spans, so that few calls write."""
    if rate_limits.seconds_reserved(NAME) < LASTS_SECONDS:
        rate_limits.reserve(NAME, LASTS_SECONDS, within=LASTS_SECONDS)


def in_demand() -> bool:
    return rate_limits.seconds_reserved(NAME) > 0
