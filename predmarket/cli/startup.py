"""Loads Django for a command."""

import sys


def load_django() -> None:
    import django
    from django.conf import settings

    django.setup()
    for warning in settings.CONFIG.warnings():
        print(f"predmarket: warning: {warning}", file=sys.stderr)
