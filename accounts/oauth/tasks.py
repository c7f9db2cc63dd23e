"""Background task that clears away ended OAuth connections."""

from celery import shared_task

from accounts.oauth.connections import forget_ended


@shared_task
def forget_ended_connections() -> None:
    forget_ended()
