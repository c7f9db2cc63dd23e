"""Background tasks that fill, track, mark and settle, and delete old rows."""

from celery import shared_task

from core.background.tasks import task_when
from core.vocabulary import Venue
from markets.catalogue import retention
from trading import due
from trading.baskets import advancing
from trading.graduation import grants, lost_proofs
from trading.live import balances, expiry, polling, stored_cancels
from trading.paper import poller, tape
from trading.retention import markets_of_unsent_legs
from trading.risk import marking
from trading.scorecard import rechecks
from trading.settlement import forecasts, payouts


@task_when(due.holdings)
def mark_accounts() -> None:
    marking.watch_held_markets()
    marking.mark_accounts()


@task_when(due.resting_orders)
def follow_resting_orders(venue: str) -> None:
    poller.follow(Venue(venue))


@shared_task
def forget_old_trades() -> None:
    tape.forget_old_trades()


@shared_task
def forget_ended_events() -> None:
    retention.forget_ended_events(markets_of_unsent_legs())
    retention.forget_empty_families()


@shared_task
def thin_equity_history() -> None:
    marking.thin_equity_history()


@task_when(due.rechecks_due)
def recheck_quotes() -> None:
    rechecks.recheck_quotes()


@task_when(due.settlements)
def settle_positions() -> None:
    payouts.settle_positions()


@shared_task
def learn_forecast_results() -> None:
    forecasts.learn_results()


@task_when(due.live_cancels)
def cancel_live_orders(venue: str) -> None:
    stored_cancels.send(Venue(venue))


@task_when(due.live_orders)
def track_live_orders(venue: str) -> None:
    polling.check_due(Venue(venue))


@task_when(advancing.due_baskets)
def advance_baskets() -> None:
    advancing.advance_due()


@task_when(due.live_balances)
def compare_live_balances(venue: str) -> None:
    balances.compare_all(Venue(venue))


@task_when(due.lapsed_grants)
def expire_grants() -> None:
    grants.expire_grants()


@shared_task
def alert_lost_proofs() -> None:
    lost_proofs.alert_lost_proofs()


@task_when(due.resting_live_orders)
def cancel_overlong_orders() -> None:
    expiry.cancel_overlong_orders()
