"""What is shown and saved of a check: never a secret, and a venue's text only as text."""

import json
import re
from base64 import b64encode
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from urllib.parse import unquote, urlsplit

from django.conf import settings
from django.utils.text import slugify

from core import clock
from core.config import VENUE_SETTINGS
from core.text import one_line
from markets.venues.checks.outcomes import Outcome

LONGEST_DETAIL = 600
# A part of a proxy's path or query that is this long may be a token.
SHORTEST_TOKEN = 12


def detail_of(outcome: Outcome) -> str:
    return _without_secrets(one_line(outcome.detail))[:LONGEST_DETAIL]


def save(outcome: Outcome, folder: Path) -> Path:
    """Writes the check's requests and replies to a file that is named after the check."""
    exchanges = [
        asdict(row) | {"reply": _without_secrets(row.reply), "error": _without_secrets(row.error)}
        for row in outcome.exchanges
    ]
    about = {"predmarket": version("predmarket"), "at": clock.now().isoformat(timespec="seconds")}
    contents = about | {"venue": outcome.venue, "check": outcome.name, "detail": detail_of(outcome)}
    path = folder / f"{outcome.venue}-{slugify(outcome.name)}.json"
    path.write_text(json.dumps(contents | {"requests": exchanges}, indent=2))
    return path


def _without_secrets(text: str) -> str:
    """A proxy's error page may repeat the address or the headers that it was sent."""
    for secret in sorted(filter(None, _secrets()), key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text


def _secrets() -> set[str]:
    secrets = {getattr(settings.CONFIG, own.socket_key) for own in VENUE_SETTINGS.values() if own.socket_key}
    for venue, own in VENUE_SETTINGS.items():
        for name in {*own.api_urls, f"{venue}_ws_url"} & own.model_fields.keys():
            url, usual = urlsplit(getattr(settings.CONFIG, name)), own.model_fields[name].default
            parts = re.split(r"[/&=]", f"{url.path}/{url.query}")
            secrets |= {part for part in parts if len(part) >= SHORTEST_TOKEN and part not in usual}
            if url.username or url.password:
                login, secret = f"{url.username or ''}:{url.password or ''}", url.password or url.username or ""
                secrets |= {secret, unquote(secret), b64encode(unquote(login).encode()).decode()}
    return secrets
