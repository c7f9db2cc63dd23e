from datetime import timedelta

from celery import shared_task
from django.utils import timezone
from django_scopes import scopes_disabled

from core.db.retention import forget
from mcp_gateway.models import Call, RememberedRequest

KEEP_CALLS_FOR = timedelta(days=7)


@shared_task
def forget_old_calls() -> None:
    with scopes_disabled():
        forget(Call.objects.filter(at__lt=timezone.now() - KEEP_CALLS_FOR))
        forget(RememberedRequest.objects.filter(at__lt=timezone.now() - KEEP_CALLS_FOR))
