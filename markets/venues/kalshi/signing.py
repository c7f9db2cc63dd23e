"""The headers that sign a request to Kalshi. Its socket takes them even for public data."""

import base64
import time
from urllib.parse import urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

from markets.venues.kalshi.settings import PrivateKey, Settings, load_private_key


def kalshi_headers(key_id: str, key: PrivateKey, method: str, path: str, at: float | None = None) -> dict[str, str]:
    """Good for a few seconds, so each attempt needs its own."""
    timestamp = str(int((at or time.time()) * 1000))
    text = f"{timestamp}{method}{path}".encode()
    if isinstance(key, RSAPrivateKey):
        signature = key.sign(text, padding.PSS(padding.MGF1(hashes.SHA256()), salt_length=32), hashes.SHA256())
    else:
        signature = key.sign(text)
    return {
        "KALSHI-ACCESS-KEY": key_id,
        "KALSHI-ACCESS-TIMESTAMP": timestamp,
        "KALSHI-ACCESS-SIGNATURE": base64.b64encode(signature).decode(),
    }


def socket_headers() -> dict[str, str]:
    config = Settings.current()
    if not config.kalshi_private_key_path:
        return {}
    key = load_private_key(config.kalshi_private_key_path)
    return kalshi_headers(config.kalshi_key_id, key, "GET", urlsplit(config.kalshi_ws_url).path)
