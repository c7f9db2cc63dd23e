"""Background task that deletes expired sessions."""

from celery import shared_task
from django.contrib.sessions.models import Session
from django.utils import timezone

from core.db.retention import forget


@shared_task
def forget_old_sessions() -> None:
    forget(Session.objects.filter(expire_date__lt=timezone.now()))
