"""Background task that deletes old calls."""

from datetime import timedelta

from celery import shared_task
from django_scopes import scopes_disabled

from core import clock
from core.db.retention import forget
from mcp_gateway.models import Call, RememberedRequest

KEEP_CALLS_FOR = timedelta(days=7)


@shared_task
def forget_old_calls() -> None:
    with scopes_disabled():
        forget(Call.objects.filter(at__lt=clock.now() - KEEP_CALLS_FOR))
        forget(RememberedRequest.objects.filter(at__lt=clock.now() - KEEP_CALLS_FOR))
