"""The operator's settings for Kalshi."""

from pathlib import Path
from typing import Annotated

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from pydantic import AfterValidator, Field, ValidationInfo

from core.setting_types import HttpUrl, OptionalPath, Rate, SocketUrl, Token, VenueSettings, VenueUse

type PrivateKey = RSAPrivateKey | Ed25519PrivateKey


def load_private_key(path: Path) -> PrivateKey:
    try:
        key = load_pem_private_key(path.read_bytes(), password=None)
    except OSError as error:
        # The path stays out of the message: it may be the key itself, pasted in the wrong place.
        raise ValueError(f"cannot read the file: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey | Ed25519PrivateKey):
        raise ValueError("must be a PEM file with an RSA or Ed25519 private key and no password")
    return key


def _usable_key(path: Path | None, settings: ValidationInfo) -> Path | None:
    if bool(path) != bool(settings.data.get("kalshi_key_id")):
        raise ValueError("must be set together with KALSHI_KEY_ID")
    if path:
        load_private_key(path)
    return path


class Settings(VenueSettings):
    kalshi_api_url: HttpUrl = "https://external-api.kalshi.com/trade-api/v2"
    kalshi_ws_url: SocketUrl = "wss://external-api-ws.kalshi.com/trade-api/ws/v2"
    kalshi_key_id: Token = Field("", repr=False)
    kalshi_private_key_path: Annotated[OptionalPath, AfterValidator(_usable_key)] = None
    kalshi_use: VenueUse = "own"
    kalshi_reads_per_second: Rate = 5

    api_urls = ("kalshi_api_url",)
    follows = {"kalshi_ws_url": ("kalshi_api_url",)}
    socket_key = "kalshi_key_id"
