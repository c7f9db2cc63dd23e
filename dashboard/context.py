"""Template context: what every page knows of the deployment."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest


def deployment(request: HttpRequest) -> dict[str, Any]:
    return {"open_signup": settings.CONFIG.open_signup, "has_mail": bool(settings.CONFIG.email_url)}
