import signal
from argparse import Namespace
from functools import partial

from markets.access import enabled_venues
from markets.refresh import refresh_everything
from predmarket.base.errors import Refusal
from predmarket.base.spare_cores import SpareCores
from predmarket.commands.database import migrate
from trading import following, marking, settlement
from trading.live.reconciling import reconcile

STOPS = (signal.SIGINT, signal.SIGTERM)


def run(options: Namespace) -> None:
    for stop in STOPS:
        signal.signal(stop, _interrupt_once)
    migrate(upgrade_shared=True)
    marking.watch_held_markets()
    with SpareCores() as cores:
        failures = refresh_everything(partial(print, flush=True), cores.map)
    reconcile(enabled_venues())
    following.follow_everything(enabled_venues())
    settlement.settle_positions()
    marking.mark_accounts()
    if failures:
        raise Refusal("venue_unavailable", "; ".join(failures))


def _interrupt_once(*_: object) -> None:
    """Another would cut short the dismissal of the helpers, and the process would then wait for them for ever."""
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    raise KeyboardInterrupt
