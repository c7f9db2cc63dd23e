"""The cipher for stored secrets, under CREDENTIALS_KEY and its fallbacks."""

import base64
import hashlib

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


def cipher(*old_keys: str) -> MultiFernet:
    """Encrypts with CREDENTIALS_KEY, and decrypts with that, any fallback or any of `old_keys`."""
    fallbacks = settings.CONFIG.credentials_key_fallbacks
    # The whole setting counts too, since one key may itself have a comma in it.
    keys = [settings.CONFIG.credentials_key, fallbacks, *map(str.strip, fallbacks.split(",")), *old_keys]
    return MultiFernet(fernet(key) for key in keys if key)


def fernet(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))
