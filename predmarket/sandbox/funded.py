"""Ready-made accounts for people to try, whose keys are the same in every run."""

from predmarket.sandbox.engine.accounts import Account
from predmarket.sandbox.engine.listings import VENUES
from predmarket.sandbox.world import World

CASH = "10000"


def open_funded_accounts(world: World) -> dict[str, Account]:
    return {venue: world.open_account(venue, CASH, seed="funded") for venue in VENUES}


def describe_account(account: Account) -> str:
    """Its secrets, laid out for copying. A PEM starts on a line of its own."""
    lines = [f"{name}:{'\n' if '\n' in value else ' '}{value.strip()}" for name, value in account.secrets.items()]
    return "\n".join([f"A simulated {account.venue.title()} account with ${account.cash:,.2f}", *lines])
