"""The sandbox's markets and accounts that the stored state is about. The release and today's code both run this."""

from datetime import UTC, datetime
from decimal import Decimal

from predmarket.sandbox import World

STARTED_AT, ENDS_AT = datetime(2026, 12, 1, 12, tzinfo=UTC), datetime(2027, 3, 1, tzinfo=UTC)
VENUES = ("polymarket", "kalshi")
# Each has a market on both venues: see `market_id`.
QUESTIONS = {
    "recession": "Will Norland enter a recession in 2027?",
    "bridge": "Will the Ansel Sound bridge open in 2027?",
    "zeppelins": "Will zeppelins return to Norland?",
    "comet": "Will the comet be seen from Port Ansel?",
    "snow": "Will it snow in Port Ansel on Founders' Day?",
    "derby": "Will the Harbor Derby be run?",
}
RACE = ("600101", "600102", "600103")
# It resolved to Yes with only the oracle's price, which the release could not read.
UNPAID = "600201"


def market_id(venue, name):
    return f"KX{name.upper()}-1" if venue == "kalshi" else str(600_001 + list(QUESTIONS).index(name))


def quotes(bid, ask):
    return {"bids": [(bid, 5000)], "asks": [(ask, 5000)]}


def build():
    """Returns the world as the story begins, and an account at each venue."""
    world = World()

    def event(venue, key, title, **options):
        return world.add_event(venue, key, title, fee_rate="0.04", fee_multiplier="1", ends_at=ENDS_AT, **options)

    for name, question in QUESTIONS.items():
        for venue in VENUES:
            key, rules = market_id(venue, name), f"Resolves to Yes if the answer to this is yes: {question}"
            parent = event(venue, key.removesuffix("-1") if venue == "kalshi" else f"9{key}", question)
            world.add_market(parent, key, question, rules=rules, **quotes("0.38", "0.40"))
    mayor = event("polymarket", "9600100", "Who will be mayor of Port Ansel?", exclusive=True)
    for key, who in zip(RACE, ("Ada Brandt", "Ivo Castell", "Una Dorn"), strict=True):
        world.add_market(mayor, key, f"Will {who} be mayor of Port Ansel?", **quotes("0.40", "0.42"))
    question = "Will the lighthouse be relit?"
    world.add_market(event("polymarket", "9600200", question), UNPAID, question, **quotes("0.38", "0.40"))
    return world, {venue: world.open_account(venue, "1000", seed="upgrade") for venue in VENUES}


def move_prices(world):
    for venue in VENUES:
        world.markets[market_id(venue, "zeppelins")].set_book(**quotes("0.45", "0.48"))


def resolve(world):
    for venue in VENUES:
        world.markets[market_id(venue, "snow")].result = Decimal(1)
        world.markets[market_id(venue, "derby")].result = Decimal("0.5")
    world.markets[UNPAID].result = Decimal(1)
