"""Which background tasks run, how often, and in which queue."""

from typing import NamedTuple

from django.conf import settings

from core.vocabulary import Venue

# Whatever limits a loss or ends a doubt about money is urgent. Each queue has processes of its own.
URGENT, BACKGROUND = QUEUES = "urgent", "background"

SECONDS_PER_VENUE = {
    URGENT: {
        "trading.tasks.cancel_live_orders": 1,
        "trading.tasks.track_live_orders": 1,
        "trading.tasks.compare_live_balances": 20,
        "trading.tasks.follow_resting_orders": 1,
        "markets.tasks.poll_watched_books": 1,
    },
    BACKGROUND: {
        "markets.tasks.refresh_catalogue": 5,
        "markets.tasks.poll_busy_books": 10,
        "markets.tasks.scan_for_mispricing": 5,
    },
}
# A live order can still fill at a venue that has been turned off.
ALSO_WHILE_OFF = ("trading.tasks.cancel_live_orders", "trading.tasks.track_live_orders")
SECONDS = {
    URGENT: {
        "predmarket.jobs.tasks.redate_after_clock_step": 1,
        "trading.tasks.advance_baskets": 1,
        "trading.tasks.mark_accounts": 5,
        "trading.tasks.expire_grants": 5,
        "trading.tasks.cancel_overlong_orders": 5,
        "accounts.tasks.mail_alerts": 10,
        "billing.tasks.reconcile_payments": 10,
    },
    BACKGROUND: {
        "trading.webhooks.tasks.deliver_webhooks": 1,
        "markets.tasks.relate_markets": 5,
        "markets.tasks.scan_related": 5,
        "trading.tasks.recheck_quotes": 5,
        "trading.tasks.settle_positions": 20,
        "billing.tasks.deliver_usage": 5,
        "trading.tasks.learn_forecast_results": 60,
        "trading.tasks.forget_old_trades": 60,
        "markets.tasks.forget_old_data": 60,
        "markets.tasks.thin_price_history": 60,
        "trading.tasks.alert_lost_proofs": 300,
        "trading.tasks.thin_equity_history": 600,
        "mcp_gateway.tasks.forget_old_calls": 600,
        "billing.tasks.forget_old_results": 600,
        "accounts.oauth.tasks.forget_ended_connections": 300,
        "dashboard.tasks.forget_old_sessions": 3600,
        "dashboard.tasks.forget_old_forms": 3600,
        "accounts.tasks.forget_old_notices": 3600,
        "billing.tasks.forget_old_deliveries": 3600,
        "trading.webhooks.tasks.forget_old_webhook_deliveries": 3600,
        "trading.tasks.forget_ended_events": 3600,
    },
}


class Job(NamedTuple):
    task: str
    args: tuple[str, ...]
    seconds: int

    @property
    def name(self) -> str:
        return job_name(self.task, self.args)


def job_name(task: str, args: tuple[str, ...]) -> str:
    return ":".join((task.rpartition(".")[2], *args))


def jobs(queue: str) -> list[Job]:
    return [
        *(
            Job(task, (venue.value,), seconds)
            for task, seconds in SECONDS_PER_VENUE[queue].items()
            for venue in Venue
            if task in ALSO_WHILE_OFF or settings.CONFIG.use_of(venue) != "off"
        ),
        *(Job(task, (), seconds) for task, seconds in SECONDS[queue].items()),
    ]
