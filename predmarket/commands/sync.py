from argparse import Namespace
from functools import partial

from markets.access import enabled_venues
from markets.refresh import refresh_everything
from predmarket.base.errors import Refusal
from predmarket.commands.database import migrate
from trading import following, marking, settlement
from trading.live.reconciling import reconcile


def run(options: Namespace) -> None:
    migrate(upgrade_shared=True)
    marking.watch_held_markets()
    failures = refresh_everything(partial(print, flush=True))
    reconcile(enabled_venues())
    following.follow_everything(enabled_venues())
    settlement.settle_positions()
    marking.mark_accounts()
    if failures:
        raise Refusal("venue_unavailable", "; ".join(failures))
