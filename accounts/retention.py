"""Deletes what a team no longer needs. The audit trail keeps what those rows were about."""

from datetime import timedelta

from django.utils import timezone
from django_scopes import scopes_disabled

from accounts.models import Alert, Invitation
from core.db.retention import forget

KEEP_ENDED_FOR = timedelta(days=90)
KEEP_UNREAD_FOR = timedelta(days=365)


def forget_old_notices() -> None:
    now = timezone.now()
    with scopes_disabled():
        forget(Alert.objects.filter(dismissed_at__lt=now - KEEP_ENDED_FOR))
        forget(Alert.objects.filter(dismissed_at=None, awaits="", at__lt=now - KEEP_UNREAD_FOR))
        forget(Invitation.objects.filter(expires_at__lt=now - KEEP_ENDED_FOR))
