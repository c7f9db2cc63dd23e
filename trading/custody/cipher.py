"""The cipher for stored secrets, under CREDENTIALS_KEY and its fallbacks."""

import base64
import hashlib

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


def cipher() -> MultiFernet:
    """Encrypts with CREDENTIALS_KEY, and decrypts with that or any fallback."""
    fallbacks = settings.CONFIG.credentials_key_fallbacks
    # The whole setting counts too, since one key may itself have a comma in it.
    keys = [settings.CONFIG.credentials_key, fallbacks, *map(str.strip, fallbacks.split(","))]
    return MultiFernet(Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest())) for key in keys if key)
