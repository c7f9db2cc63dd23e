"""Learning the results of markets that were forecast, whether or not anyone holds them."""

from django.db.models import Q
from django_scopes import scopes_disabled

from markets.access import enabled_venues
from markets.models import Market
from markets.pricing.terms import Status
from trading.models import Forecast
from trading.settlement.payouts import learn_payouts

# Forecasts cost nothing, so however many there are, they get only a small share of a venue's reads.
MARKETS_PER_PASS = 200


def learn_results(*, everything: bool = False) -> None:
    """Those that have stopped trading go first, and at random, so that none that never pays keeps another waiting."""
    for venue in enabled_venues():
        with scopes_disabled():
            waiting = Market.objects.filter(pk__in=Forecast.objects.values("market"), venue=venue, resolved=None)
        in_turn = waiting.alias(trading=Q(status__in=[Status.OPEN, Status.PAUSED])).order_by("trading", "?")
        if markets := list(in_turn if everything else in_turn[:MARKETS_PER_PASS]):
            learn_payouts(venue, markets)
