"""Public ids."""

import secrets
from base64 import b32encode


def new_id(prefix: str) -> str:
    """An id for use outside. Row numbers would tell one tenant how busy the others are."""
    return f"{prefix}_{b32encode(secrets.token_bytes(10)).decode().lower()}"
